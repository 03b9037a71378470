//! Finds a message's lane, and follows a chat that has moved.

use super::access::Admitted;
use super::stage::{Flow, Stage};
use crate::message::{Body, Caller, Chat, Fate, LaneId, Received, Verdict, words};
use crate::store::{Change, Ending, Result};

pub struct Route;

pub struct Routed {
    pub message: Received,
    pub caller: Caller,
    pub lane: LaneId,
    pub may_speak: bool,
    /// They commit as it joins the queue.
    pub changes: Vec<Change>,
}

impl Stage for Route {
    type In = Admitted;
    type Out = Routed;

    async fn run(&self, Admitted { message, caller, first_id, may_speak }: Admitted) -> Result<Flow<Routed>> {
        let chat = &message.inbound.chat;
        if let Body::ChatMoved { from, to } = &message.inbound.body {
            let verdict = Verdict::new(
                Fate::Observed,
                "route",
                format!("the group {from} became {to}, and keeps its access and history"),
            );
            return Ok(Flow::End(
                Ending::from(verdict)
                    .with(Change::MoveChat { from: Chat { id: from.clone(), ..chat.clone() }, to: to.clone() }),
            ));
        }
        if let Body::Misrouted { is_for_us, problem } = &message.inbound.body {
            let ending = Ending::from(Verdict::failed("route", problem.clone()));
            return Ok(Flow::End(if *is_for_us {
                ending.replying(&message, words::PERSONA_UNAVAILABLE.say(caller.language))
            } else {
                ending
            }));
        }
        if let Body::Encrypted(problem) = &message.inbound.body {
            let outgoing = message.reply(words::ENCRYPTED.say(caller.language));
            let once = Change::SayOnce { subject: format!("encrypted:{}:{}", chat.platform, chat.id), outgoing };
            return Ok(Flow::End(Ending::from(Verdict::failed("decode", problem.clone())).with(once)));
        }
        if matches!(message.inbound.body, Body::Joined) {
            return Ok(Verdict::new(Fate::Observed, "route", "the bot was added to the group").into());
        }
        if let Some(run) = message.inbound.run() {
            if !may_speak {
                let verdict = Verdict::new(
                    Fate::Refused,
                    "route",
                    "the job's creator may no longer speak to the bot in that group",
                );
                return Ok(verdict.fix("add them to that group's allow_from, or remove the job").into());
            }
            let (lane, caller) = (run.job.lane(), Caller { audience: run.audience.clone(), ..caller });
            return Ok(Flow::Next(Routed { message, caller, lane, may_speak, changes: Vec::new() }));
        }
        let lane = LaneId::at(&chat.platform, &first_id, message.inbound.thread.as_ref());
        Ok(Flow::Next(Routed { message, caller, lane, may_speak, changes: Vec::new() }))
    }
}
