//! The server's side of the gateway protocol that Discord and QQ share.

use std::sync::Arc;

use axum::extract::ws::{CloseFrame, Message, WebSocket};
use parking_lot::Mutex;
use tokio::sync::mpsc;

use crate::support::{Value, json};

pub enum Order {
    Send(Value),
    Close(u16),
    Cut,
    Mute,
}

/// The events with which a session begins, `READY` first, or a close code.
pub type Welcome = Result<Vec<(&'static str, Value)>, u16>;

#[derive(Clone, Default)]
pub struct Hub(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    sessions: usize,
    /// The latest session's events, while it can be resumed.
    log: Option<Vec<Value>>,
    intents: u64,
    link: Option<mpsc::UnboundedSender<Order>>,
}

impl Hub {
    /// How many have begun.
    pub fn sessions(&self) -> usize {
        self.0.lock().sessions
    }

    pub fn intents(&self) -> u64 {
        self.0.lock().intents
    }

    /// With no session, the event is lost.
    pub fn dispatch(&self, name: &str, data: Value) {
        self.0.lock().dispatch(name, data);
    }

    pub fn order(&self, order: Order) {
        self.0.lock().order(order);
    }

    /// The next resume is refused.
    pub fn expire(&self) {
        self.0.lock().log = None;
    }

    /// `welcome` judges the token and the intents of an identify or a resume.
    pub async fn serve(self, mut socket: WebSocket, welcome: impl Fn(&Value) -> Welcome) {
        let ((link, mut orders), mut is_muted) = (mpsc::unbounded_channel(), false);
        let _ = link.send(Order::Send(json!({"op": 10, "d": {"heartbeat_interval": 1000}})));
        loop {
            tokio::select! {
                Some(order) = orders.recv(), if !is_muted => match order {
                    Order::Send(frame) => drop(socket.send(Message::text(frame.to_string())).await),
                    Order::Close(code) => drop(socket.send(Message::Close(Some(CloseFrame { code, reason: "".into() }))).await),
                    Order::Cut => return,
                    Order::Mute => is_muted = true,
                },
                frame = socket.recv() => match frame {
                    Some(Ok(Message::Text(text))) => {
                        let _ = self.hear(serde_json::from_str(&text).unwrap(), &link, &welcome).map(|order| link.send(order));
                    }
                    Some(Ok(_)) => {}
                    _ => return,
                },
            }
        }
    }

    fn hear(
        &self,
        frame: Value,
        link: &mpsc::UnboundedSender<Order>,
        welcome: impl Fn(&Value) -> Welcome,
    ) -> Option<Order> {
        let (op, data) = (frame["op"].as_u64(), &frame["d"]);
        let mut events = match op.map(|op| (op, matches!(op, 2 | 6).then(|| welcome(data)))) {
            Some((1, _)) => return Some(Order::Send(json!({"op": 11}))),
            Some((_, Some(Ok(events)))) => events,
            Some((_, Some(Err(code)))) => return Some(Order::Close(code)),
            _ => return Some(Order::Close(4001)),
        };
        let mut state = self.0.lock();
        if op == Some(2) {
            (state.sessions, state.log, state.intents) = (state.sessions + 1, Some(vec![]), data["intents"].as_u64()?);
            events[0].1["session_id"] = format!("session-{}", state.sessions).into();
        } else {
            let log = state.log.as_ref().filter(|_| data["session_id"] == format!("session-{}", state.sessions));
            let Some(missed) = log.and_then(|log| log.get(data["seq"].as_u64()? as usize..)) else {
                return Some(Order::Send(json!({"op": 9, "d": false})));
            };
            for frame in missed.iter().filter(|frame| frame["t"] != "RESUMED") {
                let _ = link.send(Order::Send(frame.clone()));
            }
            events = vec![("RESUMED", json!({}))];
        }
        state.link = Some(link.clone());
        events.into_iter().for_each(|(name, data)| state.dispatch(name, data));
        None
    }
}

impl State {
    fn dispatch(&mut self, name: &str, data: Value) {
        let Some(log) = &mut self.log else { return };
        let id = format!("{name}:{}", data["id"].as_str().unwrap_or_default());
        let frame = json!({"op": 0, "s": log.len() + 1, "t": name, "id": id, "d": data});
        log.push(frame.clone());
        self.order(Order::Send(frame));
    }

    fn order(&self, order: Order) {
        let _ = self.link.as_ref().map(|link| link.send(order));
    }
}
