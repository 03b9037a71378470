//! Hands a mail to the submission server.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use secrecy::ExposeSecret;
use tokio::time::{Instant, timeout};

use super::{Account, domain_of};
use crate::message::Problem;
use crate::platform::Fault;
use crate::platform::kit::tcp::{Connection, Endpoint, Security};
use crate::platform::kit::web::{PATIENCE, PATIENCE_FOR_FILES, quoted};

pub const TITLE: &str = "the SMTP server";
/// A connection is used again within this time, which saves a handshake and a login.
const KEPT_FOR: Duration = Duration::from_secs(60);
const PATIENCE_WITH_A_KEPT_ONE: Duration = Duration::from_secs(3);
const MOST_LINES: usize = 100;

pub struct Courier {
    server: Endpoint,
    kept: Mutex<Option<(Session, Instant)>>,
}

struct Session {
    connection: Connection,
    /// Zero where the server names no limit.
    largest: usize,
}

impl Courier {
    pub fn new(server: Endpoint) -> Self {
        Self { server, kept: Mutex::default() }
    }

    pub async fn try_login(&self, account: &Account) -> Result<(), Fault> {
        Session::open(&self.server, account).await?.connection.say(&["QUIT"]).await
    }

    /// `data` is from `compose`.
    pub async fn deliver(&self, account: &Account, to: &str, data: &[u8]) -> Result<(), Fault> {
        let mut session = match self.kept_session().await {
            Some(session) => session,
            // A server that refuses the session is set up wrongly, or we are, and the mail can wait for that.
            None => Session::open(&self.server, account).await.map_err(|fault| Fault::Passing(fault.into_problem()))?,
        };
        if (1..data.len()).contains(&session.largest) {
            let cause = format!("{TITLE} takes no mail over {} bytes", session.largest);
            return Err(Fault::Refused(Problem::new(cause, "ask for something smaller")));
        }
        session.run(&format!("MAIL FROM:<{}>", account.address)).await?;
        session.run(&format!("RCPT TO:<{to}>")).await?;
        session.run("DATA").await?;
        session.connection.write(data).await?;
        // Giving up now would send it twice, and servers scan mail before they answer.
        session.reply(PATIENCE_FOR_FILES).await?;
        *self.kept.lock() = Some((session, Instant::now()));
        Ok(())
    }

    async fn kept_session(&self) -> Option<Session> {
        let (mut session, _) = self.kept.lock().take().filter(|(_, since)| since.elapsed() < KEPT_FOR)?;
        timeout(PATIENCE_WITH_A_KEPT_ONE, session.run("RSET")).await.ok()?.ok()?;
        Some(session)
    }
}

impl Session {
    async fn open(server: &Endpoint, account: &Account) -> Result<Self, Fault> {
        let mut session = Self { connection: server.connect().await?, largest: 0 };
        let hello = format!("EHLO {}", domain_of(&account.address));
        session.reply(PATIENCE).await?;
        let mut offers = session.run(&hello).await?;
        if server.security == Security::StartTls {
            if !offers.iter().any(|offer| offer == "STARTTLS") {
                let cause = format!("{TITLE} does not offer STARTTLS");
                return Err(Fault::Passing(Problem::new(cause, "check its port, and platforms.email.smtp_security")));
            }
            session.run("STARTTLS").await?;
            session.connection = server.encrypt(session.connection).await?;
            offers = session.run(&hello).await?;
        }
        let offer = |name: &str| offers.iter().find_map(|offer| offer.strip_prefix(name));
        session.largest = offer("SIZE ").and_then(|size| size.parse().ok()).unwrap_or(0);
        let steps = match offer("AUTH ") {
            // A relay that knows this machine asks for nothing.
            None => Vec::new(),
            Some(ways) if ways.split(' ').any(|way| way == "PLAIN") => {
                vec![format!("AUTH PLAIN {}", account.sasl_plain())]
            }
            Some(_) => {
                let (name, password) = (&account.username, account.password.expose_secret());
                vec!["AUTH LOGIN".into(), BASE64_STANDARD.encode(name), BASE64_STANDARD.encode(password)]
            }
        };
        for step in steps {
            session.run(&step).await?;
        }
        Ok(session)
    }

    async fn run(&mut self, command: &str) -> Result<Vec<String>, Fault> {
        self.connection.say(&[command]).await?;
        self.reply(PATIENCE).await
    }

    /// The lines of a good reply, in upper case.
    async fn reply(&mut self, patience: Duration) -> Result<Vec<String>, Fault> {
        let mut lines = Vec::new();
        loop {
            let line = self.connection.line_within(patience).await?;
            lines.push(line.get(4..).unwrap_or_default().trim().to_ascii_uppercase());
            return match line.as_bytes() {
                [_, _, _, b'-', ..] if lines.len() < MOST_LINES => continue,
                [b'2' | b'3', ..] => Ok(lines),
                [b'5', b'3', b'0' | b'4' | b'5' | b'8', ..] => Err(Account::rejected_by(TITLE, &line)),
                [b'5', ..] => Err(Fault::Refused(Problem::new(
                    format!("{TITLE} says: {}", quoted(&line)),
                    "check the address, and that the mailbox may send to it",
                ))),
                _ => Err(Fault::outage(TITLE, quoted(&line))),
            };
        }
    }
}
