//! A connection that carries lines, over TLS unless the owner says otherwise.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::ConfigVerifierExt;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use super::web::PATIENCE;
use crate::config::net::choose_cryptography;
use crate::config::{Secrets, root_cause};
use crate::message::Problem;
use crate::platform::Fault;

const LONGEST_LINE: usize = 4 << 20;
/// Each piece of a long write has the whole patience.
const WRITTEN_AT_ONCE: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Security {
    Tls,
    /// The protocol asks for TLS before it says anything else, and goes no further without.
    StartTls,
    None,
}

pub struct Endpoint {
    pub title: &'static str,
    pub host: String,
    pub port: u16,
    pub security: Security,
    /// Trusted in the place of the system's authorities.
    pub ca_file: Option<PathBuf>,
}

trait Stream: AsyncRead + AsyncWrite + Send + Sync + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Sync + Unpin> Stream for S {}

pub struct Connection {
    title: &'static str,
    stream: BufReader<Box<dyn Stream>>,
    /// Kept here, so that a wait for a line can be given up without losing its start.
    unfinished: Vec<u8>,
}

/// The port in the variable `key`, if it is set.
pub fn port(secrets: &Secrets, key: &str) -> Result<Option<u16>, Problem> {
    let wrong = || Problem::new(format!("{key} is not a port"), "set it to a number from 1 to 65535");
    secrets.plain(key).map(|port| port.parse().ok().filter(|port| *port > 0).ok_or_else(wrong)).transpose()
}

/// UTF-8 where it is that, and otherwise what older Western programs send.
pub fn text(bytes: &[u8]) -> String {
    let western = |_| encoding_rs::WINDOWS_1252.decode_without_bom_handling(bytes).0.into_owned();
    str::from_utf8(bytes).map_or_else(western, str::to_owned)
}

impl Endpoint {
    /// Fails where a password would leave this machine unencrypted.
    pub fn check_fit_for_password(&self, platform: &str) -> Result<(), Problem> {
        let is_here = self.host == "localhost" || self.host.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback());
        if self.security != Security::None || is_here {
            return Ok(());
        }
        Err(Problem::new(
            format!("the password would go to {} in the clear", self.host),
            format!("turn TLS on, or set platforms.{platform}.allow_clear_password to true"),
        ))
    }

    pub async fn connect(&self) -> Result<Connection, Fault> {
        let stream = patiently(self.title, TcpStream::connect((self.host.as_str(), self.port))).await?;
        // Without it a line may wait for the last one's acknowledgement, which does no other harm.
        let _ = stream.set_nodelay(true);
        let connection = Connection::over(self.title, Box::new(stream));
        if self.security == Security::Tls { self.encrypt(connection).await } else { Ok(connection) }
    }

    /// What has arrived in the clear and is still unread is thrown away, since anyone may have written it.
    pub async fn encrypt(&self, connection: Connection) -> Result<Connection, Fault> {
        let name = ServerName::try_from(self.host.clone()).map_err(|error| Fault::outage(self.title, error))?;
        let ca_file = self.ca_file.clone();
        let trust = tokio::task::spawn_blocking(move || trust(ca_file)).await;
        let trust = trust.map_err(|error| Fault::outage(self.title, error))?.map_err(Fault::Passing)?;
        let handshake = timeout(PATIENCE, TlsConnector::from(trust).connect(name, connection.stream.into_inner()));
        let stream = handshake.await.map_err(|_| silent(self.title))?.map_err(|error| {
            Fault::Passing(Problem::new(
                format!("TLS with {} failed: {}", self.title, root_cause(&error)),
                "check the host and the port; for a private authority, set ca_file in the platform's section",
            ))
        })?;
        Ok(Connection::over(self.title, Box::new(stream)))
    }
}

