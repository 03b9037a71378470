//! What the model is told of skills before it reads one: a bounded index in the prompt, and the full list on request.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use super::{Result, Scope, Skill, Skills};
use crate::message::Caller;
use crate::message::text::excerpt;
use crate::store::{self, SkillRecord, SkillState};

const HEADING: &str = "\n\nSkills. If one fits the task, read it with skill_view first:";
const INDEX_BYTES: usize = 3000;
const LONGEST_SUMMARY: usize = 160;

type Records = HashMap<String, SkillRecord>;

impl Skills {
    pub async fn index(self: &Arc<Self>, caller: &Caller) -> store::Result<String> {
        if !self.has_tool("skill_view", caller) {
            return Ok(String::new());
        }
        let (records, caller) = (self.store.skill_records().await?, caller.clone());
        let index = self.blocking(move |skills| {
            let ranked = |matters: &dyn Fn(&Skill) -> bool| {
                skills.ranked(skills.catalogue(Some(&caller.audience), matters).skills, &records, &caller)
            };
            // Only the files of those that are shown are looked at, so that hundreds more cost next to nothing.
            let known = ranked(&|_| false);
            let (index, shown) = index_of(&known);
            let is_outdated = known.iter().take(shown).any(|skill| skill.has_changed());
            Ok(if is_outdated { index_of(&ranked(&|_| true)).0 } else { index })
        });
        Ok(index.await.unwrap_or_default())
    }

    /// The skills that have all of the query's words, and what does not load.
    pub async fn list(self: &Arc<Self>, query: &str, caller: &Caller) -> Result<String> {
        let all = self.all(&caller.audience).await?;
        let skills = self.ranked(all.skills, &self.store.skill_records().await?, caller);
        let line = |skill: &Arc<Skill>| match skill.category() {
            "" => format!("{}: {}", skill.name(), skill.manifest.description),
            category => format!("{} ({category}): {}", skill.name(), skill.manifest.description),
        };
        let mut lines: Vec<_> = skills.iter().filter(|skill| skill.matches(query)).map(line).collect();
        if lines.is_empty() {
            lines.push(format!("None of the {} skills matches.", skills.len()));
        }
        lines.extend(all.faults.iter().map(|fault| format!("[{fault}]")));
        Ok(lines.join("\n"))
    }

    /// Those in use: pinned ones first, then the most lately used, and stale ones last.
    fn ranked(&self, mut skills: Vec<Arc<Skill>>, records: &Records, caller: &Caller) -> Vec<Arc<Skill>> {
        let untouched = SkillRecord::default();
        let record = |skill: &Skill| {
            records.get(skill.name()).filter(|_| skill.scope() != Some(Scope::Workspace)).unwrap_or(&untouched)
        };
        skills.retain(|skill| record(skill).state != SkillState::Archived && self.obstacle(skill, caller).is_none());
        skills.sort_by_cached_key(|skill| {
            let record = record(skill);
            (!record.is_pinned, record.state, Reverse(record.touched_at))
        });
        skills
    }
}

/// With how many it shows.
fn index_of(ranked: &[Arc<Skill>]) -> (String, usize) {
    let line =
        |skill: &Arc<Skill>| format!("\n- {}: {}", skill.name(), excerpt(&skill.manifest.description, LONGEST_SUMMARY));
    let mut bytes = 0;
    let fits = |line: &String| {
        bytes += line.len();
        bytes <= INDEX_BYTES
    };
    let mut lines: Vec<String> = ranked.iter().map(line).take_while(fits).collect();
    // Mere use must not reorder the prompt, which conversations share in the provider's cache.
    lines.sort();
    let index = match ranked.len() - lines.len() {
        _ if ranked.is_empty() => String::new(),
        0 => format!("{HEADING}{}", lines.concat()),
        more => format!("{HEADING}{}\nThe tool skills_list, given a `query`, searches {more} more.", lines.concat()),
    };
    (index, lines.len())
}
