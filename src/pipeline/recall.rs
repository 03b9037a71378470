//! Edits and recalls, which change what the model sees and are never answered.
//!
//! What still waits is amended on arrival. The log is amended in the lane, so that no turn has it change under it.

use super::mention::overheard_text;
use super::route::Routed;
use super::stage::{Flow, Stage};
use crate::conversation::{Work, command};
use crate::message::{Body, Fate, Inbound, LaneId, Received, Verdict};
use crate::store::{Amendment, Change, Edit, Ending, Result, Store};

pub struct AmendWaiting(pub Store);

pub struct AmendLogs(pub Store);

impl Stage for AmendWaiting {
    type In = Routed;
    type Out = Routed;

    async fn run(&self, mut routed: Routed) -> Result<Flow<Routed>> {
        let Some(key) = routed.message.amends() else { return Ok(Flow::Next(routed)) };
        Ok(match amendment(&self.0, &routed.message, key).await? {
            Ok((amendment, lane)) => {
                let lane = lane.unwrap_or(routed.lane);
                routed.changes.push(Change::AmendWaiting { lane: lane.clone(), amendment });
                Flow::Next(Routed { lane, ..routed })
            }
            Err(verdict) => verdict.into(),
        })
    }
}

impl Stage for AmendLogs {
    type In = Work;
    type Out = Work;

    async fn run(&self, work: Work) -> Result<Flow<Work>> {
        let (message, lane, audience) = (&work.claim.head.message, &work.claim.lease.lane, &work.claim.audience);
        let Some(key) = message.amends() else { return Ok(Flow::Next(work)) };
        let amendment = match amendment(&self.0, message, key).await? {
            Ok((amendment, _)) => amendment,
            Err(verdict) => return Ok(verdict.into()),
        };
        let reason = match amendment.edit {
            Some(_) => "it is an edit, which updates the context and is not answered",
            None => "it recalls a message, whose text is erased",
        };
        // An album is overheard only once its lane has reached it.
        let changes = vec![
            Change::AmendWaiting { lane: lane.clone(), amendment: amendment.clone() },
            Change::AmendLogs { audience: audience.clone(), amendment },
        ];
        Ok(Flow::End(Ending { verdict: Verdict::new(Fate::Observed, "recall", reason), changes }))
    }
}

/// With the lane that the original was queued in.
async fn amendment(
    store: &Store,
    message: &Received,
    key: &str,
) -> Result<Result<(Amendment, Option<LaneId>), Verdict>> {
    let Some(original) = store.original(message.id, key).await? else {
        let verdict = Verdict::new(Fate::Ignored, "recall", "it changes a message that the bot does not have");
        return Ok(Err(verdict.fix("send it as a new message")));
    };
    let edit = match &message.inbound.body {
        Body::Edit { .. } if original.sender != message.inbound.sender.id => {
            return Ok(Err(Verdict::new(Fate::Refused, "recall", "only a message's own sender can edit it")));
        }
        Body::Edit { content, .. } => {
            let inbound = Inbound { body: Body::Message(content.clone()), ..message.inbound.clone() };
            let said = command::request_in(&Received { id: original.id, inbound }).to_owned();
            Some(Edit { queued: content.text.clone(), said, overheard: overheard_text(content) })
        }
        // A group's admins may delete anyone's message, and the platform has already judged who may.
        _ => None,
    };
    Ok(Ok((Amendment { message: original.id, edit }, original.lane)))
}