fn trust(ca_file: Option<PathBuf>) -> Result<Arc<ClientConfig>, Problem> {
    static SYSTEM: OnceLock<Result<Arc<ClientConfig>, Problem>> = OnceLock::new();
    choose_cryptography();
    let Some(file) = ca_file else {
        let lacking = |error: rustls::Error| Problem::new(error.to_string(), "install the system's CA certificates");
        return SYSTEM.get_or_init(|| ClientConfig::with_platform_verifier().map(Arc::new).map_err(lacking)).clone();
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_file_iter(&file).into_iter().flatten().map_while(Result::ok));
    if roots.is_empty() {
        let cause = format!("no certificate can be read from {}", file.display());
        return Err(Problem::new(cause, "set ca_file to a PEM file"));
    }
    let provider = CryptoProvider::get_default().cloned();
    let versions =
        provider.and_then(|it| ClientConfig::builder_with_provider(it).with_safe_default_protocol_versions().ok());
    let versions = versions.ok_or_else(|| Problem::new("TLS cannot be set up", "report it, with the log"))?;
    Ok(Arc::new(versions.with_root_certificates(roots).with_no_client_auth()))
}

impl Connection {
    fn over(title: &'static str, stream: Box<dyn Stream>) -> Self {
        Self { title, stream: BufReader::new(stream), unfinished: Vec::new() }
    }

    /// The next line without its end, however long it takes. Dropping the future loses nothing.
    pub async fn line(&mut self) -> Result<String, Fault> {
        while !self.unfinished.ends_with(b"\n") {
            let arrived = arrived(self.title, &mut self.stream).await?;
            let piece = arrived.split_inclusive(|byte| *byte == b'\n').next().unwrap_or_default();
            let length = piece.len();
            self.unfinished.extend_from_slice(piece);
            self.stream.consume(length);
            if self.unfinished.len() > LONGEST_LINE {
                return Err(Fault::outage(self.title, "it has sent a line without end"));
            }
        }
        Ok(text(&std::mem::take(&mut self.unfinished)).trim_end_matches(['\r', '\n']).to_owned())
    }

    pub async fn line_within(&mut self, patience: Duration) -> Result<String, Fault> {
        let title = self.title;
        timeout(patience, self.line()).await.map_err(|_| silent(title))?
    }

    pub async fn bytes(&mut self, count: usize) -> Result<Vec<u8>, Fault> {
        let (mut bytes, title) = (Vec::new(), self.title);
        while bytes.len() < count {
            let arrived = timeout(PATIENCE, arrived(title, &mut self.stream)).await.map_err(|_| silent(title))??;
            let length = arrived.len().min(count - bytes.len());
            bytes.extend_from_slice(&arrived[..length]);
            self.stream.consume(length);
        }
        Ok(bytes)
    }

    /// Ends each line. One that holds a line break would be two commands, and so nothing is sent.
    pub async fn say(&mut self, lines: &[impl AsRef<str> + Sync]) -> Result<(), Fault> {
        if lines.iter().any(|line| line.as_ref().contains(['\r', '\n', '\0'])) {
            let cause = format!("a name or a password for {} holds a line break", self.title);
            return Err(Fault::Refused(Problem::new(cause, "take it out")));
        }
        let text: String = lines.iter().flat_map(|line| [line.as_ref(), "\r\n"]).collect();
        self.write(text.as_bytes()).await
    }

    pub async fn write(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        for piece in bytes.chunks(WRITTEN_AT_ONCE) {
            patiently(self.title, self.stream.write_all(piece)).await?;
        }
        patiently(self.title, self.stream.flush()).await
    }
}

async fn arrived<'a>(title: &str, stream: &'a mut BufReader<Box<dyn Stream>>) -> Result<&'a [u8], Fault> {
    match stream.fill_buf().await {
        Ok([]) => Err(Fault::outage(title, "it has closed the connection")),
        Ok(bytes) => Ok(bytes),
        Err(error) => Err(Fault::outage(title, root_cause(&error))),
    }
}

async fn patiently<T>(title: &str, step: impl Future<Output = std::io::Result<T>>) -> Result<T, Fault> {
    timeout(PATIENCE, step).await.map_err(|_| silent(title))?.map_err(|error| Fault::outage(title, root_cause(&error)))
}

pub fn silent(title: &str) -> Fault {
    Fault::outage(title, "it has fallen silent")
}
