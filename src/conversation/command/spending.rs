//! `/usage`, `/context` and `/compress`.

use jiff::ToSpan;

use super::Invocation;
use crate::agent::Compacted;
use crate::conversation::{Conversations, turns, wording};
use crate::message::text::short_count;
use crate::message::{ChatKind, Role, Unwatched, Verdict};
use crate::store::{Ending, Grouping, Result, StoreError, UsageFilter, UsageRow};

const DAYS_SHOWN: i64 = 7;
const ROWS_SHOWN: usize = 10;

/// An owner in private sees the whole profile, a member their own, and a group only what was spent in it.
pub async fn usage(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let (caller, ledger) = (asked.caller, &conversations.models.ledger);
    let since = ledger.today().saturating_sub((DAYS_SHOWN - 1).days()).to_string();
    let (whose, filter) = match (caller.setting, caller.role) {
        (ChatKind::Group, _) => {
            ("This chat's", UsageFilter { since, chat: Some(caller.audience.clone()), person: None })
        }
        (ChatKind::Private, Role::Member) => {
            ("Your", UsageFilter { since, person: Some(caller.person.clone()), chat: None })
        }
        (ChatKind::Private, Role::Owner) => ("Everyone's", UsageFilter { since, person: None, chat: None }),
    };
    let mut text = format!("{whose} usage in the last {DAYS_SHOWN} days");
    for by in [Grouping::Day, Grouping::Model, Grouping::Person] {
        let rows = conversations.store.usage(by, filter.clone()).await?;
        if rows.is_empty() {
            text.push_str(": none.");
            break;
        }
        if by != Grouping::Person || filter.person.is_none() {
            text.push_str(&format!("\n\nBy {}:", by.name()));
            text.extend(rows.iter().take(ROWS_SHOWN).map(line));
        }
    }
    let mut budgets = ledger.standing_of(caller).await?;
    budgets.retain(|(line, _)| filter.chat.as_ref().is_none_or(|chat| line.allowance.scope == chat.as_str()));
    if !budgets.is_empty() {
        text.push_str("\n\nBudgets:");
        text.extend(
            budgets
                .iter()
                .rev()
                .map(|(line, standing)| format!("\n{}: {} of {}", line.title, standing.spent, line.allowance.limit)),
        );
    }
    Ok(asked.reply(text))
}

fn line(row: &UsageRow) -> String {
    let (input, output) = (short_count(row.input_tokens.unsigned_abs()), short_count(row.output_tokens.unsigned_abs()));
    format!(
        "\n{}: {}, {input} tokens in ({}% cached), {output} out",
        row.name,
        row.cost_in_words(),
        row.cache_hit_percent()
    )
}

pub async fn context(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let fill = conversations.agent.fill(asked.lane, asked.caller).await?;
    let parts = [
        ("Persona and notes", fill.system),
        ("Tools", fill.tools),
        ("Summary of earlier talk", fill.summary),
        ("People's messages", fill.people),
        ("My replies", fill.replies),
        ("Tool results", fill.results),
    ];
    let used: u64 = parts.iter().map(|(_, tokens)| u64::from(*tokens)).sum();
    let (room, percent) = (short_count(fill.room.into()), used * 100 / u64::from(fill.room.max(1)));
    let lines = parts
        .iter()
        .filter(|(_, tokens)| *tokens > 0)
        .map(|(part, tokens)| format!("\n{part}: {}", short_count((*tokens).into())));
    Ok(asked.reply(format!(
        "About {} of {room} tokens are in use ({percent}%).{}",
        short_count(used),
        lines.collect::<String>()
    )))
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
            Ok((Compacted { before, after }, _)) if after == before => {
                asked.reply("This conversation is already as short as I can make it.")
            }
            Ok((Compacted { before, after }, changes)) => {
                let reply = format!(
                    "Compressed the conversation from about {} tokens to {}.",
                    short_count(before.into()),
                    short_count(after.into())
                );
                changes.into_iter().fold(asked.reply(reply), Ending::with)
            }
            Err(error) => {
                let reply = format!("Nothing has changed. {}", wording::sentence(&error.failure));
                Ending::from(Verdict::failed("command", error.problem)).replying(asked.message, reply)
            }
        },
    )
}
