//! The tools `skills_list`, `skill_view` and `skill_manage`.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Context, Impact, Need, Output, Tool, ToolError, parse, spec};
use crate::message::{ToolSpec, words};
use crate::skill::{Edit, Revision, SkillError, Skills, findings};

pub struct SkillsList(pub Arc<Skills>);
pub struct SkillView(pub Arc<Skills>);
pub struct SkillManage(pub Arc<Skills>);

impl From<SkillError> for ToolError {
    fn from(SkillError(why): SkillError) -> Self {
        Self(why)
    }
}

/// Models often send an empty text for an argument that they mean to leave out.
fn given(argument: Option<String>) -> Option<String> {
    argument.filter(|text| !text.trim().is_empty())
}

#[derive(Deserialize, JsonSchema)]
struct ListArguments {
    /// A word or two that the skill must mention.
    query: Option<String>,
    category: Option<String>,
}

#[async_trait]
impl Tool for SkillsList {
    fn spec(&self) -> ToolSpec {
        spec::<ListArguments>("skills_list", "Show or search all skills, new ones too, with their descriptions.")
    }

    fn impact(&self) -> Impact {
        Impact::ReadOnly
    }

    async fn call(&self, arguments: &str, context: Context<'_>) -> Result<Output, ToolError> {
        let ListArguments { query, category } = parse(arguments)?;
        let words = [query, category].map(Option::unwrap_or_default).join(" ");
        Ok(self.0.list(&words, context.caller).await?.into())
    }
}

#[derive(Deserialize, JsonSchema)]
struct ViewArguments {
    name: String,
    file_path: Option<String>,
}

#[async_trait]
impl Tool for SkillView {
    fn spec(&self) -> ToolSpec {
        spec::<ViewArguments>("skill_view", "Read a skill, or one of its files.")
    }

    fn impact(&self) -> Impact {
        Impact::ReadOnly
    }

    fn is_common(&self) -> bool {
        true
    }

    async fn call(&self, arguments: &str, Context { caller, lane, .. }: Context<'_>) -> Result<Output, ToolError> {
        let ViewArguments { name, file_path } = parse(arguments)?;
        Ok(self.0.open(self.0.find(&name, caller).await?, given(file_path), caller, lane).await?.into())
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Create,
    Patch,
    Edit,
    Delete,
    WriteFile,
    RemoveFile,
}

#[derive(Deserialize, JsonSchema)]
struct ManageArguments {
    action: Action,
    /// Small letters, digits and hyphens.
    name: String,
    /// For create and edit: the whole SKILL.md, with `name` and `description` in its front matter.
    content: Option<String>,
    category: Option<String>,
    old_string: Option<String>,
    new_string: Option<String>,
    replace_all: Option<bool>,
    /// Such as scripts/run.py. Without it, patch changes SKILL.md.
    file_path: Option<String>,
    file_content: Option<String>,
}

impl SkillManage {
    async fn revision(&self, arguments: &str, context: Context<'_>) -> Result<Revision, ToolError> {
        let it: ManageArguments = parse(arguments)?;
        let needed = |value: Option<String>, name| value.ok_or_else(|| ToolError(format!("that needs `{name}`")));
        let path = given(it.file_path);
        let edit = match it.action {
            Action::Create => Edit::Create { category: given(it.category), text: needed(it.content, "content")? },
            Action::Edit => Edit::Write { path: None, text: needed(it.content, "content")? },
            Action::Patch => Edit::Patch {
                path,
                old: needed(it.old_string, "old_string")?,
                new: needed(it.new_string, "new_string")?,
                everywhere: it.replace_all == Some(true),
            },
            Action::WriteFile => Edit::Write {
                path: Some(needed(path, "file_path")?),
                text: needed(it.file_content.or(it.content), "file_content")?,
            },
            Action::RemoveFile => Edit::RemoveFile { path: needed(path, "file_path")? },
            Action::Delete => Edit::Delete,
        };
        Ok(self.0.revision(&it.name, edit, &context.caller.audience).await?)
    }
}

#[async_trait]
impl Tool for SkillManage {
    fn spec(&self) -> ToolSpec {
        spec::<ManageArguments>(
            "skill_manage",
            "Create, improve or delete a skill: a procedure worth repeating. An owner approves the diff. Every chat \
             can read skills, so leave out anything private.",
        )
    }

    fn impact(&self) -> Impact {
        Impact::External
    }

    async fn need(&self, arguments: &str, context: Context<'_>) -> Result<Need, ToolError> {
        let revision = self.revision(arguments, context).await?;
        let what = words::for_a_skill_change(&revision.name);
        let diff = tokio::task::spawn_blocking(move || {
            let warnings = findings(&revision).into_iter().map(|found| format!("⚠ {} {}\n", found.place, found.what));
            warnings.chain([revision.diff()]).collect()
        });
        Ok(Need::Edit { what, diff: diff.await? })
    }

    async fn call(&self, arguments: &str, context: Context<'_>) -> Result<Output, ToolError> {
        let revision = self.revision(arguments, context).await?;
        let done = format!("{} {}", if revision.new.0.is_empty() { "Deleted" } else { "Saved" }, revision.name);
        let number = self.0.apply(revision).await?;
        Ok(format!("{done}, as version {number}. `talaria skills restore` brings back any version.").into())
    }
}
