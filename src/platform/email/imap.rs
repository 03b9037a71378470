//! The few IMAP commands that reading one mailbox takes. It is opened read-only.

use std::time::Duration;

use jiff::Timestamp;
use secrecy::ExposeSecret;
use tokio::time::{Instant, sleep, timeout_at};

use super::{Account, LARGEST_MAIL};
use crate::message::Problem;
use crate::platform::Fault;
use crate::platform::kit::tcp::{Connection, Endpoint, Security};
use crate::platform::kit::web::{PATIENCE, quoted};

pub const TITLE: &str = "the IMAP server";
/// A server may log out a client that has idled for half an hour.
pub const LONGEST_IDLE: Duration = Duration::from_secs(25 * 60);
/// One command is open at a time, so they can share it.
const TAG: &str = "t";
const PASSING_CODES: &[&str] = &["[UNAVAILABLE]", "[INUSE]", "[LIMIT]", "[SERVERBUG]", "[THROTTLED]", "[OVERQUOTA]"];

pub struct Mailbox {
    connection: Connection,
    /// While it stays the same, a UID names the same mail.
    pub validity: u32,
    pub can_idle: bool,
    /// The server has announced mail since the last search.
    has_news: bool,
}

pub struct Fetched {
    pub raw: Vec<u8>,
    /// Of the whole mail.
    pub size: usize,
    pub arrived: Timestamp,
}

/// One response: its words in upper case, and the literal among them.
struct Response {
    words: String,
    literal: Vec<u8>,
}

impl Response {
    fn after(&self, name: &str) -> Option<&str> {
        Some(self.words.split_once(name)?.1)
    }

    fn number<N: std::str::FromStr>(&self, name: &str) -> Option<N> {
        self.after(name)?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    }
}

