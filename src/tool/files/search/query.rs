//! What `search_files` is asked, which is also what its child process is given.

use std::path::{Component, Path};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const USUAL_LINES: usize = 50;
const MOST_LINES: usize = 1000;
const FURTHEST_OFFSET: usize = 10_000;
const MOST_CONTEXT: usize = 20;
/// In characters.
pub const LONGEST_LINE: usize = 500;

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Query {
    pub pattern: String,
    target: Option<Target>,
    path: Option<String>,
    file_glob: Option<String>,
    limit: Option<usize>,
    offset: Option<usize>,
    output_mode: Option<OutputMode>,
    context: Option<usize>,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Target {
    Content,
    Files,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum OutputMode {
    Content,
    FilesOnly,
    Count,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Report {
    /// Files whose names match.
    Names,
    Lines {
        context: usize,
    },
    /// Files whose content matches.
    Files,
    Counts,
}

impl Query {
    pub fn report(&self) -> Report {
        match (self.target, self.output_mode) {
            (Some(Target::Files), _) => Report::Names,
            (_, Some(OutputMode::FilesOnly)) => Report::Files,
            (_, Some(OutputMode::Count)) => Report::Counts,
            (_, Some(OutputMode::Content) | None) => {
                Report::Lines { context: self.context.unwrap_or(0).min(MOST_CONTEXT) }
            }
        }
    }

    pub fn path(&self) -> &str {
        self.path.as_deref().filter(|path| !path.is_empty()).unwrap_or(".")
    }

    /// Going by its words alone, the path lies in the workspace.
    pub fn names_the_workspace(&self) -> bool {
        let path = Path::new(self.path());
        !path.starts_with("~") && path.components().all(|part| matches!(part, Component::CurDir | Component::Normal(_)))
    }

    /// Which files are looked at. A bare word stands for any name that has it.
    pub fn glob(&self) -> Option<String> {
        match self.report() {
            Report::Names if self.pattern.contains(['*', '?', '[', '{', '/']) => Some(self.pattern.clone()),
            Report::Names if self.pattern.is_empty() => None,
            Report::Names => Some(format!("*{}*", self.pattern)),
            Report::Lines { .. } | Report::Files | Report::Counts => {
                self.file_glob.clone().filter(|glob| !glob.is_empty())
            }
        }
    }

    pub fn offset(&self) -> usize {
        self.offset.unwrap_or(0)
    }

    pub fn limit(&self) -> usize {
        self.limit.unwrap_or(USUAL_LINES).clamp(1, MOST_LINES)
    }

    /// One more than reach the end of the page, which shows whether another follows.
    pub fn lines_wanted(&self) -> Result<usize, String> {
        if self.offset() > FURTHEST_OFFSET {
            return Err(format!("`offset` goes up to {FURTHEST_OFFSET}. Narrow the search."));
        }
        Ok(self.offset() + self.limit() + 1)
    }
}
