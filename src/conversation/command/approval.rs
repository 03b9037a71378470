//! `/approve`, `/deny`, `/revoke` and `/plan`.

use super::Invocation;
use crate::conversation::Conversations;
use crate::message::text::one_line;
use crate::message::{Inbound, LaneId};
use crate::store::{APPROVED, Change, Decision, Ending, Result};

const RULES_SHOWN: u32 = 1000;

pub async fn approve(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    decide(conversations, asked, APPROVED).await
}

pub async fn deny(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    decide(conversations, asked, "denied").await
}

async fn decide(conversations: &Conversations, asked: &Invocation<'_>, outcome: &'static str) -> Result<Ending> {
    let words = asked.argument().to_lowercase();
    let (always, codes): (Vec<&str>, Vec<&str>) = words.split_whitespace().partition(|word| *word == "always");
    let Inbound { chat, thread, .. } = &asked.message.inbound;
    let here = LaneId::at(&chat.platform, &chat.id, thread.as_ref());
    let mut open = conversations.store.open_questions().await?;
    open.retain(|question| {
        question.asked_in.as_ref() == Some(&here) && codes.first().is_none_or(|code| question.code == *code)
    });
    let stands = outcome == APPROVED && !always.is_empty();
    Ok(match open.as_slice() {
        [] => asked.reply("Nothing like that is waiting here. It may have been answered, been stopped or expired."),
        [Decision { code, .. }] => {
            let reply = if stands {
                format!("Approved, now and from now on. /revoke {code} undoes that.")
            } else if outcome == APPROVED {
                "Approved.".into()
            } else {
                "Denied.".into()
            };
            asked.reply(reply).with(Change::Decide {
                code: code.clone(),
                outcome,
                by: Some(asked.caller.person.clone()),
                stands,
            })
        }
        several => asked.reply(format!("Several are waiting, so add a code:{}", listed(several))),
    })
}

/// Only this chat's, since a rule quotes a call that was made in it.
pub async fn revoke(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let mut standing = conversations.store.decisions(true, RULES_SHOWN).await?;
    standing.retain(|rule| rule.chat == asked.caller.audience || rule.asked_in.as_ref() == Some(asked.lane));
    Ok(match standing.iter().find(|rule| rule.code.eq_ignore_ascii_case(asked.argument())) {
        Some(rule) => {
            asked.reply("Revoked. I will ask again next time.").with(Change::Revoke { code: rule.code.clone() })
        }
        None if standing.is_empty() => asked.reply("No approval stands in this chat."),
        None => asked.reply(format!("Send /revoke with the code of one of these:{}", listed(&standing))),
    })
}

fn listed(decisions: &[Decision]) -> String {
    decisions
        .iter()
        .map(|decision| format!("\n{} {} {}", decision.code, decision.tool, one_line(&decision.arguments, 100)))
        .collect()
}

pub async fn plan(_: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let (lane, task) = (asked.lane.clone(), asked.argument());
    let is_planning = !task.eq_ignore_ascii_case("off");
    let ending = match task {
        _ if !is_planning => asked.reply("Plan mode is off."),
        "" => asked.reply("Plan mode is on: I will only read until an owner approves my plan. /plan off ends it."),
        task => asked.done().with(Change::Inject {
            lane: lane.clone(),
            inbound: asked.message.inbound.follow_up(format!("Plan this: {task}")),
        }),
    };
    Ok(ending.with(Change::SetPlanning { lane, is_planning }))
}
