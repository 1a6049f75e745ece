//! Every check on a hosted reply. No message here quotes the server's text.

use std::{fmt, time::Duration};

use serde_json::Value;

use super::{
    Authorization, Bounds, Omission, Receipt, Record, Scope, Subject, Target,
    envelope::{GRANT_ACTION, format_id},
};
use crate::{
    Age, Authentication, Code, Credential, Digest, Error, MemoryId, Result, Timestamp, text,
    types::json,
};

const MEMBERS: [&str; 10] = [
    "format",
    "project_id",
    "identity_id",
    "generated_at",
    "scope",
    "bounds",
    "used_content_bytes",
    "records",
    "omissions",
    "has_more",
];
const LONGEST_GRANT: Duration = Duration::from_hours(24);

/// A hosted reply that passed every check.
#[derive(Clone, Debug)]
pub struct Verified {
    pub(super) target: Target,
    pub(super) fetched_at: Timestamp,
    pub(super) body: String,
    pub(super) receipt: Receipt,
    pub(super) records: Vec<Record>,
}

impl Verified {
    /// The records, in the server's order.
    pub fn records(&self) -> &[Record] {
        &self.records
    }

    /// Everything else that the server said.
    pub fn receipt(&self) -> &Receipt {
        &self.receipt
    }
}

/// Checks the body of a 200 reply to a read of `target`, as of `now`.
///
/// Pass the `credential` that was sent, so that a reply which repeats it is refused.
///
/// # Errors
/// The code of the first check that fails. One bad record refuses the whole reply.
pub fn verify(
    body: &[u8],
    target: &Target,
    credential: Option<&Credential>,
    now: Timestamp,
) -> Result<Verified> {
    let Subject { project_id, identity_id, authentication } = target.subject;
    let limit = Bounds::FIXED.max_response_bytes;
    ensure(body.len() <= limit, Code::ResponseTooLarge, format_args!("is over {limit} bytes"))?;
    check_unreflected(body, credential)?;
    let body =
        str::from_utf8(body).map_err(|_| refuse(Code::InvalidResponseJson, "is not UTF-8"))?;
    let reply = json::parse(body.as_bytes()).map_err(|cause| {
        refuse(Code::InvalidResponseJson, format_args!("is not strict JSON: {cause}"))
    })?;

    check_shape(&reply, authentication)?;
    check_subject(&reply, target.subject)?;
    let (scope, bounds) = (Scope::of(authentication), Bounds::FIXED);
    let is_scoped = json::is_written_as(&scope, &reply["scope"]);
    ensure(is_scoped, Code::ResponseScopeMismatch, "claims another scope than was asked for")?;
    let is_bounded = json::is_written_as(&bounds, &reply["bounds"]);
    ensure(is_bounded, Code::InvalidResponseBounds, "claims other limits than its format has")?;

    let clock = Clock { now, generated_at: fresh_time(&reply["generated_at"], now)? };
    let authorization = reply.get("authorization").map(|grant| check_grant(grant, target, clock));
    let authorization = authorization.transpose()?;
    let (records, omissions, has_more) = check_lists(&reply, clock)?;

    let used: usize = records.iter().map(|record| record.content.len()).sum();
    let adds_up = reply["used_content_bytes"] == used && used <= bounds.max_content_bytes;
    ensure(
        adds_up,
        Code::InvalidResponseBudget,
        "has a byte total that is wrong or over its limit",
    )?;
    // JSON escapes can hide the credential from the search of the raw body.
    records
        .iter()
        .try_for_each(|record| check_unreflected(record.content.as_bytes(), credential))?;

    let receipt = Receipt {
        format: Receipt::format_id(authentication),
        source_format: format_id(authentication),
        project_id,
        identity_id,
        generated_at: clock.generated_at,
        scope,
        bounds,
        source_used_content_bytes: used,
        records: records.iter().map(|record| record.summary.clone()).collect(),
        omissions,
        has_more,
        authorization,
    };
    Ok(Verified { target: target.clone(), fetched_at: now, body: body.into(), receipt, records })
}

#[derive(Clone, Copy)]
struct Clock {
    now: Timestamp,
    generated_at: Timestamp,
}

impl Clock {
    /// A thing has lapsed as soon as either side's clock says so.
    fn has_passed(self, time: Timestamp) -> bool {
        time <= self.now.max(self.generated_at)
    }
}

fn check_unreflected(bytes: &[u8], credential: Option<&Credential>) -> Result<()> {
    if credential.is_some_and(|credential| credential.appears_in(bytes)) {
        return Err(Error::new(
            Code::CredentialReflection,
            "the reply holds the credential itself, so none of it is shown",
            "if a stored memory holds this credential, delete that memory and replace the credential",
        ));
    }
    Ok(())
}

fn check_shape(reply: &Value, authentication: Authentication) -> Result<()> {
    let format = format_id(authentication);
    if reply["format"] != format {
        return Err(Error::new(
            Code::InvalidResponseSchema,
            format_args!("the reply is not in the format {format}"),
            "check the origin, and that --authentication is local_context_grant for an atlc_ token and project_bearer for an at_ key",
        ));
    }
    let grant = (authentication == Authentication::LocalContextGrant).then_some("authorization");
    let mut members = MEMBERS.into_iter().chain(grant);
    let is_exact = reply.as_object().is_some_and(|found| {
        found.len() == members.clone().count() && members.all(|name| found.contains_key(name))
    });
    ensure(
        is_exact,
        Code::InvalidResponseSchema,
        "lacks a member of its format, or has an extra one",
    )
}

