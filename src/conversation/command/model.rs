//! `/model` and `/reasoning`. What they set belongs to the chat, and outlasts `/new`.

use super::Invocation;
use crate::conversation::Conversations;
use crate::message::{Effort, Fate, ModelChoice, Verdict};
use crate::store::{Change, Ending, Result};

const DEFAULT: &str = "default";

pub async fn model(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let choice = conversations.store.choice(asked.lane).await?;
    let model = match asked.argument() {
        "" => {
            let configured: String =
                conversations.models.configured().map(|model| format!("\n/model {}", model.endpoint.label())).collect();
            let hint = "Switch with /model provider:name, or go back with /model default.";
            return Ok(asked.reply(format!("{}\n{hint}{configured}", in_use(conversations, asked, &choice))));
        }
        wanted if wanted.eq_ignore_ascii_case(DEFAULT) => None,
        wanted => match conversations.models.resolve(wanted, asked.caller).await {
            Ok(label) => Some(label),
            Err(problem) => {
                let reply = format!("I can't switch to that: {}.", problem.cause);
                return Ok(Ending::from(Verdict::failed("command", problem)).replying(asked.message, reply));
            }
        },
    };
    Ok(chosen(conversations, asked, ModelChoice { model, ..choice }))
}

pub async fn reasoning(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let choice = conversations.store.choice(asked.lane).await?;
    let levels = format!("{} or {DEFAULT}", Effort::NAMES.map(|(name, _)| name).join(", "));
    let effort = match (asked.argument(), asked.argument().parse()) {
        ("", _) => {
            return Ok(
                asked.reply(format!("{}\nSet it with /reasoning and {levels}.", in_use(conversations, asked, &choice)))
            );
        }
        (_, Ok(effort)) => Some(effort),
        (wanted, _) if wanted.eq_ignore_ascii_case(DEFAULT) => None,
        _ => {
            let verdict = Verdict::new(Fate::Failed, "command", "/reasoning was given an unknown level")
                .fix(format!("use {levels}"));
            return Ok(Ending::from(verdict).replying(asked.message, format!("The levels are {levels}.")));
        }
    };
    Ok(chosen(conversations, asked, ModelChoice { effort, ..choice }))
}

fn chosen(conversations: &Conversations, asked: &Invocation, choice: ModelChoice) -> Ending {
    asked.reply(in_use(conversations, asked, &choice)).with(Change::Choose { lane: asked.lane.clone(), choice })
}

pub fn in_use(conversations: &Conversations, asked: &Invocation, choice: &ModelChoice) -> String {
    let choice = choice.clone().or(&asked.caller.overrides);
    let usual = conversations.models.configured().next().map(|model| &model.endpoint);
    let model =
        choice.model.clone().or(usual.map(|endpoint| endpoint.label())).unwrap_or_else(|| "none is set up".into());
    let effort =
        choice.effort.or(usual.filter(|_| choice.model.is_none()).and_then(|endpoint| endpoint.settings.reasoning));
    format!("Model: {model}, reasoning: {}.", effort.map_or(DEFAULT, Effort::name))
}
