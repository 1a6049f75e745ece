//! What an action makes of a task. Pure; the checks that look at other tasks are in `guards`.

use super::{Action, Change, EventKind, State, Task, TaskEvent, request::invalid};
use crate::{Code, Error, Result, Timestamp, mail::AgentName};

/// What a change is logged as, and who is told of it.
pub(super) type Step = (EventKind, Option<AgentName>);

pub(super) struct Request<'a> {
    pub(super) agent: &'a AgentName,
    pub(super) change: &'a Change,
    /// The last thing that this agent did to the task, reports aside.
    pub(super) last_own: Option<TaskEvent>,
    pub(super) now: Timestamp,
}

impl Request<'_> {
    /// Whether the task shows that this was already carried out.
    pub(super) fn is_repeat(&self, task: &Task) -> bool {
        let is_holder = task.holder.as_ref() == Some(self.agent);
        let is_offered = task.offered_to.as_ref() == Some(self.agent);
        let did = |kind| self.last_own.as_ref().is_some_and(|last| last.kind == kind);
        // A request with a new recipient or new words is someone putting the first one right.
        let Change { to, text, .. } = self.change;
        let says_nothing_new = self.last_own.as_ref().is_some_and(|last| {
            (to.is_none() || *to == last.to) && (text.is_none() || *text == last.text)
        });
        match self.change.action {
            Action::Claim | Action::TakeOver => {
                is_holder && task.state == State::Claimed && !task.is_expired
            }
            Action::Release => !is_holder && did(EventKind::Released),
            Action::Done => is_holder && task.state != State::Claimed && says_nothing_new,
            Action::Accept => did(EventKind::Accepted),
            Action::Reject => {
                matches!(task.state, State::Open | State::Claimed) && did(EventKind::Rejected)
            }
            Action::Offer => {
                let is_waiting = task.offered_by.as_ref() == Some(self.agent)
                    && task.offered_to == self.change.to;
                (is_waiting && (text.is_none() || says_nothing_new))
                    || (did(EventKind::Offered) && !is_holder && task.holder == *to)
            }
            Action::AcceptOffer => !is_offered && is_holder && did(EventKind::OfferAccepted),
            Action::DeclineOffer => !is_offered && did(EventKind::OfferDeclined),
            Action::Depend => self.change.after.iter().all(|id| task.after.contains(id)),
            Action::Cancel => task.state == State::Cancelled,
            Action::Renew | Action::Report => false,
        }
    }

    pub(super) fn apply(&self, task: &mut Task) -> Result<Step> {
        let (to, holder, offerer) =
            (self.change.to.clone(), task.holder.clone(), task.offered_by.clone());
        Ok(match self.change.action {
            Action::Claim | Action::TakeOver => {
                let may_take = task.is_expired && self.change.action == Action::TakeOver;
                if !may_take {
                    self.require_free_or_own(task)?;
                }
                self.move_to(task, State::Claimed);
                match holder.filter(|holder| holder != self.agent) {
                    Some(former) => (EventKind::TakenOver, Some(former)),
                    None => (EventKind::Claimed, None),
                }
            }
            Action::Renew => {
                self.require_own(task)?;
                let at_least = task.lease_until.filter(|_| self.change.lease.is_none());
                task.lease_until = at_least.max(Some(self.lease_end()));
                (EventKind::Renewed, None)
            }
            Action::Release => {
                self.require_own(task)?;
                self.move_to(task, State::Open);
                (EventKind::Released, None)
            }
            Action::Report => (EventKind::Reported, to),
            Action::Done if task.state == State::Done && holder.as_ref() == Some(self.agent) => {
                (EventKind::Done, to)
            }
            Action::Done => {
                self.require_own(task)?;
                self.move_to(task, State::Done);
                (EventKind::Done, to)
            }
            Action::Accept => {
                self.require_reviewable(task)?;
                self.move_to(task, State::Accepted);
                (EventKind::Accepted, holder)
            }
            Action::Reject => {
                self.require_reviewable(task)?;
                self.move_to(task, State::Open);
                (EventKind::Rejected, holder)
            }
            Action::Offer if to.as_ref() == Some(self.agent) => {
                return Err(invalid("an offer is for someone else", "claim the task instead"));
            }
            Action::Offer => {
                self.require_free_or_own(task)?;
                if let Some(other) = offerer.filter(|other| other != self.agent) {
                    let message = format_args!("{other} has already offered {}", task.id);
                    return Err(Error::new(
                        Code::WrongTaskState,
                        message,
                        "wait for the answer, or claim it",
                    ));
                }
                (task.offered_by, task.offered_to) = (Some(self.agent.clone()), to.clone());
                (EventKind::Offered, to)
            }
            Action::AcceptOffer => {
                self.require_offer(task)?;
                self.move_to(task, State::Claimed);
                (EventKind::OfferAccepted, offerer)
            }
            Action::DeclineOffer => {
                self.require_offer(task)?;
                (task.offered_by, task.offered_to) = (None, None);
                (EventKind::OfferDeclined, offerer)
            }
            Action::Depend if task.state == State::Open => (EventKind::Depended, None),
            Action::Depend => {
                return Err(wrong_state(task, "only an open task can be made to wait"));
            }
            Action::Cancel => {
                if !task.is_expired {
                    self.require_free_or_own(task)?;
                }
                self.move_to(task, State::Cancelled);
                (EventKind::Cancelled, holder.filter(|holder| holder != self.agent))
            }
        })
    }

    fn lease_end(&self) -> Timestamp {
        self.now + self.change.lease.unwrap_or(Change::USUAL_LEASE)
    }

    /// Any move voids an offer: it was an offer of the task as it stood.
    fn move_to(&self, task: &mut Task, state: State) {
        task.state = state;
        (task.offered_by, task.offered_to) = (None, None);
        task.lease_until = (state == State::Claimed).then(|| self.lease_end());
        match state {
            State::Claimed => task.holder = Some(self.agent.clone()),
            State::Open | State::Cancelled => task.holder = None,
            State::Done | State::Accepted => {}
        }
    }

    fn require_free_or_own(&self, task: &Task) -> Result<()> {
        let (id, (Some(holder), Some(until))) = (task.id, (&task.holder, task.lease_until)) else {
            return if task.state == State::Open {
                Ok(())
            } else {
                Err(wrong_state(task, "choose an open task"))
            };
        };
        if holder == self.agent {
            Ok(())
        } else if task.is_expired {
            let message =
                format_args!("{id} is claimed by {holder}, whose lease expired at {until}");
            let hint = format_args!(
                "look at what they left, then run `connect task claim {id} --take-over`"
            );
            Err(Error::new(Code::LeaseExpired, message, hint))
        } else {
            let message = format_args!("{id} is already claimed by {holder}, until {until}");
            Err(Error::new(
                Code::TaskClaimed,
                message,
                "choose another task, or ask them to offer it",
            ))
        }
    }

    fn require_own(&self, task: &Task) -> Result<()> {
        let (id, agent) = (task.id, self.agent);
        let message = match (task.state, &task.holder) {
            (State::Claimed, Some(holder)) if holder == agent => return Ok(()),
            (State::Claimed, Some(holder)) => {
                format!("{id} is claimed by {holder}, not by {agent}")
            }
            (State::Open, _) => format!("{agent} has no claim on {id}"),
            _ => return Err(wrong_state(task, "only a claimed task can take that")),
        };
        Err(Error::new(Code::NotHolder, message, "work on a task only while you hold its claim"))
    }

    fn require_reviewable(&self, task: &Task) -> Result<()> {
        if task.state != State::Done {
            return Err(wrong_state(task, "only a task that is done can be reviewed"));
        }
        if task.holder.as_ref() == Some(self.agent) {
            let message =
                format_args!("{} cannot review their own work on {}", self.agent, task.id);
            return Err(Error::new(Code::SelfReview, message, "ask another agent to review it"));
        }
        Ok(())
    }

    fn require_offer(&self, task: &Task) -> Result<()> {
        if task.offered_to.as_ref() == Some(self.agent) {
            return Ok(());
        }
        let message = format_args!("{} has no offer waiting for {}", task.id, self.agent);
        Err(Error::new(
            Code::NoOffer,
            message,
            "an offer lapses when its task changes hands; look at the board",
        ))
    }
}

pub(super) fn wrong_state(task: &Task, hint: &str) -> Error {
    let review = if task.state == State::Done { ", and waits for review" } else { "" };
    Error::new(Code::WrongTaskState, format_args!("{} is {}{review}", task.id, task.state), hint)
}
