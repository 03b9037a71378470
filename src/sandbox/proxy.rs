//! The one way from a sandboxed command to the network: an HTTP proxy that judges each address after DNS.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::broadcast;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use url::{Position, Url};

use super::{Hosts, SandboxError};
use crate::message::text::one_line;

const LONGEST_HEAD: u64 = 64 * 1024;
const MOST_CONNECTIONS: usize = 128;
const DENIALS_KEPT: usize = 4;
const SETUP_TIME: Duration = Duration::from_secs(30);
/// Meant for this hop alone.
const OWN_HEADERS: [&str; 4] = ["connection", "keep-alive", "proxy-connection", "proxy-authorization"];

type Stream = BufReader<TcpStream>;

/// Dropping it closes every connection.
pub struct Proxy {
    denials: broadcast::Sender<String>,
    _task: AbortOnDropHandle<()>,
}

struct Policy {
    hosts: Hosts,
    /// The daemon's own proxy settings.
    upstream: Matcher,
    denials: broadcast::Sender<String>,
}

struct Request {
    method: String,
    url: Url,
    version: String,
    headers: String,
}

struct Refusal(u16, String);

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        Self(502, error.to_string())
    }
}

impl Proxy {
    pub fn serve(listener: std::net::TcpListener, hosts: Hosts) -> io::Result<Self> {
        listener.set_nonblocking(true)?;
        let denials = broadcast::Sender::new(DENIALS_KEPT);
        let policy = Arc::new(Policy { hosts, upstream: Matcher::from_env(), denials: denials.clone() });
        let task = tokio::spawn(accept(TcpListener::from_std(listener)?, policy));
        Ok(Self { denials, _task: AbortOnDropHandle::new(task) })
    }

    /// Few clients show why a tunnel was refused, so the reasons also go this way.
    pub fn denials(&self) -> broadcast::Receiver<String> {
        self.denials.subscribe()
    }
}

async fn accept(listener: TcpListener, policy: Arc<Policy>) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept(), if connections.len() < MOST_CONNECTIONS => match accepted {
                Ok((client, _)) => drop(connections.spawn(relay(client, policy.clone()))),
                Err(_) => sleep(Duration::from_millis(100)).await,
            },
            Some(_) = connections.join_next() => {}
        }
    }
}

async fn relay(client: TcpStream, policy: Arc<Policy>) -> io::Result<()> {
    client.set_nodelay(true)?;
    let mut client = BufReader::new(client);
    let opened = timeout(SETUP_TIME, policy.open(&mut client)).await;
    match opened.unwrap_or_else(|_| Err(Refusal(504, "the host did not answer in time".into()))) {
        Ok(mut server) => copy_bidirectional(&mut client, &mut server).await.map(drop),
        Err(Refusal(status, why)) => {
            let why = one_line(&why, 500);
            let head = format!("HTTP/1.1 {status} {why}\r\nConnection: close\r\nContent-Length: {}", why.len() + 1);
            client.write_all(format!("{head}\r\n\r\n{why}\n").as_bytes()).await
        }
    }
}

impl Policy {
    /// Connects to where the client's request is going, and passes its head on.
    async fn open(&self, client: &mut Stream) -> Result<Stream, Refusal> {
        let request = Request::parse(&read_head(client).await?)
            .ok_or_else(|| Refusal(400, "this proxy takes CONNECT and http:// requests".into()))?;
        let (host, port) =
            (request.url.host_str().unwrap_or_default(), request.url.port_or_known_default().unwrap_or(80));
        let denied = |SandboxError(why)| {
            let _ = self.denials.send(why.clone());
            Refusal(403, why)
        };
        self.hosts.admit_name(host, port).map_err(denied)?;
        let addresses = Hosts::look_up(host, port).await.map_err(|SandboxError(why)| Refusal(502, why))?;
        let addresses = self.hosts.admit(host, port, addresses).map_err(denied)?;
        let origin = request.url.origin().ascii_serialization().parse();
        let mut server = match origin.ok().and_then(|origin| self.upstream.intercept(&origin)) {
            Some(upstream) => tunnel(&upstream, &format!("{host}:{port}")).await?,
            None => BufReader::new(TcpStream::connect(&*addresses).await?),
        };
        server.get_ref().set_nodelay(true)?;
        if request.method == "CONNECT" {
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        } else {
            let path = &request.url[Position::BeforePath..Position::AfterQuery];
            server.write_all(request.head(path).as_bytes()).await?;
        }
        Ok(server)
    }
}

/// Plain requests are tunnelled too. Otherwise a second one on the connection would reach the other proxy unjudged.
async fn tunnel(upstream: &Intercept, target: &str) -> Result<Stream, Refusal> {
    let uri = upstream.uri();
    let host = uri.host().filter(|_| uri.scheme_str() == Some("http"));
    let host = host.ok_or_else(|| Refusal(502, "commands can only use an HTTPS_PROXY that begins http://".into()))?;
    let address = (host.trim_matches(['[', ']']), uri.port_u16().unwrap_or(80));
    let mut server = BufReader::new(TcpStream::connect(address).await?);
    let credentials = upstream.basic_auth().and_then(|value| value.to_str().ok());
    let credentials = credentials.map(|value| format!("Proxy-Authorization: {value}\r\n")).unwrap_or_default();
    server.write_all(format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{credentials}\r\n").as_bytes()).await?;
    match read_head(&mut server).await?.split_whitespace().nth(1).unwrap_or_default() {
        "200" => Ok(server),
        status => Err(Refusal(502, format!("the daemon's own proxy answered {status}"))),
    }
}

async fn read_head(stream: &mut Stream) -> Result<String, Refusal> {
    let (mut head, mut stream) = (String::new(), stream.take(LONGEST_HEAD));
    while !head.ends_with("\r\n\r\n") {
        if stream.read_line(&mut head).await? == 0 {
            return Err(Refusal(400, "an HTTP head is cut short or too long".into()));
        }
    }
    Ok(head)
}

impl Request {
    fn parse(head: &str) -> Option<Self> {
        let mut lines = head.lines().take_while(|line| !line.is_empty());
        let [method, target, version] = lines.next()?.split(' ').collect::<Vec<_>>().try_into().ok()?;
        let url = match method {
            "CONNECT" => Url::parse(&format!("https://{target}")).ok()?,
            _ => Url::parse(target).ok().filter(|url| url.scheme() == "http")?,
        };
        let is_own = |name: &str| OWN_HEADERS.iter().any(|own| own.eq_ignore_ascii_case(name));
        let passed = lines.filter(|line| line.split_once(':').is_some_and(|(name, _)| !is_own(name)));
        let headers = passed.flat_map(|line| [line, "\r\n"]).collect();
        Some(Self { method: method.into(), url, version: version.into(), headers })
    }

    /// One request to a connection, since the next might be for another host.
    fn head(&self, path: &str) -> String {
        let Self { method, version, headers, .. } = self;
        format!("{method} {path} {version}\r\n{headers}Connection: close\r\n\r\n")
    }
}
