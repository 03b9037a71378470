//! `/approve`, `/deny`, `/revoke` and `/plan`.

use super::Invocation;
use crate::conversation::Conversations;
use crate::message::text::one_line;
use crate::message::{Inbound, LaneId, words};
use crate::store::{APPROVED, Change, Decision, Ending, Result};

const RULES_SHOWN: u32 = 1000;

pub async fn approve(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    decide(conversations, asked, APPROVED).await
}

pub async fn deny(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    decide(conversations, asked, "denied").await
}

async fn decide(conversations: &Conversations, asked: &Invocation<'_>, outcome: &'static str) -> Result<Ending> {
    let given = asked.keyword();
    let is_always =
        |word: &&str| words::ALWAYS.in_every_language().iter().any(|label| label.eq_ignore_ascii_case(word));
    // Hermes's `/approve session` counts for this one call.
    let is_meant = |word: &&str| *word != "session";
    let (always, codes): (Vec<&str>, Vec<&str>) = given.split_whitespace().filter(is_meant).partition(is_always);
    let Inbound { chat, thread, .. } = &asked.message.inbound;
    let here = LaneId::at(&chat.platform, &chat.id, thread.as_ref());
    let mut open = conversations.store.open_questions().await?;
    open.retain(|question| {
        question.asked_in.as_ref() == Some(&here) && codes.first().is_none_or(|code| question.code == *code)
    });
    let stands = outcome == APPROVED && !always.is_empty();
    Ok(match open.as_slice() {
        [] => asked.reply(words::NOTHING_WAITS),
        [Decision { code, .. }] => {
            let reply = if stands {
                words::approved_for_good(code)
            } else if outcome == APPROVED {
                words::APPROVED
            } else {
                words::DENIED
            };
            asked.reply(reply).with(Change::Decide {
                code: code.clone(),
                outcome,
                by: Some(asked.caller.person.clone()),
                stands,
            })
        }
        several => asked.reply(words::several_wait(&listed(several))),
    })
}

/// Only this chat's, since a rule quotes a call that was made in it.
pub async fn revoke(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let mut standing = conversations.store.decisions(true, RULES_SHOWN).await?;
    standing.retain(|rule| rule.chat == asked.caller.audience || rule.asked_in.as_ref() == Some(asked.lane));
    Ok(match standing.iter().find(|rule| rule.code == asked.keyword()) {
        Some(rule) => asked.reply(words::REVOKED).with(Change::Revoke { code: rule.code.clone() }),
        None if standing.is_empty() => asked.reply(words::NO_APPROVAL_STANDS),
        None => asked.reply(words::how_to_revoke(&listed(&standing))),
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
    let is_planning = asked.keyword() != "off";
    let ending = match task {
        _ if !is_planning => asked.reply(words::PLAN_MODE_OFF),
        "" => asked.reply(words::PLAN_MODE_ON),
        task => asked.done().with(Change::Inject {
            lane: lane.clone(),
            inbound: asked.message.inbound.follow_up(format!("Plan this: {task}")),
        }),
    };
    Ok(ending.with(Change::SetPlanning { lane, is_planning }))
}
