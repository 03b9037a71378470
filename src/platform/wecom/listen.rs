//! One connection. WeCom takes no acknowledgements.

use std::convert::Infallible;

use reqwest::header::HeaderMap;
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::call::{checked, frame, id_of, new_id, read};
use super::{BOT_ID, KIND, SECRET, WeCom, decode};
use crate::message::{Inbox, Problem};
use crate::platform::kit::Socket;
use crate::platform::{Fault, LinkError};
use crate::task::persist;

/// A wrong secret, and a wrong id.
const WRONG_CREDENTIALS: [i64; 2] = [853000, 93019];

impl WeCom {
    /// With the frames that came before the answer.
    pub(super) async fn subscribe(&self) -> Result<(Socket, Vec<Value>), LinkError> {
        let mut socket = Socket::connect(KIND.title, &self.socket_url, HeaderMap::new()).await?;
        let (id, mut early) = (new_id("aibot_subscribe"), Vec::new());
        let credentials = json!({"bot_id": self.bot_id, "secret": self.secret.expose_secret()});
        socket.send(frame("aibot_subscribe", &id, Some(credentials)));
        let answer = loop {
            match read(socket.expect().await?) {
                answer if id_of(&answer) == id => break answer,
                other => early.push(other),
            }
        };
        match checked(&answer, &format!("check {BOT_ID} and {SECRET} against the bot's page in WeCom")) {
            Err(Fault::Refused(problem)) if WRONG_CREDENTIALS.iter().any(|code| answer["errcode"] == *code) => {
                Err(LinkError::Fatal(problem))
            }
            Err(fault) => Err(fault.into()),
            Ok(()) => Ok((socket, early)),
        }
    }

    pub(super) async fn stay_connected(&self, inbox: &dyn Inbox) -> Result<Infallible, LinkError> {
        let ((mut socket, mut frames), identity) = (self.subscribe().await?, self.identity());
        socket.beat(self.heartbeat, || frame("ping", &new_id("ping"), None));
        let _attached = self.calls.session.attach(&socket);
        inbox.connected(&identity).await;
        loop {
            let (mut events, mut is_evicted) = (Vec::new(), false);
            for frame in frames {
                if frame.get("errcode").is_some() {
                    self.calls.session.answer(id_of(&frame), frame.clone());
                } else if frame["body"]["event"]["eventtype"] == "disconnected_event" {
                    is_evicted = true;
                } else {
                    events.extend(decode::event(&frame, self.bot_name.as_deref()));
                }
            }
            // WeCom sends nothing again, so they are held until the store takes them.
            if !events.is_empty() {
                persist(|| inbox.accept(&identity.account, events.clone())).await;
            }
            if is_evicted {
                return Err(LinkError::Fatal(Problem::new(
                    "another login has taken this WeCom bot's only connection",
                    format!("stop the other program that uses this {BOT_ID}, and restart talaria"),
                )));
            }
            frames = socket.batch().await?.into_iter().map(read).collect();
        }
    }
}
