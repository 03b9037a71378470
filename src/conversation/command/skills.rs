//! `/skills`.

use super::Invocation;
use crate::conversation::Conversations;
use crate::message::text::excerpt;
use crate::store::{Ending, Result};

const SHOWN: usize = 30;

pub async fn skills(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let skills = &conversations.agent.skills;
    let mut all = match skills.all(&asked.caller.audience).await {
        Ok(all) => all,
        Err(why) => return Ok(asked.reply(format!("I cannot read the skills: {why}"))),
    };
    all.skills.retain(|skill| skill.matches(asked.argument()) && skills.obstacle(skill, asked.caller).is_none());
    // Most platforms end a command at a hyphen.
    let shown =
        all.skills.iter().take(SHOWN).map(|skill| (skill.name().replace('-', "_"), &skill.manifest.description));
    let mut lines: Vec<_> = shown.map(|(name, does)| format!("/{name} — {}", excerpt(does, 100))).collect();
    match all.skills.len() {
        0 => lines.push("I have no such skill.".into()),
        count if count > SHOWN => lines.push(format!("There are {} more. /skills WORD searches.", count - SHOWN)),
        _ => {}
    }
    if !all.faults.is_empty() {
        lines.push(format!("{} did not load; `talaria skills list` says why.", all.faults.len()));
    }
    Ok(asked.reply(lines.join("\n")))
}
