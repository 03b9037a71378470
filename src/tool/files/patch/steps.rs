//! Makes a patch's changes in order, and takes them back if one fails.

use std::fmt;

use crate::tool::ToolError;
use crate::tool::files::site::{Site, operand};

pub enum Step {
    Edit { path: String, before: Vec<u8>, after: Vec<u8> },
    Add { path: String, content: String },
    Delete { path: String, before: Vec<u8> },
    Move { from: String, to: String },
}

/// Returns what was done.
pub async fn take(site: &Site<'_>, steps: &[Step]) -> Result<String, ToolError> {
    // Deleting goes last, since taking it back restores a file's content and not its mode.
    let (deletions, others): (Vec<_>, Vec<_>) = steps.iter().partition(|step| matches!(step, Step::Delete { .. }));
    let mut done: Vec<&Step> = Vec::new();
    for step in others.into_iter().chain(deletions) {
        if let Err(ToolError(why)) = step.make(site).await {
            let mut left = Vec::new();
            // A write that fails, as on a full disk, may have cut the file short.
            let damaged = step.has_damaged(site).await.then_some(step);
            for step in done.into_iter().chain(damaged).rev() {
                if step.take_back(site).await.is_err() {
                    left.push(step.to_string());
                }
            }
            return Err(ToolError(if left.is_empty() {
                format!("nothing was changed. {why}")
            } else {
                format!("{why}\nThis could not be taken back: {}", left.join(" "))
            }));
        }
        done.push(step);
    }
    Ok(done.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))
}

pub async fn require_absent(site: &Site<'_>, path: &str) -> Result<(), ToolError> {
    let word = operand(path)?;
    let found = site.run(format!("if [ -e {word} ] || [ -L {word} ]; then echo exists; fi")).await?;
    if found.contains("exists") { Err(ToolError(format!("{path} already exists"))) } else { Ok(()) }
}

impl Step {
    async fn make(&self, site: &Site<'_>) -> Result<(), ToolError> {
        match self {
            Self::Edit { path, after, .. } => site.write(path, after).await,
            Self::Add { path, content } => site.write(path, content.as_bytes()).await,
            Self::Delete { path, .. } => remove(site, path).await,
            Self::Move { from, to } => rename(site, from, to).await,
        }
    }

    async fn has_damaged(&self, site: &Site<'_>) -> bool {
        match self {
            Self::Edit { path, before, .. } => site.read(path).await.is_ok_and(|now| now != *before),
            Self::Add { path, .. } => site.read(path).await.is_ok(),
            Self::Delete { .. } | Self::Move { .. } => false,
        }
    }

    async fn take_back(&self, site: &Site<'_>) -> Result<(), ToolError> {
        match self {
            Self::Edit { path, before, .. } | Self::Delete { path, before } => site.write(path, before).await,
            Self::Add { path, .. } => remove(site, path).await,
            Self::Move { from, to } => rename(site, to, from).await,
        }
    }
}

async fn remove(site: &Site<'_>, path: &str) -> Result<(), ToolError> {
    site.run(format!("rm -f {}", operand(path)?)).await.map(drop)
}

async fn rename(site: &Site<'_>, from: &str, to: &str) -> Result<(), ToolError> {
    // Writing makes the folders, and refuses a place out of bounds in the backend's own words.
    site.write(to, b"").await?;
    let (from, to) = (operand(from)?, operand(to)?);
    site.run(format!("mv -f {from} {to} || {{ rm -f {to}; exit 1; }}")).await.map(drop)
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Edit { path, .. } => write!(f, "Changed {path}."),
            Self::Add { path, .. } => write!(f, "Added {path}."),
            Self::Delete { path, .. } => write!(f, "Deleted {path}."),
            Self::Move { from, to } => write!(f, "Moved {from} to {to}."),
        }
    }
}
