//! `/usage`, `/context` and `/compress`.

use jiff::ToSpan;

use super::Invocation;
use crate::agent::Compacted;
use crate::conversation::{Conversations, turns, wording};
use crate::message::text::short_count;
use crate::message::{ChatKind, Role, Unwatched, Verdict, Words, words};
use crate::store::{Ending, Grouping, Result, StoreError, UsageFilter, UsageRow};

const DAYS_SHOWN: i64 = 7;
const ROWS_SHOWN: usize = 10;

/// An owner in private sees the whole profile, a member their own, and a group only what was spent in it.
pub async fn usage(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let (caller, ledger) = (asked.caller, &conversations.models.ledger);
    let since = ledger.today().saturating_sub((DAYS_SHOWN - 1).days()).to_string();
    let (whose, filter) = match (caller.setting, caller.role) {
        (ChatKind::Group, _) => {
            (words::THIS_CHATS_USAGE, UsageFilter { since, chat: Some(caller.audience.clone()), person: None })
        }
        (ChatKind::Private, Role::Member) => {
            (words::YOUR_USAGE, UsageFilter { since, person: Some(caller.person.clone()), chat: None })
        }
        (ChatKind::Private, Role::Owner) => (words::EVERYONES_USAGE, UsageFilter { since, person: None, chat: None }),
    };
    let mut text = words::usage_of(whose, DAYS_SHOWN);
    for (by, heading) in
        [(Grouping::Day, words::BY_DAY), (Grouping::Model, words::BY_MODEL), (Grouping::Person, words::BY_PERSON)]
    {
        let rows = conversations.store.usage(by, filter.clone()).await?;
        if rows.is_empty() {
            text += words::NO_USAGE;
            break;
        }
        if by != Grouping::Person || filter.person.is_none() {
            text += heading + rows.iter().take(ROWS_SHOWN).map(line).collect::<Words>();
        }
    }
    let mut budgets = ledger.standing_of(caller).await?;
    budgets.retain(|(line, _)| filter.chat.as_ref().is_none_or(|chat| line.allowance.scope == chat.as_str()));
    if !budgets.is_empty() {
        text += words::BUDGETS;
        for (line, standing) in budgets.iter().rev() {
            text += words::budget_line(line.title(), standing.spent, line.allowance.limit);
        }
    }
    Ok(asked.reply(text))
}

fn line(row: &UsageRow) -> Words {
    let (input, output) = (short_count(row.input_tokens.unsigned_abs()), short_count(row.output_tokens.unsigned_abs()));
    words::usage_line(&row.name, row.cost_in_words(), &input, row.cache_hit_percent(), &output)
}

pub async fn context(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let fill = conversations.agent.fill(asked.lane, asked.caller).await?;
    let parts = [
        (words::PERSONA_AND_NOTES, fill.system),
        (words::TOOLS, fill.tools),
        (words::SUMMARY, fill.summary),
        (words::PEOPLES_MESSAGES, fill.people),
        (words::MY_REPLIES, fill.replies),
        (words::TOOL_RESULTS, fill.results),
    ];
    let used: u64 = parts.iter().map(|(_, tokens)| u64::from(*tokens)).sum();
    let (room, percent) = (short_count(fill.room.into()), used * 100 / u64::from(fill.room.max(1)));
    let lines = parts
        .iter()
        .filter(|(_, tokens)| *tokens > 0)
        .map(|(part, tokens)| words::context_line(part.clone(), &short_count((*tokens).into())));
    Ok(asked.reply(words::context_in_use(&short_count(used), &room, percent, lines.collect())))
}

pub async fn compress(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let claim = asked.claim.ok_or(StoreError::LeaseLost)?;
    let _slot = conversations.turn_slots.acquire().await;
    Ok(
        match conversations
            .agent
            .compress(turns::submission(claim, asked.caller.clone(), Vec::new(), &Unwatched))
            .await?
        {
            Ok((Compacted { before, after }, _)) if after == before => asked.reply(words::ALREADY_SHORT),
            Ok((Compacted { before, after }, changes)) => {
                let reply = words::compressed(&short_count(before.into()), &short_count(after.into()));
                changes.into_iter().fold(asked.reply(reply), Ending::with)
            }
            Err(error) => {
                let reply = words::not_compressed(wording::sentence(&error.failure));
                asked.end(Verdict::failed("command", error.problem), reply)
            }
        },
    )
}
