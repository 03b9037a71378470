//! Email, by IMAP and SMTP. Invariant: `From` counts only where our own server vouches for it, and an answer goes to
//! that address and no other.

pub mod authentication;
mod compose;
mod decode;
mod html;
mod imap;
mod listen;
mod loops;
pub mod mime;
pub mod quotes;
mod smtp;
mod threads;

use std::convert::Infallible;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use secrecy::SecretString;
use serde::Deserialize;

use super::kit::tcp::{self, Endpoint, Security};
use super::kit::web::quoted;
use super::{Credential, DownloadError, Fault, Files, Kind, Limits, LinkError, Platform, Rates, SendError, Upload};
use crate::config::{Flag, Keys, Profile, SetupError};
use crate::message::*;

pub const KIND: Kind = Kind {
    name: "email",
    title: "Email",
    secret: IMAP_HOST,
    credentials: &[
        Credential::plain(ADDRESS, "The bot's email address"),
        Credential::secret(PASSWORD, "Its password, or an app password"),
        Credential::plain(IMAP_HOST, "The IMAP server's host name"),
        Credential::plain(IMAP_PORT, "Its port, if not 993").optional(),
        Credential::plain(SMTP_HOST, "The SMTP server's host name"),
        Credential::plain(SMTP_PORT, "Its port, if not 587").optional(),
        Credential::plain(AUTHSERV_ID, "Your server's name in Authentication-Results"),
    ],
    guide: "Give the bot a mailbox of its own, with IMAP on. Send it a mail from elsewhere and view that mail's source: \
            the first word of its topmost Authentication-Results header is EMAIL_AUTHSERV_ID.",
    command_mark: '/',
    keys: Keys::of::<Settings>,
    check_id,
    build,
};

const ADDRESS: &str = "EMAIL_ADDRESS";
const PASSWORD: &str = "EMAIL_PASSWORD";
const IMAP_HOST: &str = "EMAIL_IMAP_HOST";
const IMAP_PORT: &str = "EMAIL_IMAP_PORT";
const SMTP_HOST: &str = "EMAIL_SMTP_HOST";
const SMTP_PORT: &str = "EMAIL_SMTP_PORT";
const AUTHSERV_ID: &str = "EMAIL_AUTHSERV_ID";
const POLL_INTERVAL: &str = "EMAIL_POLL_INTERVAL";
/// Encoded, as it lies in the mailbox.
const LARGEST_MAIL: usize = 40 << 20;
const RATES: Rates = Rates { nominal: 1, overall: 1.0, private_chat: 0.2, group: 0.2, burst: 5 };

#[derive(Default, Deserialize, JsonSchema)]
struct Settings {
    /// If it is not the address.
    username: Option<String>,
    imap_security: Option<Security>,
    smtp_security: Option<Security>,
    ca_file: Option<PathBuf>,
    allow_clear_password: Option<Flag>,
    sends_per_second: Option<NonZeroU32>,
    heartbeat_seconds: Option<NonZeroU32>,
}

struct Account {
    address: String,
    username: String,
    password: SecretString,
    authserv_id: String,
}

struct Email {
    account: Arc<Account>,
    imap: Endpoint,
    smtp: smtp::Courier,
    limits: Limits,
    heartbeat: Duration,
    /// For a server without IDLE.
    poll_interval: Duration,
    repeats: loops::Repeats,
}

/// One that is safe in a command, a header and an id.
fn is_address(text: &str) -> bool {
    let is_made_of = |part: &str, marks: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
    };
    let parts = text.split_once('@').filter(|_| text.len() <= 254);
    parts.is_some_and(|(local, domain)| is_made_of(local, ".#$&'*+-=?^_`{|}~") && is_made_of(domain, ".-"))
}

fn domain_of(address: &str) -> &str {
    address.rsplit('@').next().unwrap_or_default()
}

fn check_id(id: &str, kind: ChatKind) -> Result<(), &'static str> {
    match kind {
        ChatKind::Group => Err("email has no groups"),
        ChatKind::Private if is_address(id) && id == id.to_ascii_lowercase() => Ok(()),
        ChatKind::Private => Err("a person's id is their bare address in lower case, as ana@example.org"),
    }
}

fn build(profile: &Profile) -> Result<Arc<dyn Platform>, SetupError> {
    let settings = profile.file.section(&["platforms", KIND.name]).map_err(SetupError::Invalid)?;
    Ok(Arc::new(Email::new(profile, settings.unwrap_or_default()).map_err(SetupError::Missing)?))
}

impl Account {
    fn rejected_by(title: &str, said: &str) -> Fault {
        let fix = format!("correct {PASSWORD} in .env; some providers take only an app password");
        Fault::Unauthorized(Problem::new(format!("{title} rejects the login: {}", quoted(said)), fix))
    }

