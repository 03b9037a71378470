//! IRC, with SASL and account tags. Invariant: a nick proves nothing, neither of who wrote nor of who will read.

mod decode;
pub mod line;
mod listen;
mod login;
pub mod people;
mod send;

use std::convert::Infallible;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::{Mutex, mpsc, watch};

use super::kit::markup::Dialect;
use super::kit::tcp::{self, Endpoint, Security};
use super::{Credential, Kind, Limits, LinkError, Platform, Rates, SendError};
use crate::config::{Flag, Keys, Profile, SetupError};
use crate::message::*;

pub const KIND: Kind = Kind {
    name: "irc",
    title: "IRC",
    secret: SERVER,
    credentials: &[
        Credential::plain(SERVER, "The IRC server's host name"),
        Credential::plain(PORT, "Its port, if not 6697").optional(),
        Credential::plain(USE_TLS, "false, if it has no TLS").optional(),
        Credential::plain(NICK, "The bot's nick"),
        Credential::plain(CHANNELS, "Channels to join, with commas between them").optional(),
        Credential::secret(ACCOUNT_PASSWORD, "The password of the bot's account").optional(),
        Credential::secret(SERVER_PASSWORD, "The server's password").optional(),
    ],
    guide: "Choose a nick for the bot, and register it with the network's NickServ if it has one.",
    command_mark: '!',
    keys: Keys::of::<Settings>,
    check_id,
    build,
};

const SERVER: &str = "IRC_SERVER";
const PORT: &str = "IRC_PORT";
const USE_TLS: &str = "IRC_USE_TLS";
const NICK: &str = "IRC_NICKNAME";
const CHANNELS: &str = "IRC_CHANNEL";
const ACCOUNT_PASSWORD: &str = "IRC_NICKSERV_PASSWORD";
const SERVER_PASSWORD: &str = "IRC_SERVER_PASSWORD";
/// Servers put up with a few lines at once, and then with one in two seconds.
const RATES: Rates = Rates { nominal: 1, overall: 0.5, private_chat: 0.5, group: 0.5, burst: 4 };

#[derive(Default, Deserialize, JsonSchema)]
struct Settings {
    /// The bot's account, if it is not called as its nick.
    account: Option<String>,
    ca_file: Option<PathBuf>,
    allow_clear_password: Option<Flag>,
    sends_per_second: Option<NonZeroU32>,
    heartbeat_seconds: Option<NonZeroU32>,
}

struct Irc {
    login: login::Login,
    channels: Vec<String>,
    limits: Limits,
    heartbeat: Duration,
    nicks: people::Nicks,
    /// Each connection has a channel of its own, so that what was learnt on one is never acted on over the next.
    link: watch::Sender<Option<mpsc::Sender<listen::Request>>>,
    /// Lets nothing come between looking someone up and writing to them.
    sending: Mutex<()>,
}

fn check_id(id: &str, kind: ChatKind) -> Result<(), &'static str> {
    match kind {
        _ if id != id.to_ascii_lowercase() => Err("IRC ids are written in lower case"),
        ChatKind::Group if !line::is_channel(id) => Err("a channel's id is its name in quotation marks, as \"#tea\""),
        ChatKind::Private if id.is_empty() || id.starts_with(['#', '&']) || id.contains([' ', '/']) => {
            Err("a person's id is their account's name; write to the bot, and `talaria why` shows the id")
        }
        ChatKind::Group | ChatKind::Private => Ok(()),
    }
}

fn build(profile: &Profile) -> Result<Arc<dyn Platform>, SetupError> {
    let settings = profile.file.section(&["platforms", KIND.name]).map_err(SetupError::Invalid)?;
    Ok(Arc::new(Irc::new(profile, settings.unwrap_or_default()).map_err(SetupError::Missing)?))
}

impl Irc {
    fn new(profile: &Profile, settings: Settings) -> Result<Self, Problem> {
        let secrets = &profile.secrets;
        let wrong = |key: &str, fix: &str| Problem::new(format!("{key} cannot be used as it is"), fix);
        let (host, nick) = (secrets.require_plain(SERVER)?, secrets.require_plain(NICK)?);
        if !line::is_nick(nick) {
            return Err(wrong(NICK, "use up to 30 letters and digits, with a letter first"));
        }
        let channels = secrets.plain(CHANNELS).unwrap_or_default().split(',').map(str::trim);
        let channels: Vec<_> = channels.filter(|name| !name.is_empty()).map(str::to_ascii_lowercase).collect();
        if !channels.iter().all(|name| line::is_channel(name)) {
            return Err(wrong(CHANNELS, "write it as \"#one,#two\", with the quotation marks"));
        }
        let uses_tls = secrets.plain(USE_TLS).is_none_or(|value| value != "0" && value.parse() != Ok(Flag(false)));
        let (security, usual_port) = if uses_tls { (Security::Tls, 6697) } else { (Security::None, 6667) };
        let port = tcp::port(secrets, PORT)?.unwrap_or(usual_port);
        let ca_file = settings.ca_file.map(|file| profile.dir.join(file));
        let server = Endpoint { title: KIND.title, host: host.into(), port, security, ca_file };
        let (account_password, server_password) = (secrets.get(ACCOUNT_PASSWORD), secrets.get(SERVER_PASSWORD));
        let has_password = account_password.is_some() || server_password.is_some();
        if has_password && settings.allow_clear_password != Some(Flag(true)) {
            server.check_fit_for_password(KIND.name)?;
        }
        let account = settings.account.unwrap_or_else(|| nick.into());
        Ok(Self {
            limits: Limits::new(line::room(nick, &channels), RATES.pace(settings.sends_per_second)),
            login: login::Login { server, nick: nick.into(), account, account_password, server_password },
            channels,
            heartbeat: Duration::from_secs(settings.heartbeat_seconds.map_or(60, NonZeroU32::get).into()),
            nicks: people::Nicks::default(),
            link: watch::Sender::new(None),
            sending: Mutex::default(),
        })
    }
}

#[async_trait]
impl Platform for Irc {
    fn limits(&self) -> Limits {
        self.limits
    }

    fn size(&self, text: &RichText) -> usize {
        line::Codes.write(text).len()
    }

    fn takes_one_line(&self) -> bool {
        true
    }

    async fn identify(&self) -> Result<Identity, LinkError> {
        let mut session = self.login.open().await?;
        // The server's goodbye shows that the nick is free again. The credentials have worked without it, too.
        let _ = session.connection.say(&["QUIT"]).await;
        let goodbye = async { while session.connection.line().await.is_ok() {} };
        let _ = tokio::time::timeout(Duration::from_secs(5), goodbye).await;
        Ok(self.login.identity(&session))
    }

    async fn listen(&self, inbox: &dyn Inbox, _: &[MenuEntry]) -> Result<Infallible, LinkError> {
        listen::listen(self, inbox).await
    }

    async fn send(&self, to: &Recipient, text: &RichText, key: SendKey) -> Result<MessageId, SendError> {
        send::send(self, to, text).await.map(|()| MessageId::new(key))
    }
}
