//! Hands what has come through to a command or to the agent.

use std::sync::Arc;

use tower::service_fn;

use super::media::Prepared;
use super::stage::Stages;
use crate::conversation::Conversations;
use crate::conversation::command::{self, Invocation};
use crate::store::{Ending, Result};

pub fn to(conversations: Arc<Conversations>) -> Stages<Prepared, Ending> {
    Stages::new(service_fn(move |prepared| dispatch(conversations.clone(), prepared)))
}

async fn dispatch(conversations: Arc<Conversations>, Prepared { claim, caller, inputs }: Prepared) -> Result<Ending> {
    let message = &claim.head.message;
    match command::of(message) {
        Some(command) => {
            command
                .run(
                    &conversations,
                    Invocation { message, caller: &caller, lane: &claim.lease.lane, claim: Some(&claim) },
                )
                .await
        }
        None => conversations.answer(claim, caller, inputs).await,
    }
}
