//! Reads the V4A patch format, in which models are trained to write.

use std::collections::HashSet;
use std::path::{Component, Path};

use crate::message::text::one_line;
use crate::tool::ToolError;

const FORMAT: &str = "A patch is made of `*** Update File: path` (then `@@`, and lines that begin with a space, - or +), \
    `*** Add File: path` (then + lines), `*** Delete File: path` and `*** Move File: path -> path`.";

pub struct Operation {
    pub path: String,
    pub action: Action,
}

pub enum Action {
    Add(String),
    Delete,
    Update { hunks: Vec<Hunk>, move_to: Option<String> },
}

#[derive(Default)]
pub struct Hunk {
    /// Text in a line above the change.
    pub hint: Option<String>,
    pub lines: Vec<Line>,
    pub ends_the_file: bool,
}

pub enum Line {
    Kept(String),
    Removed(String),
    Added(String),
}

impl Operation {
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let destination = if let Action::Update { move_to, .. } = &self.action { move_to.as_deref() } else { None };
        [self.path.as_str()].into_iter().chain(destination)
    }
}

pub fn parse(patch: &str) -> Result<Vec<Operation>, ToolError> {
    let mut sections: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in patch.trim_start().lines().take_while(|line| marker(line) != Some("End Patch")) {
        match (marker(line), sections.last_mut()) {
            (Some("Begin Patch"), _) => {}
            (Some(heading), _) if heading.contains(" File:") => sections.push((heading, Vec::new())),
            (_, Some((_, body))) => body.push(line),
            (_, None) if line.is_empty() => {}
            (_, None) => return Err(unexpected(line)),
        }
    }
    let mut operations: Vec<Operation> = Vec::new();
    for (heading, mut body) in sections {
        while body.pop_if(|line| line.is_empty()).is_some() {}
        let new = operation(heading, &body)?;
        let earlier = operations.iter_mut().find(|earlier| earlier.path == new.path).map(|earlier| &mut earlier.action);
        match (earlier, new.action) {
            (Some(Action::Update { hunks, move_to: to @ None }), Action::Update { hunks: more, move_to }) => {
                hunks.extend(more);
                *to = move_to;
            }
            (_, action) => operations.push(Operation { action, ..new }),
        }
    }
    let mut seen = HashSet::new();
    let parts = |path| Path::new(path).components().filter(|part| *part != Component::CurDir).collect::<Vec<_>>();
    if let Some(twice) = operations.iter().flat_map(Operation::paths).find(|path| !seen.insert(parts(*path))) {
        return Err(ToolError(format!("the patch names {twice} twice. Send two patches, or use write_file.")));
    }
    if operations.is_empty() { Err(ToolError(format!("the patch names no file. {FORMAT}"))) } else { Ok(operations) }
}

fn marker(line: &str) -> Option<&str> {
    line.strip_prefix("***").map(str::trim)
}

fn unexpected(line: &str) -> ToolError {
    ToolError(format!("the patch cannot be read at `{}`. {FORMAT}", one_line(line, 80)))
}

fn operation(heading: &str, body: &[&str]) -> Result<Operation, ToolError> {
    let (verb, path) = heading.split_once(" File:").unwrap_or_default();
    let (path, action) = match (verb, path.split_once(" -> ")) {
        ("Add", _) => (path, Action::Add(added(body)?)),
        ("Delete", _) => (path, Action::Delete),
        ("Update", _) => (path, update(body, None)?),
        ("Move", Some((from, to))) => (from, update(body, Some(to))?),
        _ => return Err(unexpected(heading)),
    };
    Ok(Operation { path: path.trim().to_owned(), action })
}

fn added(body: &[&str]) -> Result<String, ToolError> {
    let lines = body.iter().filter(|line| !line.starts_with("@@") && !line.starts_with("\\ "));
    let line = |line: &&str| match line.strip_prefix('+') {
        None if !line.is_empty() => Err(unexpected(line)),
        text => Ok(format!("{}\n", text.unwrap_or_default())),
    };
    lines.map(line).collect()
}

fn update<'a>(body: &[&'a str], mut move_to: Option<&'a str>) -> Result<Action, ToolError> {
    let (mut hunks, mut hunk) = (Vec::new(), Hunk::default());
    for line in body {
        if let Some(to) = marker(line).and_then(|marker| marker.strip_prefix("Move to:")) {
            move_to = Some(to);
            continue;
        }
        match line.split_at_checked(1) {
            _ if marker(line) == Some("End of File") => hunk.ends_the_file = true,
            _ if line.starts_with("@@") => {
                let hint = line.split("@@").map(str::trim).filter(|hint| !hint.is_empty()).last().map(str::to_owned);
                hunks.push(std::mem::replace(&mut hunk, Hunk { hint, ..Hunk::default() }));
            }
            Some(("+", text)) => hunk.lines.push(Line::Added(text.into())),
            Some(("-", text)) => hunk.lines.push(Line::Removed(text.into())),
            Some((" ", text)) => hunk.lines.push(Line::Kept(text.into())),
            // "\ No newline at end of file": the file keeps what it has.
            Some(("\\", text)) if text.starts_with(" No newline") => {}
            _ => hunk.lines.push(Line::Kept((*line).into())),
        }
    }
    hunks.push(hunk);
    hunks.retain(|hunk| hunk.lines.iter().any(|line| !matches!(line, Line::Kept(_))));
    if hunks.is_empty() && move_to.is_none() {
        return Err(ToolError(format!("an update has no - or + line. {FORMAT}")));
    }
    Ok(Action::Update { hunks, move_to: move_to.map(|to| to.trim().to_owned()) })
}