    fn sasl_plain(&self) -> String {
        use base64::prelude::{BASE64_STANDARD, Engine};
        use secrecy::ExposeSecret;
        BASE64_STANDARD.encode(format!("\0{}\0{}", self.username, self.password.expose_secret()))
    }
}

impl Email {
    fn new(profile: &Profile, settings: Settings) -> Result<Self, Problem> {
        let secrets = &profile.secrets;
        let address = secrets.require_plain(ADDRESS)?;
        if !is_address(address) {
            return Err(Problem::new(format!("{ADDRESS} is not an address"), "write it bare, as bot@example.org"));
        }
        let account = Account {
            address: address.to_ascii_lowercase(),
            username: settings.username.unwrap_or_else(|| address.into()),
            password: secrets.require(PASSWORD)?,
            authserv_id: secrets.require_plain(AUTHSERV_ID)?.to_ascii_lowercase(),
        };
        let endpoint = |title, host, port, security| {
            let ca_file = settings.ca_file.as_ref().map(|file| profile.dir.join(file));
            let endpoint = Endpoint { title, host: secrets.require_plain(host)?.into(), port, security, ca_file };
            if settings.allow_clear_password != Some(Flag(true)) {
                endpoint.check_fit_for_password(KIND.name)?;
            }
            Ok::<_, Problem>(endpoint)
        };
        let imap_port = tcp::port(secrets, IMAP_PORT)?.unwrap_or(993);
        let smtp_port = tcp::port(secrets, SMTP_PORT)?.unwrap_or(587);
        let imap_security = if imap_port == 143 { Security::StartTls } else { Security::Tls };
        let smtp_security = if smtp_port == 465 { Security::Tls } else { Security::StartTls };
        let smtp = endpoint(smtp::TITLE, SMTP_HOST, smtp_port, settings.smtp_security.unwrap_or(smtp_security))?;
        let poll_interval =
            secrets.plain(POLL_INTERVAL).map(str::parse).transpose().map_err(|_| {
                Problem::new(format!("{POLL_INTERVAL} is not a number of seconds"), "set it to 1 or more")
            })?;
        let seconds = |set: Option<NonZeroU32>, usual| Duration::from_secs(set.map_or(usual, NonZeroU32::get).into());
        Ok(Self {
            account: Arc::new(account),
            imap: endpoint(imap::TITLE, IMAP_HOST, imap_port, settings.imap_security.unwrap_or(imap_security))?,
            smtp: smtp::Courier::new(smtp),
            limits: Limits { pace: Some(RATES.pace(settings.sends_per_second)), ..Limits::NONE },
            heartbeat: seconds(settings.heartbeat_seconds, 120).min(imap::LONGEST_IDLE),
            poll_interval: seconds(poll_interval, 15),
            repeats: loops::Repeats::default(),
        })
    }

    fn identity(&self) -> Identity {
        let address = &self.account.address;
        Identity { account: AccountId::new(address), handle: address.clone(), ..Identity::default() }
    }
}

#[async_trait]
impl Platform for Email {
    fn limits(&self) -> Limits {
        self.limits
    }

    async fn identify(&self) -> Result<Identity, LinkError> {
        imap::Mailbox::open(&self.imap, &self.account).await?.leave().await;
        self.smtp.try_login(&self.account).await?;
        Ok(self.identity())
    }

    async fn listen(&self, inbox: &dyn Inbox, _: &[MenuEntry]) -> Result<Infallible, LinkError> {
        listen::listen(self, inbox).await
    }

    async fn send(&self, to: &Recipient, text: &RichText, key: SendKey) -> Result<MessageId, SendError> {
        let mail = compose::text(&self.account, to, text, key)?;
        self.smtp.deliver(&self.account, to.chat.id.as_str(), &mail).await?;
        Ok(MessageId::new(key))
    }

    fn files(&self) -> Option<&dyn Files> {
        Some(self)
    }
}

#[async_trait]
impl Files for Email {
    async fn download(&self, file: &RemoteFile, limit: u64) -> Result<Vec<u8>, DownloadError> {
        listen::download(self, file, limit).await
    }

    async fn upload(&self, to: &Recipient, upload: Upload) -> Result<(), SendError> {
        let (account, recipient) = (self.account.clone(), to.clone());
        let mail = aside(move || compose::file(&account, &recipient, &upload)).await??;
        Ok(self.smtp.deliver(&self.account, to.chat.id.as_str(), &mail).await?)
    }
}

/// For work on megabytes, which would hold up the async threads.
async fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Fault> {
    let failed = |_| Fault::Refused(Problem::new("a mail could not be processed", "report it, with the log"));
    tokio::task::spawn_blocking(work).await.map_err(failed)
}
