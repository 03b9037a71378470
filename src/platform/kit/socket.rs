//! A WebSocket that keeps its own heartbeat, and ends when the other side falls silent.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use reqwest::header::{CONNECTION, HeaderMap, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE};
use reqwest::{StatusCode, Upgraded};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use super::web::{PATIENCE, quoted};
use crate::config::net::{self, Protocol};
use crate::config::root_cause;
use crate::platform::{Fault, LinkError};

pub use tokio_tungstenite::tungstenite::Message as Frame;

const USUAL_BEAT: Duration = Duration::from_secs(30);
const SHORTEST_BEAT: Duration = Duration::from_millis(100);
const LONGEST_BEAT: Duration = Duration::from_secs(600);
/// With nothing heard after this many beats, the connection is dead.
const MISSED_BEATS: u32 = 2;
const LARGEST_FRAME: usize = 16 << 20;
/// When this many wait unread, the socket is not read either.
const WAITING_FRAMES: usize = 256;

pub struct Socket {
    title: &'static str,
    frames: mpsc::Receiver<Result<Frame, Closed>>,
    sender: SocketSender,
    /// Held back, so that the frames before it are not lost with it.
    end: Option<Closed>,
    _task: AbortOnDropHandle<()>,
}

/// The channel is unbounded because what is sent is paced, or answers a frame.
#[derive(Clone)]
pub struct SocketSender(mpsc::UnboundedSender<Order>);

enum Order {
    Send(Frame),
    Beat(Duration, Box<dyn FnMut() -> Frame + Send>),
}

#[derive(Clone, Debug)]
pub struct Closed {
    title: &'static str,
    /// From the other side's close frame, if it sent one.
    pub code: Option<u16>,
    pub reason: String,
}

/// Why there is no socket.
pub struct Rejection {
    pub fault: Fault,
    /// Of the answer, where there was one.
    pub answer: Option<(StatusCode, HeaderMap)>,
}

impl Socket {
    /// It goes the way of every other request, and so through the same proxy. Until `beat` is called, it pings.
    pub async fn connect(title: &'static str, address: &str, headers: HeaderMap) -> Result<Self, Rejection> {
        let outage = |what: String| Rejection { fault: Fault::outage(title, what), answer: None };
        let url = address.strip_prefix("ws").map_or_else(|| address.to_owned(), |rest| format!("http{rest}"));
        let url = Url::parse(&url).map_err(|error| outage(format!("its socket's address is wrong: {error}")))?;
        let client = net::client(&url, Protocol::Http1).map_err(|problem| outage(problem.cause))?;
        let request = client.get(url).headers(headers).header(CONNECTION, "Upgrade").header(UPGRADE, "websocket");
        let request = request.header(SEC_WEBSOCKET_VERSION, "13").header(SEC_WEBSOCKET_KEY, generate_key());
        let broken = |error: reqwest::Error| outage(root_cause(&error.without_url()));
        let response = timeout(PATIENCE, request.send()).await;
        let response = response.map_err(|_| outage("its socket does not open".into()))?.map_err(broken)?;
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            let answer = Some((response.status(), response.headers().clone()));
            return Err(Rejection { answer, ..outage(format!("its socket answers {}", response.status())) });
        }
        let config = WebSocketConfig::default().read_buffer_size(8 << 10).max_message_size(Some(LARGEST_FRAME));
        let stream = response.upgrade().await.map_err(broken)?;
        let stream = WebSocketStream::from_raw_socket(stream, Role::Client, Some(config)).await;
        let ((orders, waiting), (heard, frames)) = (mpsc::unbounded_channel(), mpsc::channel(WAITING_FRAMES));
        let task = tokio::spawn(async move {
            let (code, reason) = tend(stream, waiting, &heard).await;
            let _ = heard.send(Err(Closed { title, code, reason })).await;
        });
        Ok(Self { title, frames, sender: SocketSender(orders), end: None, _task: AbortOnDropHandle::new(task) })
    }

    /// From now on sends `frame` this often.
    pub fn beat(&self, every: Duration, frame: impl FnMut() -> Frame + Send + 'static) {
        let _ = self.sender.0.send(Order::Beat(every.clamp(SHORTEST_BEAT, LONGEST_BEAT), Box::new(frame)));
    }

    pub fn ping_every(&self, every: Duration) {
        self.beat(every, ping);
    }

    pub fn send(&self, frame: impl Into<Frame>) {
        self.sender.send(frame);
    }

    pub fn sender(&self) -> SocketSender {
        self.sender.clone()
    }

    /// The next text or binary frame.
    pub async fn next(&mut self) -> Result<Frame, Closed> {
        match self.end.take() {
            Some(closed) => Err(closed),
            None => self.frames.recv().await.unwrap_or_else(|| Err(self.closed("it is closed"))),
        }
    }

    /// The next frame of a handshake, which a live but idle server must not hold up for ever.
    pub async fn expect(&mut self) -> Result<Frame, Closed> {
        timeout(PATIENCE, self.next()).await.unwrap_or_else(|_| Err(self.closed("the handshake is not answered")))
    }

    /// At least one frame, and all that wait. Stored together, they share one wait for the disk.
    pub async fn batch(&mut self) -> Result<Vec<Frame>, Closed> {
        let mut batch = vec![self.next().await?];
        while batch.len() < WAITING_FRAMES
            && let Ok(frame) = self.frames.try_recv()
        {
            match frame {
                Ok(frame) => batch.push(frame),
                Err(closed) => self.end = Some(closed),
            }
        }
        Ok(batch)
    }

    fn closed(&self, reason: &str) -> Closed {
        Closed { title: self.title, code: None, reason: reason.into() }
    }
}