fn check_subject(reply: &Value, subject: Subject) -> Result<()> {
    let which = if !json::is_written_as(&subject.project_id, &reply["project_id"]) {
        "project"
    } else if !json::is_written_as(&subject.identity_id, &reply["identity_id"]) {
        "identity"
    } else {
        return Ok(());
    };
    Err(Error::new(
        Code::ResponseSubjectMismatch,
        format_args!("the reply is for another {which} than the one named"),
        format_args!("check --{which}-id, and that the credential belongs to it"),
    ))
}

fn fresh_time(generated_at: &Value, now: Timestamp) -> Result<Timestamp> {
    let generated_at: Timestamp = json::exact(generated_at)
        .ok_or_else(|| refuse(Code::ResponseNotFresh, "has no valid time"))?;
    if generated_at.is_near(now) {
        return Ok(generated_at);
    }
    let gap = Age(generated_at.since(now).max(now.since(generated_at)));
    Err(Error::new(
        Code::ResponseNotFresh,
        format_args!(
            "the reply is dated {generated_at} but this machine's clock says {now}, {gap} apart"
        ),
        "set this machine's clock; the two must agree within 5 minutes",
    ))
}

fn check_grant(grant: &Value, target: &Target, clock: Clock) -> Result<Authorization> {
    let invalid = Code::InvalidResponseAuthorization;
    let grant: Authorization =
        json::exact(grant).ok_or_else(|| refuse(invalid, "describes its grant wrongly"))?;
    let is_for_this_request = grant.origin == target.origin.as_str()
        && grant.path == target.subject.path()
        && grant.action == GRANT_ACTION
        && grant.method == "GET";
    let mismatch = Code::ResponseAuthorizationMismatch;
    ensure(is_for_this_request, mismatch, "names a grant for another origin or request")?;
    let is_current = grant.issued_at <= grant.checked_at
        && grant.checked_at <= clock.generated_at
        && grant.checked_at.is_near(clock.now)
        && !clock.has_passed(grant.expires_at)
        && grant.expires_at.since(grant.issued_at) <= LONGEST_GRANT;
    ensure(is_current, invalid, "names a grant that has expired or has impossible times")?;
    Ok(grant)
}

fn check_lists(reply: &Value, clock: Clock) -> Result<(Vec<Record>, Vec<Omission>, bool)> {
    let (Value::Array(records), Value::Array(omissions), &Value::Bool(has_more)) =
        (&reply["records"], &reply["omissions"], &reply["has_more"])
    else {
        return Err(refuse(Code::InvalidResponseSchema, "has malformed lists"));
    };
    let Bounds { max_items, max_candidates, .. } = Bounds::FIXED;
    let fits = records.len() <= max_items && records.len() + omissions.len() <= max_candidates;
    ensure(fits, Code::InvalidResponseSchema, "lists more entries than its format allows")?;

    let mut seen = Vec::new();
    let mut is_new = |id: MemoryId| {
        let is_new = !seen.contains(&id);
        seen.push(id);
        is_new
    };
    let records = (1..).zip(records).map(|(number, record)| {
        check_record(record, clock, &mut is_new).map_err(|fault| {
            refuse(
                Code::InvalidResponseRecord,
                format_args!("has a bad record: number {number} {fault}"),
            )
        })
    });
    let records = records.collect::<Result<_>>()?;
    let omissions = omissions.iter().map(|omission| {
        json::exact(omission).filter(|omission: &Omission| is_new(omission.id)).ok_or_else(|| {
            refuse(Code::InvalidResponseOmission, "has a malformed or repeated omission")
        })
    });
    Ok((records, omissions.collect::<Result<_>>()?, has_more))
}

fn check_record(
    record: &Value,
    clock: Clock,
    is_new: &mut impl FnMut(MemoryId) -> bool,
) -> Result<Record, &'static str> {
    let record: Record = json::exact(record).ok_or("is malformed")?;
    let Record { summary, content } = &record;
    if !is_new(summary.id) {
        Err("repeats an id")
    } else if summary.created_at > clock.now + Timestamp::SKEW {
        Err("is dated in the future")
    } else if summary.expires_at.is_some_and(|time| clock.has_passed(time)) {
        Err("has expired")
    } else if text::forbidden_control(content).is_some() {
        Err("holds a control character")
    } else if content.len() != summary.content_bytes
        || content.len() > Bounds::FIXED.max_record_bytes
    {
        Err("has a length that is wrong or over the limit")
    } else if Digest::of(content) != summary.sha256 {
        Err("does not match its digest")
    } else {
        Ok(record)
    }
}

fn ensure(holds: bool, code: Code, fault: impl fmt::Display) -> Result<()> {
    if holds { Ok(()) } else { Err(refuse(code, fault)) }
}

fn refuse(code: Code, fault: impl fmt::Display) -> Error {
    Error::new(
        code,
        format_args!("the reply {fault}"),
        "try again; if it persists, check that the origin is an AgentTool service and that no proxy rewrites replies",
    )
}
