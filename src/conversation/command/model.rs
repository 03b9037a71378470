//! `/model` and `/reasoning`. What they set belongs to the chat, and outlasts `/new`.

use super::Invocation;
use crate::conversation::Conversations;
use crate::message::{Effort, Fate, ModelChoice, Verdict, Words, words};
use crate::store::{Change, Ending, Result};

const DEFAULT: &str = "default";

pub async fn model(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let choice = conversations.store.choice(asked.lane).await?;
    let model = match asked.identifier().as_str() {
        "" => {
            let configured: String =
                conversations.models.configured().map(|model| format!("\n/model {}", model.endpoint.label())).collect();
            let lines = words::lines([in_use(conversations, asked, &choice), words::HOW_TO_SWITCH]);
            return Ok(asked.reply(lines + configured));
        }
        wanted if wanted.eq_ignore_ascii_case(DEFAULT) => None,
        wanted => match conversations.models.resolve(wanted, asked.caller).await {
            Ok(label) => Some(label),
            Err(problem) => {
                let reply = words::cannot_switch(&problem.cause);
                return Ok(asked.end(Verdict::failed("command", problem), reply));
            }
        },
    };
    Ok(chosen(conversations, asked, ModelChoice { model, ..choice }))
}

pub async fn reasoning(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let choice = conversations.store.choice(asked.lane).await?;
    let levels = words::either(words::COMMA.join(Effort::NAMES.map(|(name, _)| name)), DEFAULT);
    let wanted = asked.keyword();
    let effort = match (wanted.as_str(), wanted.parse()) {
        ("", _) => {
            return Ok(asked.reply(words::how_to_set_reasoning(in_use(conversations, asked, &choice), levels)));
        }
        (_, Ok(effort)) => Some(effort),
        (DEFAULT, _) => None,
        _ => {
            let verdict = Verdict::new(Fate::Failed, "command", "/reasoning was given an unknown level")
                .fix(format!("use {levels}"));
            return Ok(asked.end(verdict, words::levels_are(levels)));
        }
    };
    Ok(chosen(conversations, asked, ModelChoice { effort, ..choice }))
}

fn chosen(conversations: &Conversations, asked: &Invocation, choice: ModelChoice) -> Ending {
    asked.reply(in_use(conversations, asked, &choice)).with(Change::Choose { lane: asked.lane.clone(), choice })
}

pub fn in_use(conversations: &Conversations, asked: &Invocation, choice: &ModelChoice) -> Words {
    let choice = choice.clone().or(&asked.caller.overrides);
    let usual = conversations.models.configured().next().map(|model| &model.endpoint);
    let model = choice.model.clone().or(usual.map(|endpoint| endpoint.label())).map_or(words::NO_MODEL, Words::from);
    let effort =
        choice.effort.or(usual.filter(|_| choice.model.is_none()).and_then(|endpoint| endpoint.settings.reasoning));
    words::model_in_use(model, effort.map_or(DEFAULT, Effort::name))
}
