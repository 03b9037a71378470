//! Tells a chat's feed what became of each message that was posted there.

use std::sync::Arc;

use super::{Web, chat, event_key};
use crate::message::{ChatId, FeedEvent, Tokens};
use crate::platform::terminal;
use crate::store::Awaited;
use crate::task::persist;

impl Web {
    /// Adds the message's `done` once it has its fate and `is_sent` says that the chat's outbox has been drained.
    /// It is for after the message has been handed in, but what its turn shows is kept from this call on.
    pub fn until_done<F: Future<Output = bool>>(
        self: &Arc<Self>,
        to: ChatId,
        key: String,
        is_sent: F,
    ) -> impl Future<Output = ()> + use<F> {
        let (web, live) = (self.clone(), self.hold(&to));
        async move {
            let (store, chat, mut turns) = (&web.store, chat(&to), Vec::new());
            let done = loop {
                let mut fates = store.watch_fates();
                match persist(|| store.awaited(&chat, event_key(&to, &key))).await {
                    Awaited::Missing => break None,
                    Awaited::Behind(turn) => {
                        turns.push(turn);
                        let settled = async { while fates.recv().await.is_ok_and(|settled| settled != turn) {} };
                        if web.closed.run_until_cancelled(settled).await.is_none() {
                            return;
                        }
                    }
                    Awaited::Settled { id, was_queued, sender, fate, stage, reason, fix } => {
                        if !is_sent.await {
                            return;
                        }
                        let mut usage = Tokens::default();
                        live.send_modify(|moment| {
                            moment.draft.take_if(|draft| draft.turn == id || turns.contains(&draft.turn));
                            if was_queued {
                                usage = std::mem::take(&mut moment.used);
                            }
                        });
                        let [reason, fix] =
                            [reason, fix].map(|text| (sender.as_str() == terminal::SENDER).then_some(text));
                        break Some(FeedEvent::Done {
                            message: key.clone(),
                            fate,
                            stage,
                            reason,
                            fix,
                            trace: id.0,
                            usage,
                        });
                    }
                }
            };
            persist(|| store.close_web_message(&to, &key, done.clone())).await;
        }
    }
}
