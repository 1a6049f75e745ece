//! Sending, counting, reading and resolving.

use rusqlite::{Connection, Row, params};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::{Journal, Writing, file::random_id};
use crate::{
    Result,
    mail::{AgentName, Letter, Message, Reading, Status},
};

impl Journal {
    /// Delivers `letter` and gives its id. The recipient need not have been seen before.
    ///
    /// # Errors
    /// The database's.
    pub fn send(&mut self, from: &AgentName, letter: &Letter) -> Result<String> {
        self.write(|writing| writing.deliver(from, letter))
    }

    /// The counters of `agent`'s mailbox. It takes the same time however much mail is stored.
    ///
    /// # Errors
    /// The database's.
    pub fn peek(&mut self, agent: &AgentName) -> Result<Reading> {
        self.follow_path(false)?;
        counters(&self.database, agent)
    }

    /// A peek that opens nothing, and so gives nothing if the file has been replaced.
    pub(crate) fn peek_in_place(&self, agent: &AgentName) -> Option<Result<Reading>> {
        self.is_in_place().then(|| counters(&self.database, agent))
    }

    /// At most `limit` messages, and consumes none. Pending mail comes urgent first, then oldest
    /// first; other choices give the latest, oldest first.
    ///
    /// # Errors
    /// The database's.
    pub fn read(&mut self, agent: &AgentName, status: Status, limit: u32) -> Result<Vec<Message>> {
        let page = self.reading(|database| page(database, agent, status, limit))?;
        if page.iter().all(|message| message.seq.is_some() || message.resolved_at.is_some()) {
            return Ok(page);
        }
        self.write(|writing| writing.observe(agent, status, limit))
    }

    /// Marks messages as dealt with, and gives the ids that this changed. An id that is unknown,
    /// another agent's or already resolved is skipped, so the call can be repeated.
    ///
    /// # Errors
    /// The database's.
    pub fn resolve(&mut self, agent: &AgentName, ids: &[String]) -> Result<Vec<String>> {
        self.write(|Writing { database, now, .. }| {
            let mut resolve = database.prepare_cached(
                "UPDATE messages SET resolved_at = ?1
                 WHERE id = lower(?2) AND +recipient = ?3 AND resolved_at IS NULL",
            )?;
            let mut resolved = Vec::new();
            for id in ids {
                if resolve.execute(params![*now, id, agent])? > 0 {
                    resolved.push(id.clone());
                }
            }
            database
                .prepare_cached("UPDATE mailboxes SET unread = unread - ? WHERE agent = ?")?
                .execute(params![resolved.len() as i64, agent])?;
            Ok(resolved)
        })
    }
}

impl Writing<'_> {
    pub(super) fn deliver(&mut self, from: &AgentName, letter: &Letter) -> Result<String> {
        let (id, Letter { to, text, priority }) = (random_id(), letter);
        self.database
            .prepare_cached(
                "INSERT INTO messages (id, sender, recipient, priority, created_at, content)
                 VALUES (?, ?, ?, ?, ?, ?)",
            )?
            .execute(params![id, from, to, priority.to_string(), self.now, text])?;
        self.database
            .prepare_cached(
                "INSERT INTO mailboxes VALUES (?, 1, 1, 0)
                 ON CONFLICT DO UPDATE SET total = total + 1, unread = unread + 1",
            )?
            .execute([to])?;
        self.recipients.push(to.clone());
        Ok(id)
    }

    /// Reads a page, and numbers the messages on it that are seen for the first time.
    fn observe(&self, agent: &AgentName, status: Status, limit: u32) -> Result<Vec<Message>> {
        let mut page = page(&self.database, agent, status, limit)?;
        let mut last_seq = counters(&self.database, agent)?.last_seq;
        let mut number =
            self.database.prepare_cached("UPDATE messages SET seq = ? WHERE id = ?")?;
        for message in page.iter_mut().filter(|message| message.seq.is_none()) {
            last_seq += 1;
            message.seq = Some(last_seq);
            number.execute(params![last_seq.cast_signed(), message.id])?;
        }
        self.database
            .prepare_cached("UPDATE mailboxes SET last_seq = ? WHERE agent = ?")?
            .execute(params![last_seq.cast_signed(), agent])?;
        Ok(page)
    }
}

fn counters(database: &Connection, agent: &AgentName) -> Result<Reading> {
    let mut query = database.prepare_cached(
        "SELECT id, epoch, last_seq, total, unread FROM journal LEFT JOIN mailboxes ON agent = ?",
    )?;
    Ok(query.query_row([agent], |row| {
        let count = |column| Ok::<_, rusqlite::Error>(number(row, column)?.unwrap_or(0));
        Ok(Reading {
            mailbox_id: mailbox_id(&row.get::<_, String>(0)?, agent),
            epoch: row.get(1)?,
            last_seq: count(2)?,
            total: count(3)?,
            unread: count(4)?,
        })
    })?)
}

/// Derived, so that a mailbox has its id before its first message and through any restore.
fn mailbox_id(journal_id: &str, agent: &AgentName) -> String {
    let digest = Sha256::new().chain_update(journal_id).chain_update(agent.as_str()).finalize();
    uuid::Builder::from_custom_bytes(std::array::from_fn(|at| digest[at])).into_uuid().to_string()
}

fn page(
    database: &Connection,
    agent: &AgentName,
    status: Status,
    limit: u32,
) -> Result<Vec<Message>> {
    const PENDING: &str =
        "SELECT number FROM messages WHERE recipient = ?1 AND resolved_at IS NULL";
    const RESOLVED: &str =
        "SELECT number FROM messages WHERE recipient = ?1 AND resolved_at IS NOT NULL";
    let (numbers, order) = match status {
        Status::Pending => (format!("{PENDING} ORDER BY priority, number"), "priority, number"),
        Status::Resolved => (format!("{RESOLVED} ORDER BY number DESC"), "number"),
        Status::All => (format!("{PENDING} UNION ALL {RESOLVED} ORDER BY number DESC"), "number"),
    };
    let mut query = database.prepare_cached(&format!(
        "SELECT id, sender, recipient, content, priority, created_at, seq, resolved_at,
                (SELECT epoch FROM journal)
         FROM messages WHERE number IN ({numbers} LIMIT ?2) ORDER BY {order}"
    ))?;
    Ok(query.query_map(params![agent, limit], message)?.collect::<Result<_, _>>()?)
}

fn message(row: &Row<'_>) -> rusqlite::Result<Message> {
    let resolved_at: Option<String> = row.get(7)?;
    let status = if resolved_at.is_some() { Status::Resolved } else { Status::Pending };
    // The relay's members that have no meaning here are kept, for readers of its shape.
    let unused = ["read_by_session", "routed_capability", "deadline", "read_at"];
    let more =
        [("status", status.to_string()), ("epoch", row.get(8)?), ("disposition", "log".into())]
            .map(|(name, text)| (name, Value::from(text)))
            .into_iter()
            .chain(unused.map(|name| (name, Value::Null)));
    Ok(Message {
        id: row.get(0)?,
        from_agent: row.get(1)?,
        to_agent: row.get(2)?,
        content: row.get(3)?,
        priority: row.get(4)?,
        created_at: row.get(5)?,
        seq: number(row, 6)?,
        resolved_at,
        more: Map::from_iter(more.map(|(name, value)| (name.to_owned(), value))),
    })
}

fn number(row: &Row<'_>, column: usize) -> rusqlite::Result<Option<u64>> {
    Ok(row.get::<_, Option<i64>>(column)?.map(i64::cast_unsigned))
}
