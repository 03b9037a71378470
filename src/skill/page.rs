//! A skill as the model reads it: its instructions, where its files are, and what it lacks.

use std::sync::Arc;

use super::manifest::FILE_NAMES;
use super::{Result, Scope, Skill, Skills, bundle};
use crate::config::front_matter;
use crate::message::{Caller, LaneId, Role};

const FILES_SHOWN: usize = 50;

impl Skills {
    /// Its instructions, or with `path` one of its files as it is. Counts as a use.
    pub async fn open(
        self: &Arc<Self>,
        skill: Arc<Skill>,
        path: Option<String>,
        caller: &Caller,
        lane: &LaneId,
    ) -> Result<String> {
        // Records are the whole profile's, and a workspace's skills are one audience's.
        if skill.scope() != Some(Scope::Workspace) {
            self.store.touch_skill(skill.name()).await?;
        }
        let (role, lane) = (caller.role, lane.clone());
        self.blocking(move |skills| match path {
            Some(path) => Ok(skill.read(Some(&path)).map_err(|why| format!("cannot read {path}: {why}"))?),
            None => skills.page(&skill, role, &lane),
        })
        .await
    }

    fn page(&self, skill: &Skill, role: Role, lane: &LaneId) -> Result<String> {
        let mut page = front_matter::split(&skill.read(None)?)?.1.replace("${HERMES_SESSION_ID}", lane.as_str());
        let mut remarks = Vec::new();
        if let Some((root, folder)) = skill.place() {
            let path = root.base.canonicalize()?.join(folder).display().to_string();
            page = page.replace("${HERMES_SKILL_DIR}", &path);
            let mut files = bundle::paths_in(&root.base, folder).unwrap_or_default();
            files.retain(|file| !FILE_NAMES.contains(&file.as_str()));
            if !files.is_empty() {
                let more = if files.len() > FILES_SHOWN { ", …" } else { "" };
                files.truncate(FILES_SHOWN);
                remarks.push(format!("Its files, which skill_view reads by file_path: {}{more}", files.join(", ")));
                remarks.push(if self.commands_run_here {
                    format!("Commands find them in {path}")
                } else {
                    "Commands run on another machine, so copy a script there with write_file before you run it.".into()
                });
            }
        }
        remarks.extend(skill.manifest.variables.iter().filter_map(|name| self.lack_of(name, role)));
        Ok(remarks.iter().fold(page, |page, remark| format!("{page}\n[{remark}]")))
    }

    /// Why commands will not get a variable. A skill's asking for one passes nothing.
    pub fn lack_of(&self, variable: &str, role: Role) -> Option<String> {
        let why = match (self.passed.get(variable), role) {
            (Some(true), Role::Owner) => return None,
            (_, Role::Member) => "only an owner's commands can get it",
            (Some(false), Role::Owner) => "the owner must set it in .env",
            (None, Role::Owner) => "the owner must set it in .env and name it under terminal.env_passthrough",
        };
        Some(format!("{variable} is missing: {why}."))
    }
}
