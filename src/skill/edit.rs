//! Works out what the agent's change to a skill would do.

use std::sync::Arc;

use super::bundle::Bundle;
use super::manifest::{FILE_NAMES, check_name, conforming};
use super::{Result, Revision, Scope, Skills};
use crate::config::front_matter;
use crate::message::Audience;
use crate::store::SkillAuthor;

/// An owner has to read it in a chat.
const LONGEST_TEXT: usize = 100_000;

/// A `path` of none is the skill's `SKILL.md`.
pub enum Edit {
    Create { category: Option<String>, text: String },
    Write { path: Option<String>, text: String },
    Patch { path: Option<String>, old: String, new: String, everywhere: bool },
    RemoveFile { path: String },
    Delete,
}

impl Skills {
    pub async fn revision(self: &Arc<Self>, name: &str, edit: Edit, audience: &Audience) -> Result<Revision> {
        check_name(name)?;
        let mut revision = match &edit {
            Edit::Delete => return self.removal(name).await,
            Edit::Create { category, .. } => self.creation(name, category.as_deref()).await?,
            _ => self.amendment(name, audience).await?,
        };
        let main = revision.new.main_file();
        let checked = |path: Option<String>| match path {
            Some(path) if !FILE_NAMES.contains(&path.as_str()) => check_path(&revision.new, path),
            _ => Ok(main.to_owned()),
        };
        let (path, text) = match edit {
            Edit::Create { text, .. } => (main.to_owned(), Some(text)),
            Edit::Write { path, text } => (checked(path)?, Some(text)),
            Edit::Patch { path, old, new, everywhere } => {
                let path = checked(path)?;
                let text = revision.new.text(&path).ok_or_else(|| format!("{name} has no text file {path}"))?;
                (path, Some(replaced(&text, &old, &new, everywhere)?))
            }
            Edit::RemoveFile { path } => (checked(Some(path))?, None),
            Edit::Delete => (main.to_owned(), None),
        };
        revision.note = format!("the agent {} {path}", if text.is_some() { "wrote" } else { "removed" });
        match text {
            Some(text) if text.len() > LONGEST_TEXT => return Err(format!("{path} would pass 100 KB").into()),
            Some(text) if text.contains('\0') => return Err(format!("{path} would not be text").into()),
            Some(text) if path == main => {
                let text = tidied(revision.new.text(main), text, name).map_err(|why| format!("{main}: {why}"))?;
                revision.new = revision.new.with(main, &text);
            }
            Some(text) => revision.new = revision.new.with(&path, &text),
            None if path == main => return Err(format!("a skill needs its {main}; `delete` removes it whole").into()),
            None => drop(revision.new.0.remove(&path).ok_or_else(|| format!("{name} has no file {path}"))?),
        }
        if revision.new == revision.old {
            return Err("that would change nothing".to_owned().into());
        }
        Ok(revision)
    }

    async fn creation(self: &Arc<Self>, name: &str, category: Option<&str>) -> Result<Revision> {
        category.into_iter().try_for_each(check_name)?;
        let draft = self.draft(name, &category.map_or(name.to_owned(), |within| format!("{within}/{name}"))).await?;
        if !draft.old.0.is_empty() {
            return Err(format!("{name} exists; change it with `patch` or `edit`").into());
        }
        Ok(Revision { author: SkillAuthor::Agent, ..draft })
    }

    /// A change to a shipped skill, or to the user's, is made in a copy that takes its place in this profile.
    async fn amendment(self: &Arc<Self>, name: &str, audience: &Audience) -> Result<Revision> {
        let (draft, name, audience) = (self.draft(name, name).await?, name.to_owned(), audience.clone());
        self.blocking(move |skills| match skills.named(&name, Some(&audience)) {
            Ok(skill) if skill.scope() == Some(Scope::Workspace) => {
                Err(format!("{name} is in this workspace's .agents/skills; change it with the file tools").into())
            }
            _ if !draft.old.0.is_empty() => Ok(draft),
            skill => Ok(Revision { new: skill?.bundle()?, ..draft }),
        })
        .await
    }
}

/// Front matter that the change leaves alone stays as its author wrote it.
fn tidied(before: Option<String>, text: String, name: &str) -> Result<String, String> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let yaml = front_matter::split(&text)?.0;
    let is_untouched = before.is_some_and(|before| front_matter::split(&before).is_ok_and(|(was, _)| was == yaml));
    if is_untouched { Ok(text) } else { conforming(&text, name) }
}

fn replaced(text: &str, old: &str, new: &str, everywhere: bool) -> Result<String, String> {
    match text.matches(old).count() {
        _ if old.is_empty() => Err("old_string is empty".into()),
        0 => Err("old_string is not in the file; skill_view with its file_path shows it exactly".into()),
        count @ 2.. if !everywhere => {
            Err(format!("old_string is there {count} times; lengthen it, or set replace_all"))
        }
        _ => Ok(text.replace(old, new)),
    }
}

fn check_path(bundle: &Bundle, path: String) -> Result<String, String> {
    let is_plain = |part: &str| !part.is_empty() && !part.starts_with('.') && !part.contains(char::is_control);
    if path.len() > 200 || !path.split('/').all(is_plain) {
        return Err(format!("`{path}` is not a path within the skill, such as scripts/run.py"));
    }
    let holds = |folder: &str, file: &str| file.starts_with(&format!("{folder}/"));
    match bundle.0.keys().find(|file| holds(file, &path) || holds(&path, file)) {
        Some(file) => Err(format!("`{path}` clashes with the file {file}")),
        None => Ok(path),
    }
}
