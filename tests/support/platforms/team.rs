//! What the Slack and Mattermost stand-ins share: a socket that keeps nothing while it is down, and a clock.

use std::sync::atomic::{AtomicI64, Ordering};

use axum::extract::ws::{Message, WebSocket};
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::Who;
use crate::support::Value;

pub const PEOPLE: [Who; 3] = [Who::Olga, Who::Ana, Who::Stranger];

enum Order {
    Send(Value),
    Cut,
    Mute,
}

/// The bot's latest socket.
#[derive(Default)]
pub struct Line(Mutex<Option<mpsc::UnboundedSender<Order>>>);

impl Line {
    /// `sending` has the last word on each frame that is pushed, and `heard` may answer each of the bot's.
    pub async fn serve(
        &self,
        mut socket: WebSocket,
        hello: Value,
        mut sending: impl FnMut(Value) -> Value,
        heard: impl Fn(Value) -> Option<Value>,
    ) {
        let (orders, mut waiting) = mpsc::unbounded_channel();
        let _ = orders.send(Order::Send(hello));
        *self.0.lock() = Some(orders);
        loop {
            let frame = tokio::select! {
                order = waiting.recv() => match order {
                    Some(Order::Send(frame)) => Some(sending(frame)),
                    Some(Order::Mute) => std::future::pending().await,
                    Some(Order::Cut) | None => return,
                },
                frame = socket.recv() => match frame {
                    Some(Ok(Message::Text(text))) => heard(serde_json::from_str(&text).unwrap()),
                    Some(Ok(_)) => None,
                    Some(Err(_)) | None => return,
                },
            };
            if let Some(frame) = frame {
                let _ = socket.send(frame.to_string().into()).await;
            }
        }
    }

    pub fn push(&self, frame: Value) {
        self.order(Order::Send(frame));
    }

    pub fn cut(&self) {
        self.order(Order::Cut);
    }

    pub fn mute(&self) {
        self.order(Order::Mute);
    }

    fn order(&self, order: Order) {
        let _ = self.0.lock().as_ref().map(|orders| orders.send(order));
    }
}

/// Milliseconds since 1970, never the same twice.
#[derive(Default)]
pub struct Clock(AtomicI64);

impl Clock {
    pub fn now(&self) -> i64 {
        self.0.fetch_max(jiff::Timestamp::now().as_millisecond(), Ordering::Relaxed);
        self.0.fetch_add(1, Ordering::Relaxed)
    }

    pub fn an_hour_ago(&self) -> i64 {
        self.now() - 3_600_000
    }
}

/// What the two can do beyond what every platform can.
pub trait TeamServer: super::Server {
    /// Ana mentioned the bot in the group an hour ago. Returns that message's id.
    fn wrote_long_ago(&self, text: &str) -> String;

    /// The next request for a channel's history is refused as too fast.
    fn throttle_history(&self);

    /// How many requests the bot has made.
    fn requests(&self) -> usize;

    /// Olga adds the bot to the group.
    fn add_bot(&self);

    /// A message event with none of its fields.
    fn push_nonsense(&self);
}
