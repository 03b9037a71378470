//! How a skill stands, in words for its owner.

use super::{Scope, Skill, Skills};
use crate::config::SHARED_SKILLS;
use crate::message::Caller;
use crate::store::{SkillAuthor, SkillRecord, SkillState};

impl Skill {
    /// Where it comes from, and whether it is pinned or has aged.
    pub fn standing(&self, record: &SkillRecord) -> String {
        let origin = match (self.scope(), &record.author) {
            (Some(Scope::Quarantine), _) => return "in the source".into(),
            (Some(Scope::Workspace), _) => return "the workspace's".into(),
            (Some(Scope::User), _) => format!("in ~/{SHARED_SKILLS}"),
            (Some(Scope::Plugin), _) => "a plugin's".into(),
            (Some(Scope::Profile), SkillAuthor::Owner) => "yours".into(),
            (Some(Scope::Profile), SkillAuthor::Agent) => "the agent's".into(),
            (Some(Scope::Profile), SkillAuthor::Source(source)) => format!("from {source}"),
            (None, _) => "shipped".into(),
        };
        let state = match record.state {
            SkillState::Active if record.is_pinned => ", pinned",
            SkillState::Active => "",
            SkillState::Stale => ", stale",
            SkillState::Archived => ", archived",
        };
        origin + state
    }
}

impl Skills {
    /// What keeps a skill from working for a caller.
    pub fn remarks(&self, skill: &Skill, caller: &Caller) -> Vec<String> {
        let lacks = skill.manifest.variables.iter().filter_map(|name| self.lack_of(name, caller.role));
        self.obstacle(skill, caller).map(|why| format!("Not in use: {why}.")).into_iter().chain(lacks).collect()
    }
}
