//! Fetches skills into a folder that neither the model nor the sandbox sees, until an owner has looked at them.

use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;

use super::manifest::check_name;
use super::shelf::{Root, Shelf};
use super::{Catalogue, Result, Revision, Scope, Skill, Skills};
use crate::config::Environment;
use crate::message::text::one_line;
use crate::store::SkillAuthor;

const CLONE_TIME: Duration = Duration::from_secs(300);
/// What git needs to find its settings, its keys and the network.
const FOR_GIT: [&str; 9] = [
    "PATH",
    "HOME",
    "SSH_AUTH_SOCK",
    "HTTPS_PROXY",
    "https_proxy",
    "NO_PROXY",
    "no_proxy",
    "GIT_SSL_CAINFO",
    "SSL_CERT_FILE",
];

/// Dropping it erases what was fetched.
pub struct Quarantine {
    pub source: String,
    pub found: Catalogue,
    _clone: Option<TempDir>,
}

impl Skills {
    /// `source` is a git URL or a folder.
    pub async fn fetch(self: &Arc<Self>, source: &str) -> Result<Quarantine> {
        let local = tokio::fs::canonicalize(source).await.ok().filter(|_| !source.ends_with(".git"));
        let (source, base, clone) = match local {
            Some(folder) => (folder.display().to_string(), folder, None),
            None if !source.contains(':') && !source.ends_with(".git") => {
                return Err(format!("`{source}` is neither a folder nor a git URL").into());
            }
            None => {
                let made = |skills: &Self| Ok(TempDir::with_prefix_in("quarantine-", &skills.profile_dir)?);
                let folder = self.blocking(made).await?;
                clone(source, folder.path()).await?;
                (source.to_owned(), folder.path().to_owned(), Some(folder))
            }
        };
        let root = Root { scope: Scope::Quarantine, base, start: "" };
        let Shelf { skills, faults, .. } = self.blocking(move |_| Ok(Shelf::scan(&root, &Shelf::default()))).await?;
        Ok(Quarantine { source, found: Catalogue { skills, faults }, _clone: clone })
    }

    /// The files are read once, so what the owner is shown is what is installed.
    pub async fn installation(self: &Arc<Self>, skill: Arc<Skill>, source: &str) -> Result<Revision> {
        check_name(skill.name())?;
        let (draft, author) = (self.draft(skill.name(), skill.name()).await?, SkillAuthor::Source(source.to_owned()));
        if !draft.old.0.is_empty() && draft.author != author {
            return Err(format!("there is another skill named {}; remove it first", skill.name()).into());
        }
        let new = self.blocking(move |_| Ok(skill.bundle()?)).await?;
        Ok(Revision { new, author, note: format!("installed from {source}"), ..draft })
    }
}

pub async fn clone(url: &str, into: &Path) -> Result<(), String> {
    let has_credentials = |url: url::Url| url.password().is_some() || (url.scheme() != "ssh" && url.username() != "");
    if url::Url::parse(url).is_ok_and(has_credentials) {
        return Err("the URL holds credentials, which would be stored; use ssh or git's credential store".into());
    }
    let (environment, mut git) = (Environment::of_process(), tokio::process::Command::new("git"));
    git.env_clear().envs(FOR_GIT.iter().filter_map(|name| Some((name, environment.get(name)?))));
    git.envs([("GIT_ALLOW_PROTOCOL", "https:ssh:file"), ("GIT_TERMINAL_PROMPT", "0")]);
    git.args(["-c", "core.hooksPath=/dev/null", "clone", "--quiet", "--depth=1", "--", url]).arg(into);
    let ran = tokio::time::timeout(CLONE_TIME, git.stdin(Stdio::null()).kill_on_drop(true).output()).await;
    let output = ran.map_err(|_| "git took five minutes")?.map_err(|error| format!("cannot run git: {error}"))?;
    let complaint = || format!("git cannot clone {url}: {}", one_line(&String::from_utf8_lossy(&output.stderr), 400));
    output.status.success().then_some(()).ok_or_else(complaint)
}
