//! A stand-in's end of one WebSocket, which can be written to from anywhere.

use axum::extract::ws::{CloseFrame, Message, WebSocket};
use tokio::sync::mpsc;

#[derive(Clone)]
pub struct Line(mpsc::UnboundedSender<Order>);

enum Order {
    Send(Message),
    Cut,
    Mute,
}

impl Line {
    /// `hear` is given each text or binary frame.
    pub async fn serve(mut socket: WebSocket, mut hear: impl FnMut(&Self, &[u8])) {
        let (orders, mut waiting) = mpsc::unbounded_channel();
        let line = Self(orders);
        loop {
            tokio::select! {
                Some(order) = waiting.recv() => match order {
                    Order::Send(message) => drop(socket.send(message).await),
                    Order::Cut => return,
                    Order::Mute => break,
                },
                frame = socket.recv() => match frame {
                    Some(Ok(frame @ (Message::Text(_) | Message::Binary(_)))) => hear(&line, &frame.into_data()),
                    Some(Ok(_)) => {}
                    None | Some(Err(_)) => return,
                },
            }
        }
        std::future::pending().await
    }

    pub fn send(&self, message: impl Into<Message>) {
        let _ = self.0.send(Order::Send(message.into()));
    }

    pub fn close(&self, code: u16) {
        self.send(Message::Close(Some(CloseFrame { code, reason: "".into() })));
    }

    /// Ends it without a goodbye.
    pub fn cut(&self) {
        let _ = self.0.send(Order::Cut);
    }

    /// Leaves it open and dead.
    pub fn mute(&self) {
        let _ = self.0.send(Order::Mute);
    }

    pub fn is(&self, other: &Self) -> bool {
        self.0.same_channel(&other.0)
    }
}
