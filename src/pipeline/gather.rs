//! Makes one turn of what one person has queued. It waits only where more is evidently coming.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::stage::{Flow, Stage};
use crate::conversation::{Owners, Work, command, followers};
use crate::message::{Caller, ChatKind, Received};
use crate::store::{Claim, Result, Store};

const NEXT_PIECE_WITHIN: Duration = Duration::from_secs(2);

pub struct Gather {
    pub store: Store,
    pub owners: Arc<Owners>,
    pub policies: Arc<super::Policies>,
}

pub struct Gathered {
    pub claim: Claim,
    pub caller: Caller,
    /// Empty for a command, and for a turn that is being resumed.
    pub messages: Vec<Received>,
}

impl Stage for Gather {
    type In = Work;
    type Out = Gathered;

    async fn run(&self, Work { claim, mut wakeups }: Work) -> Result<Flow<Gathered>> {
        let head = &claim.head.message;
        // The role is looked up now, since it may have changed while the message waited.
        let chat = &head.inbound.chat;
        let first_id = if chat.kind == ChatKind::Group { self.store.first_id(chat).await? } else { chat.id.clone() };
        let caller = Caller {
            audience: claim.audience.clone(),
            overrides: super::overrides(&self.policies, chat, &claim.audience),
            ..self.owners.caller(&head.inbound, &first_id)
        };
        let (mut messages, mut deadline) = (Vec::new(), Instant::now());
        while claim.head.turn.is_none() && head.content().is_some() && command::of(head).is_none() {
            let before = messages.len();
            let is_still_alone = before == 0 && claim.is_alone && !wakeups.has_changed().unwrap_or(true);
            let queue = if is_still_alone { Vec::new() } else { self.store.queue(&claim.lease.lane).await? };
            messages = std::iter::once(head.clone()).chain(followers(head, queue)).collect();
            if messages.len() > before {
                deadline = Instant::now() + NEXT_PIECE_WITHIN;
            }
            let is_unfinished = messages.last().and_then(Received::content).is_some_and(|content| content.more_coming);
            if !is_unfinished || !matches!(timeout_at(deadline, wakeups.changed()).await, Ok(Ok(()))) {
                break;
            }
        }
        Ok(Flow::Next(Gathered { claim, caller, messages }))
    }
}
