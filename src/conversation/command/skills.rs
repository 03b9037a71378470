//! `/skills`.

use super::Invocation;
use crate::conversation::Conversations;
use crate::message::text::excerpt;
use crate::message::{Words, words};
use crate::store::{Ending, Result};

const SHOWN: usize = 30;

pub async fn skills(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let skills = &conversations.agent.skills;
    let mut all = match skills.all(&asked.caller.audience).await {
        Ok(all) => all,
        Err(why) => return Ok(asked.reply(words::skills_unreadable(&why.to_string()))),
    };
    all.skills.retain(|skill| skill.matches(asked.argument()) && skills.obstacle(skill, asked.caller).is_none());
    // Most platforms end a command at a hyphen.
    let shown =
        all.skills.iter().take(SHOWN).map(|skill| (skill.name().replace('-', "_"), &skill.manifest.description));
    let mut lines: Vec<Words> = shown.map(|(name, does)| format!("/{name} — {}", excerpt(does, 100)).into()).collect();
    match all.skills.len() {
        0 => lines.push(words::NO_SUCH_SKILL),
        count if count > SHOWN => lines.push(words::more_skills(count - SHOWN)),
        _ => {}
    }
    if !all.faults.is_empty() {
        lines.push(words::skills_not_loaded(all.faults.len()));
    }
    Ok(asked.reply(words::lines(lines)))
}