impl SocketSender {
    /// A frame for a closed socket is dropped. The reader learns of that.
    pub fn send(&self, frame: impl Into<Frame>) {
        let _ = self.0.send(Order::Send(frame.into()));
    }
}

fn ping() -> Frame {
    Frame::Ping(Default::default())
}

/// Returns the close code and the reason.
async fn tend(
    mut stream: WebSocketStream<Upgraded>,
    mut orders: mpsc::UnboundedReceiver<Order>,
    heard: &mpsc::Sender<Result<Frame, Closed>>,
) -> (Option<u16>, String) {
    let (mut every, mut beat): (_, Box<dyn FnMut() -> Frame + Send>) = (USUAL_BEAT, Box::new(ping));
    let (mut next_beat, mut missed) = (Instant::now() + every, 0);
    loop {
        let outgoing = tokio::select! {
            Some(order) = orders.recv() => match order {
                Order::Send(frame) => frame,
                Order::Beat(interval, frame) => {
                    (every, beat, next_beat) = (interval, frame, Instant::now() + interval);
                    continue;
                }
            },
            () = sleep_until(next_beat) => {
                if missed == MISSED_BEATS {
                    return (None, "it has fallen silent".into());
                }
                (next_beat, missed) = (Instant::now() + every, missed + 1);
                beat()
            }
            frame = stream.next() => {
                missed = 0;
                match frame {
                    Some(Ok(Frame::Close(Some(close)))) => return (Some(close.code.into()), quoted(&close.reason)),
                    None | Some(Ok(Frame::Close(None))) => return (None, "it was closed".into()),
                    Some(Err(error)) => return (None, root_cause(&error)),
                    Some(Ok(frame @ (Frame::Text(_) | Frame::Binary(_)))) => drop(heard.send(Ok(frame)).await),
                    Some(Ok(_)) => {}
                }
                continue;
            }
        };
        match timeout(PATIENCE, stream.send(outgoing)).await {
            Ok(Ok(())) => {}
            Ok(Err(error)) => return (None, root_cause(&error)),
            Err(_) => return (None, "it takes nothing more".into()),
        }
    }
}

impl From<Closed> for LinkError {
    fn from(Closed { title, code, reason }: Closed) -> Self {
        let code = code.map(|code| format!(" with code {code}")).unwrap_or_default();
        Fault::outage(title, format!("the connection has ended{code}: {reason}")).into()
    }
}

impl From<Rejection> for LinkError {
    fn from(rejection: Rejection) -> Self {
        rejection.fault.into()
    }
}
