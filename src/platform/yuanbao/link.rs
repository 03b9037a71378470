//! Frames, and requests whose answers are checked.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use prost::Message;

use super::KIND;
use super::wire::{Envelope, Head, Outcome};
use crate::message::Problem;
use crate::platform::Fault;
use crate::platform::kit::web::quoted;
use crate::platform::kit::{Frame, Session};

pub const REQUEST: u32 = 0;
pub const RESPONSE: u32 = 1;
pub const PUSH: u32 = 2;
const PUSH_ACK: u32 = 3;

pub const CONNECTION: &str = "conn_access";
pub const PROXY: &str = "yuanbao_openclaw_proxy";

/// The token is invalid, has expired, or has been made to expire.
pub const STALE_TOKEN: [i32; 3] = [41103, 41104, 41108];
/// An internal error, overload, and two failures further in.
const PASSING: [i32; 4] = [50400, 50503, 90001, 90003];

pub struct Link {
    pub session: Session<Received>,
    pub frames: Framer,
}

/// Numbers what is sent.
#[derive(Clone, Default)]
pub struct Framer(Arc<AtomicU32>);

pub struct Received {
    pub head: Head,
    pub data: Vec<u8>,
}

impl Link {
    pub fn new() -> Self {
        Self { session: Session::new(KIND.title), frames: Framer::default() }
    }

    /// Returns the data of an answer that tells of success.
    pub async fn ask(&self, command: &str, body: &impl Message, patience: Duration) -> Result<Vec<u8>, Fault> {
        let (id, frame) = self.frames.request(PROXY, command, body);
        let answer = tokio::time::timeout(patience, self.session.request(&id, frame, patience)).await;
        let answer = answer.map_err(|_| Fault::outage(KIND.title, "a request was not answered"))??;
        match answer.outcome() {
            Outcome { code: 0, .. } => Ok(answer.data),
            failure => Err(fault(&failure, "check that the bot is still in that chat, and may speak there")),
        }
    }
}

impl Framer {
    /// With the id that its answer will bear.
    pub fn request(&self, module: &str, command: &str, body: &impl Message) -> (String, Frame) {
        let id = format!("{:032x}", fastrand::u128(..));
        let head = Head {
            cmd_type: REQUEST,
            cmd: command.into(),
            msg_id: id.clone(),
            module: module.into(),
            ..Head::default()
        };
        (id, self.frame(head, body.encode_to_vec()))
    }

    pub fn ack(&self, push: Head) -> Frame {
        self.frame(Head { cmd_type: PUSH_ACK, ..push }, Vec::new())
    }

    fn frame(&self, head: Head, data: Vec<u8>) -> Frame {
        let head = Head { seq_no: self.0.fetch_add(1, Ordering::Relaxed), ..head };
        Frame::binary(Envelope { head: Some(head), data }.encode_to_vec())
    }
}

impl Received {
    /// What has no head is taken for a push, so that it gets a fate.
    pub fn of(frame: Frame) -> Self {
        let bytes = frame.into_data();
        match Envelope::decode(bytes.as_ref()) {
            Ok(Envelope { head: Some(head), data }) => Self { head, data },
            _ => Self { head: Head { cmd_type: PUSH, ..Head::default() }, data: Vec::new() },
        }
    }

    /// Either the head or the data may tell of a failure.
    pub fn outcome(&self) -> Outcome {
        match Outcome::decode(self.data.as_slice()) {
            Ok(outcome) if outcome.code != 0 => outcome,
            Err(_) if self.head.status == 0 => Outcome { code: PASSING[0], message: "an unreadable answer".into() },
            outcome => Outcome { code: self.head.status, ..outcome.unwrap_or_default() },
        }
    }
}

pub fn fault(Outcome { code, message }: &Outcome, fix: &str) -> Fault {
    let said = format!("code {code}: {}", quoted(message));
    if PASSING.contains(code) || STALE_TOKEN.contains(code) {
        return Fault::outage(KIND.title, format!("it answers with {said}"));
    }
    Fault::Refused(Problem::new(format!("Yuanbao refuses with {said}"), fix))
}
