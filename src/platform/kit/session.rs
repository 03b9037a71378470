//! Requests and their answers over the socket that `listen` holds, for platforms that have no other way to send.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};
use tokio::time::timeout;

use super::{Frame, Socket, SocketSender};
use crate::platform::Fault;

/// A send waits this long for a link that is being made.
const LINK_WITHIN: Duration = Duration::from_secs(10);

pub struct Session<A> {
    title: &'static str,
    sender: watch::Sender<Option<SocketSender>>,
    waiting: Mutex<HashMap<String, oneshot::Sender<A>>>,
}

/// Dropping it fails the requests that are open.
pub struct Attached<'a, A>(&'a Session<A>);

impl<A> Session<A> {
    pub fn new(title: &'static str) -> Self {
        Self { title, sender: watch::Sender::new(None), waiting: Mutex::default() }
    }

    /// For a socket that has signed in.
    pub fn attach(&self, socket: &Socket) -> Attached<'_, A> {
        self.sender.send_replace(Some(socket.sender()));
        Attached(self)
    }

    /// Sends a frame, and waits until `answer` is called with its `id`.
    pub async fn request(&self, id: &str, frame: impl Into<Frame>, patience: Duration) -> Result<A, Fault> {
        let mut link = self.sender.subscribe();
        let sender =
            timeout(LINK_WITHIN, link.wait_for(Option::is_some)).await.ok().and_then(|link| link.ok()?.clone());
        let sender = sender.ok_or_else(|| Fault::outage(self.title, "the bot is not connected"))?;
        let (answer, answered) = oneshot::channel();
        {
            let mut waiting = self.waiting.lock();
            waiting.retain(|_, answer| !answer.is_closed());
            waiting.insert(id.to_owned(), answer);
        }
        sender.send(frame);
        let answer = timeout(patience, answered).await.ok().and_then(Result::ok);
        answer.ok_or_else(|| Fault::outage(self.title, "a request was not answered"))
    }

    pub fn answer(&self, id: &str, answer: A) {
        if let Some(asker) = self.waiting.lock().remove(id) {
            let _ = asker.send(answer);
        }
    }
}

impl<A> Drop for Attached<'_, A> {
    fn drop(&mut self) {
        self.0.sender.send_replace(None);
        self.0.waiting.lock().clear();
    }
}