impl Mailbox {
    pub async fn open(server: &Endpoint, account: &Account) -> Result<Self, Fault> {
        let mut mailbox = Self { connection: server.connect().await?, validity: 0, can_idle: false, has_news: false };
        let greeting = mailbox.connection.line_within(PATIENCE).await?;
        if !greeting.to_ascii_uppercase().starts_with("* OK") {
            return Err(Fault::outage(TITLE, format!("its greeting is: {}", quoted(&greeting))));
        }
        if server.security == Security::StartTls {
            mailbox.run("STARTTLS").await?;
            mailbox.connection = server.encrypt(mailbox.connection).await?;
        }
        mailbox.log_in(account).await?;
        let capabilities = mailbox.run("CAPABILITY").await?;
        let has = |name: &str| capabilities.iter().any(|response| response.words.split(' ').any(|word| word == name));
        mailbox.can_idle = has("IDLE");
        if has("ID") {
            // NetEase opens no mailbox without it.
            mailbox.run(r#"ID ("name" "talaria")"#).await?;
        }
        let validity = mailbox.run("EXAMINE INBOX").await?.iter().find_map(|response| response.number("[UIDVALIDITY "));
        mailbox.validity = validity.ok_or_else(|| Fault::outage(TITLE, "its inbox has no UIDVALIDITY"))?;
        Ok(mailbox)
    }

    async fn log_in(&mut self, account: &Account) -> Result<(), Fault> {
        let (name, password) = (account.username.as_str(), account.password.expose_secret());
        let string = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
        // Every server has LOGIN, but its strings hold only ASCII.
        if name.is_ascii() && password.is_ascii() {
            self.begin(&format!("LOGIN {} {}", string(name), string(password))).await?;
        } else {
            self.begin("AUTHENTICATE PLAIN").await?;
            self.until_asked_to_go_on(PATIENCE).await?;
            self.connection.say(&[account.sasl_plain()]).await?;
        }
        match self.outcome(PATIENCE).await? {
            Err(said) if !is_passing(&said) => Err(Account::rejected_by(TITLE, &said)),
            outcome => outcome.map(drop).map_err(|said| refusal(&said)),
        }
    }

    /// The UIDs that match, in order.
    pub async fn search(&mut self, criteria: &str) -> Result<Vec<u32>, Fault> {
        self.has_news = false;
        let responses = self.run(&format!("UID SEARCH {criteria}")).await?;
        let words = responses.iter().filter_map(|response| response.words.strip_prefix("* SEARCH"));
        let mut uids: Vec<u32> = words.flat_map(|words| words.split(' ')).filter_map(|uid| uid.parse().ok()).collect();
        uids.sort_unstable();
        Ok(uids)
    }

    /// The first `most` bytes. None if the mail has been deleted.
    pub async fn fetch(&mut self, uid: u32, most: usize) -> Result<Option<Fetched>, Fault> {
        let responses = self.run(&format!("UID FETCH {uid} (RFC822.SIZE INTERNALDATE BODY.PEEK[]<0.{most}>)")).await?;
        Ok(responses.into_iter().find(|response| response.words.contains("BODY[]")).map(|response| {
            let date = response.after("INTERNALDATE \"").and_then(|rest| rest.split('"').next());
            let arrived = date.and_then(|date| Timestamp::strptime("%d-%b-%Y %H:%M:%S %z", date.trim()).ok());
            let size = response.number("RFC822.SIZE ").unwrap_or(response.literal.len());
            Fetched { size, arrived: arrived.unwrap_or_else(Timestamp::now), raw: response.literal }
        }))
    }

    /// Returns when there may be new mail, or after `longest`, having heard from the server.
    pub async fn wait(&mut self, longest: Duration) -> Result<(), Fault> {
        if self.has_news {
            return Ok(());
        }
        if !self.can_idle {
            sleep(longest).await;
            return self.run("NOOP").await.map(drop);
        }
        let (patience, deadline) = (PATIENCE.min(4 * longest), Instant::now() + longest);
        self.begin("IDLE").await?;
        self.until_asked_to_go_on(patience).await?;
        while !self.has_news
            && let Ok(line) = timeout_at(deadline, self.connection.line()).await
        {
            self.note(&line?);
        }
        self.connection.say(&["DONE"]).await?;
        self.outcome(patience).await?.map(drop).map_err(|said| refusal(&said))
    }

    pub async fn leave(mut self) {
        // Closing the connection does the same.
        let _ = self.begin("LOGOUT").await;
    }

    async fn run(&mut self, command: &str) -> Result<Vec<Response>, Fault> {
        self.begin(command).await?;
        self.outcome(PATIENCE).await?.map_err(|said| refusal(&said))
    }

    async fn begin(&mut self, command: &str) -> Result<(), Fault> {
        self.connection.say(&[format!("{TAG} {command}")]).await
    }

    async fn until_asked_to_go_on(&mut self, patience: Duration) -> Result<(), Fault> {
        loop {
            match self.connection.line_within(patience).await? {
                line if line.starts_with('+') => return Ok(()),
                line if line.starts_with('*') => self.note(&line),
                line => return Err(refusal(&line)),
            }
        }
    }

    /// The responses to the open command, or the words with which it was refused.
    async fn outcome(&mut self, patience: Duration) -> Result<Result<Vec<Response>, String>, Fault> {
        let mut responses = Vec::new();
        loop {
            let mut line = self.connection.line_within(patience).await?;
            if let Some((TAG, status)) = line.split_once(' ') {
                return Ok(if status.to_ascii_uppercase().starts_with("OK") {
                    Ok(responses)
                } else {
                    Err(status.into())
                });
            }
            self.note(&line);
            let mut response = Response { words: line.to_ascii_uppercase(), literal: Vec::new() };
            while let Some(length) = literal_length(&line) {
                if length > LARGEST_MAIL {
                    return Err(Fault::outage(TITLE, "it sends more than was asked for"));
                }
                response.literal = self.connection.bytes(length).await?;
                line = self.connection.line_within(patience).await?;
                response.words += &line.to_ascii_uppercase();
            }
            responses.push(response);
        }
    }

    fn note(&mut self, line: &str) {
        self.has_news |= line.split(' ').nth(2).is_some_and(|word| word.eq_ignore_ascii_case("EXISTS"));
    }
}

fn literal_length(line: &str) -> Option<usize> {
    line.strip_suffix('}')?.rsplit_once('{')?.1.parse().ok()
}

fn is_passing(said: &str) -> bool {
    PASSING_CODES.iter().any(|code| said.contains(code))
}

fn refusal(said: &str) -> Fault {
    if is_passing(said) {
        return Fault::outage(TITLE, quoted(said));
    }
    let fix = "check that IMAP is on for the mailbox, and the port and imap_security";
    Fault::Refused(Problem::new(format!("{TITLE} says: {}", quoted(said)), fix))
}
