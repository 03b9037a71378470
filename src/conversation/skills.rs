//! Each skill as a slash command. Its instructions ride in the message that calls it, so the prompt stays as it was.

use std::sync::Arc;

use super::{Conversations, Input, command};
use crate::message::text::head_and_tail;
use crate::message::{Caller, LaneId, Received, Words, words};
use crate::skill::Skill;
use crate::tool::permission;

const LONGEST_PAGE: usize = 60_000;

impl Conversations {
    /// A built-in command of the same name wins.
    pub async fn skill_called_by(&self, message: &Received, caller: &Caller) -> Option<Arc<Skill>> {
        let (name, _) = command::slashed(message)?;
        if name.is_empty() || name.contains('/') || command::of(message).is_some() {
            return None;
        }
        let skill = self.agent.skills.find(&name, caller).await.ok()?;
        (permission::for_command(&self.permissions, skill.name(), caller) != Some(false)).then_some(skill)
    }

    /// For a job's prompt.
    pub(super) async fn skills_named(&self, names: &[String], caller: &Caller, lane: &LaneId) -> Result<String, Words> {
        let (skills, mut pages) = (&self.agent.skills, String::new());
        for name in names {
            let page = async { skills.open(skills.find(name, caller).await?, None, caller, lane).await };
            let page = page.await.map_err(|why| words::skill_unreadable(name, &why.to_string()))?;
            pages += &format!(
                "\n\n[Follow the skill {name}:]\n{}",
                head_and_tail(&self.agent.tools.mask.apply(&page), LONGEST_PAGE)
            );
        }
        Ok(pages)
    }

    pub(super) async fn add_skill(&self, input: &mut Input, caller: &Caller, lane: &LaneId) {
        let Some(skill) = self.skill_called_by(&input.message, caller).await else { return };
        let name = skill.name().to_owned();
        input.text += &match self.agent.skills.open(skill, None, caller, lane).await {
            Ok(page) => {
                format!(
                    "\n\n[That calls the skill {name}. Follow it:]\n{}",
                    head_and_tail(&self.agent.tools.mask.apply(&page), LONGEST_PAGE)
                )
            }
            Err(why) => format!("\n\n[That calls the skill {name}, which cannot be read: {why}]"),
        };
    }
}
