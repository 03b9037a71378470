//! What `rmcp` reads and writes: any of the transports, read no faster than a well-behaved server writes.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt};
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde_json::json;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::{Mutex, mpsc};
use tokio::time::{Instant, sleep_until};
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};

use super::Notification;
use super::session::Ending;
use crate::config::root_cause;
use crate::message::Problem;

pub const LARGEST_MESSAGE: usize = 8 << 20;
/// Beyond one for each that is sent to it.
const MESSAGES_PER_SECOND: usize = 1000;
/// A long line counts as several.
const BYTES_PER_MESSAGE: usize = 16 << 10;

pub enum Heard {
    Message(Box<ServerJsonRpcMessage>),
    /// Servers print banners and logs where they should not.
    Noise,
    Excess,
    End(Problem),
}

/// A transport, as an object, so that the client's loop is compiled once.
pub trait Link: Send {
    fn say(&mut self, message: ClientJsonRpcMessage) -> BoxFuture<'static, io::Result<()>>;

    /// With its size in bytes, if that is known. It is safe to cancel.
    fn hear(&mut self) -> BoxFuture<'_, (Heard, usize)>;

    fn hang_up(&mut self) -> BoxFuture<'_, ()>;
}

pub struct Pipes {
    input: Arc<Mutex<Pin<Box<dyn AsyncWrite + Send>>>>,
    output: FramedRead<Pin<Box<dyn AsyncRead + Send>>, AnyDelimiterCodec>,
}

impl Pipes {
    pub fn new(input: Pin<Box<dyn AsyncWrite + Send>>, output: Pin<Box<dyn AsyncRead + Send>>) -> Self {
        let lines = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), LARGEST_MESSAGE);
        Self { input: Arc::new(Mutex::new(input)), output: FramedRead::new(output, lines) }
    }
}

impl Link for Pipes {
    fn say(&mut self, message: ClientJsonRpcMessage) -> BoxFuture<'static, io::Result<()>> {
        let input = self.input.clone();
        Box::pin(async move {
            let mut line = serde_json::to_vec(&message)?;
            line.push(b'\n');
            input.lock().await.write_all(&line).await
        })
    }

    fn hear(&mut self) -> BoxFuture<'_, (Heard, usize)> {
        Box::pin(self.output.next().map(|line| match line {
            Some(Ok(line)) => (serde_json::from_slice(&line).map_or(Heard::Noise, Heard::Message), line.len()),
            Some(Err(_)) => (Heard::Excess, 0),
            None => (Heard::End(Problem::new("it closed its output", "try again, which restarts it")), 0),
        }))
    }

    fn hang_up(&mut self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}

pub struct Http<T>(pub T);

impl<T: Transport<RoleClient>> Link for Http<T> {
    fn say(&mut self, message: ClientJsonRpcMessage) -> BoxFuture<'static, io::Result<()>> {
        Box::pin(self.0.send(message).map(|sent| sent.map_err(|error| io::Error::other(root_cause(&error)))))
    }

    fn hear(&mut self) -> BoxFuture<'_, (Heard, usize)> {
        let closed = || Heard::End(Problem::new("the connection was closed", "try again"));
        Box::pin(self.0.receive().map(move |message| (message.map(Box::new).map_or_else(closed, Heard::Message), 0)))
    }

    fn hang_up(&mut self) -> BoxFuture<'_, ()> {
        Box::pin(self.0.close().map(drop))
    }
}

pub struct Wire {
    link: Box<dyn Link>,
    listener: Option<mpsc::Sender<Notification>>,
    ending: Ending,
    allowance: usize,
    refill_at: Instant,
}

impl Wire {
    pub fn new(link: Box<dyn Link>, listener: Option<mpsc::Sender<Notification>>, ending: Ending) -> Self {
        Self { link, listener, ending, allowance: 0, refill_at: Instant::now() }
    }
}

impl Transport<RoleClient> for Wire {
    type Error = io::Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        // An answer to the server's own request earns it nothing, or pings could flood.
        self.allowance += usize::from(matches!(message, JsonRpcMessage::Request(_)));
        self.link.say(message)
    }

    /// Notifications are taken out here, since `rmcp` would hand each to a task of its own and lose their order.
    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            if self.allowance == 0 {
                sleep_until(self.refill_at).await;
                (self.allowance, self.refill_at) = (MESSAGES_PER_SECOND, Instant::now() + Duration::from_secs(1));
            }
            let room = match &self.listener {
                Some(listener) => listener.reserve().await.ok(),
                None => None,
            };
            let (heard, bytes) = self.link.hear().await;
            self.allowance = self.allowance.saturating_sub(1 + bytes / BYTES_PER_MESSAGE);
            match heard {
                Heard::Message(message) => match (*message, room) {
                    (JsonRpcMessage::Notification(told), Some(room)) => {
                        let mut told = json!(told.notification);
                        let method = told["method"].as_str().unwrap_or_default().to_owned();
                        room.send(Notification { method, params: told["params"].take() });
                    }
                    (JsonRpcMessage::Notification(_), None) => {}
                    (message, _) => return Some(message),
                },
                Heard::Noise => {}
                Heard::Excess => {
                    let cause = format!("it wrote a line of more than {} MiB", LARGEST_MESSAGE >> 20);
                    self.ending.end(Problem::new(cause, "ask it for less"));
                    return None;
                }
                Heard::End(problem) => {
                    let ending = self.ending.clone();
                    tokio::spawn(async move { ending.end_shortly(problem).await });
                    return None;
                }
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.link.hang_up().await;
        Ok(())
    }
}
