//! From connecting to the server's welcome: capabilities, passwords and a nick.

use base64::prelude::{BASE64_STANDARD, Engine};
use secrecy::{ExposeSecret, SecretString};

use super::line::{Line, SPARE_NICKS};
use super::{ACCOUNT_PASSWORD, KIND, NICK, SERVER_PASSWORD};
use crate::message::{AccountId, Identity, Problem};
use crate::platform::kit::tcp::{self, Connection, Endpoint};
use crate::platform::kit::web::{PATIENCE, quoted};
use crate::platform::{Fault, LinkError};

const SASL_PIECE: usize = 400;

pub struct Login {
    pub server: Endpoint,
    pub nick: String,
    pub account: String,
    pub account_password: Option<SecretString>,
    pub server_password: Option<SecretString>,
}

pub struct Session {
    pub connection: Connection,
    pub nick: String,
    pub has_account_tags: bool,
}

impl Login {
    pub async fn open(&self) -> Result<Session, LinkError> {
        let connection = self.server.connect().await?;
        let mut session = Session { connection, nick: self.nick.clone(), has_account_tags: false };
        // Servers look the client's host up first, which can take a while.
        let welcome = tokio::time::timeout(2 * PATIENCE, self.register(&mut session)).await;
        welcome.map_err(|_| tcp::silent(KIND.title))??;
        Ok(session)
    }

    pub fn identity(&self, session: &Session) -> Identity {
        let remark = if session.has_account_tags { "" } else { ", which names no accounts, so everyone is anonymous" };
        Identity {
            account: AccountId::new(format!("{}@{}", self.nick, self.server.host).to_lowercase()),
            handle: format!("{} on {}{remark}", session.nick, self.server.host),
            ..Identity::default()
        }
    }

    async fn register(&self, session: &mut Session) -> Result<(), LinkError> {
        let mut opening = vec!["CAP LS 302".to_owned()];
        opening.extend(self.server_password.iter().map(|password| format!("PASS :{}", password.expose_secret())));
        opening.extend([format!("NICK {}", self.nick), "USER talaria 0 * :talaria".into()]);
        session.connection.say(&opening).await?;
        let (mut wanted, mut owes_password, mut spares) = (Vec::new(), self.account_password.is_some(), 0);
        loop {
            let line = Line::parse(&session.connection.line().await?);
            let names =
                |capability: &str| line.last().split(' ').any(|word| word.split('=').next() == Some(capability));
            let reply = match (line.command.as_str(), line.parameter(1)) {
                ("PING", _) => vec![line.pong()],
                ("CAP", "LS") => {
                    wanted.extend(names("account-tag").then_some("account-tag"));
                    wanted.extend((owes_password && names("sasl")).then_some("sasl"));
                    match line.parameter(2) {
                        "*" => continue,
                        _ if wanted.is_empty() => vec!["CAP END".into()],
                        _ => vec![format!("CAP REQ :{}", wanted.join(" "))],
                    }
                }
                ("CAP", "ACK") => {
                    session.has_account_tags = names("account-tag");
                    vec![if names("sasl") { "AUTHENTICATE PLAIN" } else { "CAP END" }.into()]
                }
                ("CAP", "NAK") => vec!["CAP END".into()],
                ("AUTHENTICATE", _) => self.proof(),
                ("903", _) => {
                    owes_password = false;
                    vec!["CAP END".into()]
                }
                ("433" | "436" | "437", _) if spares < SPARE_NICKS => {
                    spares += 1;
                    vec![format!("NICK {}{}", self.nick, "_".repeat(spares))]
                }
                ("001", _) if owes_password => {
                    let fix = format!("wait for its services to return; if it has none, remove {ACCOUNT_PASSWORD}");
                    return Err(Problem::new("the IRC server does not offer SASL", fix).into());
                }
                ("001", _) => {
                    session.nick = line.parameter(0).into();
                    return Ok(());
                }
                _ => match refusal(&line, spares) {
                    Some(error) => return Err(error),
                    None => continue,
                },
            };
            session.connection.say(&reply).await?;
        }
    }

    fn proof(&self) -> Vec<String> {
        let password = self.account_password.as_ref().map_or("", |password| password.expose_secret());
        let proof = BASE64_STANDARD.encode(format!("\0{}\0{password}", self.account));
        let pieces = proof.as_bytes().chunks(SASL_PIECE).map(tcp::text);
        let end = proof.len().is_multiple_of(SASL_PIECE).then(|| "+".to_owned());
        pieces.chain(end).map(|piece| format!("AUTHENTICATE {piece}")).collect()
    }
}

fn refusal(line: &Line, spares: usize) -> Option<LinkError> {
    let said = || format!("the IRC server says: {}", quoted(line.last()));
    let fatal = |key: &str| LinkError::Fatal(Problem::new(said(), format!("correct {key} in .env")));
    Some(match line.command.as_str() {
        "902" | "904" | "905" => fatal(ACCOUNT_PASSWORD),
        "464" => fatal(SERVER_PASSWORD),
        "ERROR" if line.last().to_lowercase().contains("password") => fatal(SERVER_PASSWORD),
        "432" if spares == 0 => fatal(NICK),
        "432" | "433" | "436" | "437" => Problem::new(said(), format!("wait, or choose another {NICK}")).into(),
        "ERROR" | "465" => Fault::outage(KIND.title, quoted(line.last())).into(),
        _ => return None,
    })
}
