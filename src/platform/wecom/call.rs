//! Frames, and requests whose answers are checked.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::KIND;
use crate::message::Problem;
use crate::platform::Fault;
use crate::platform::kit::web::{PATIENCE, quoted};
use crate::platform::kit::{Frame, Loose, Session};

const BUSY: i64 = -1;
/// Too many calls in all, and too many sends in one chat.
const TOO_FAST: [i64; 2] = [45009, 846607];
/// The request is unknown, as after a restart, and the stream has expired.
const TOO_LATE: [i64; 2] = [846605, 846608];
const WRITE_AGAIN: &str = "write to the bot again";
/// WeCom does not say how long to wait.
const PAUSE: Duration = Duration::from_secs(10);

pub struct Calls {
    pub session: Session<Value>,
    /// All replies to one message bear its id, so their answers can be told apart only one at a time.
    turns: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
}

impl Calls {
    pub fn new() -> Self {
        Self { session: Session::new(KIND.title), turns: Mutex::default() }
    }

    /// Returns the answer's body.
    pub async fn call(&self, command: &str, body: Value) -> Result<Value, Fault> {
        self.send(command, &new_id(command), body).await
    }

    pub async fn reply(&self, command: &str, request: &str, body: Value) -> Result<Value, Fault> {
        let turn = {
            let mut turns = self.turns.lock();
            turns.retain(|_, turn| turn.strong_count() > 0);
            let turn = turns.get(request).and_then(Weak::upgrade).unwrap_or_default();
            turns.insert(request.into(), Arc::downgrade(&turn));
            turn
        };
        let _held = turn.lock().await;
        self.send(command, request, body).await
    }

    async fn send(&self, command: &str, id: &str, body: Value) -> Result<Value, Fault> {
        let answer = self.session.request(id, frame(command, id, Some(body)), PATIENCE).await?;
        checked(&answer, "check that the bot is still in that chat, and visible to that person")?;
        Ok(answer["body"].clone())
    }
}

pub fn new_id(command: &str) -> String {
    format!("{command}_{:016x}", fastrand::u64(..))
}

pub fn frame(command: &str, id: &str, body: Option<Value>) -> Frame {
    let mut frame = json!({"cmd": command, "headers": {"req_id": id}});
    if let Some(body) = body {
        frame["body"] = body;
    }
    Frame::text(frame.to_string())
}

/// Null for what is not JSON.
pub fn read(frame: Frame) -> Value {
    serde_json::from_slice(&frame.into_data()).unwrap_or_default()
}

pub fn id_of(frame: &Value) -> &str {
    frame["headers"]["req_id"].text()
}

pub fn too_late() -> Fault {
    Fault::Refused(Problem::new("WeCom takes no more replies to that message", WRITE_AGAIN))
}

pub fn is_too_late(refusal: &Problem) -> bool {
    refusal.fix == WRITE_AGAIN
}

pub fn checked(answer: &Value, fix: &str) -> Result<(), Fault> {
    let said = || format!("code {}: {}", answer["errcode"], quoted(answer["errmsg"].text()));
    match answer["errcode"].as_i64() {
        Some(0) => Ok(()),
        None | Some(BUSY) => Err(Fault::outage(KIND.title, format!("it answers with {}", said()))),
        Some(code) if TOO_FAST.contains(&code) => Err(Fault::Throttled(PAUSE)),
        Some(code) if TOO_LATE.contains(&code) => Err(too_late()),
        Some(_) => Err(Fault::Refused(Problem::new(format!("WeCom refuses with {}", said()), fix))),
    }
}
