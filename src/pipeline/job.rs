//! Ends a job's run, or a sub-agent's errand, by carrying it out. It is no one's typing, so it is not paced and has no attachments.

use std::sync::Arc;

use super::gather::Gathered;
use super::stage::{Flow, Stage};
use crate::conversation::Conversations;
use crate::store::Result;

pub struct RunJob(pub Arc<Conversations>);

impl Stage for RunJob {
    type In = Gathered;
    type Out = Gathered;

    async fn run(&self, gathered: Gathered) -> Result<Flow<Gathered>> {
        if let Some(errand) = gathered.claim.head.message.inbound.errand() {
            return Box::pin(self.0.run_errand(errand, &gathered.claim, gathered.caller.clone())).await.map(Flow::End);
        }
        let Some(run) = gathered.claim.head.message.inbound.run() else { return Ok(Flow::Next(gathered)) };
        Box::pin(self.0.carry_out(run, &gathered.claim, gathered.caller.clone())).await.map(Flow::End)
    }
}
