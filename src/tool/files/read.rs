//! The `read_file` tool.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Files;
use super::text::TextFile;
use crate::document::{self, Decoded, Format, Queue};
use crate::message::ToolSpec;
use crate::message::text::excerpt;
use crate::tool::{Context, Impact, Need, Output, Tool, ToolError, parse, spec};

const USUAL_LINES: usize = 500;
/// In characters. What the model has no room for is set aside, where it can read on.
const LONGEST_LINE: usize = 1_000_000;
const ROOM_FOR_FOOTER: usize = 80;

pub struct ReadFile(pub Files);

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: String,
    /// First line, from 1
    offset: Option<usize>,
    limit: Option<usize>,
}

#[async_trait]
impl Tool for ReadFile {
    fn spec(&self) -> ToolSpec {
        spec::<Arguments>("read_file", "Read a text, PDF, DOCX or XLSX file as numbered lines.")
    }

    fn impact(&self) -> Impact {
        Impact::ReadOnly
    }

    fn is_common(&self) -> bool {
        true
    }

    async fn need(&self, _: &str, _: Context<'_>) -> Result<Need, ToolError> {
        Ok(self.0.need_to_read().await)
    }

    async fn call(&self, arguments: &str, context: Context<'_>) -> Result<Output, ToolError> {
        let Arguments { path, offset, limit } = parse(arguments)?;
        let mut bytes = self.0.site(context)?.read(&path).await?;
        // CSV and HTML are shown as they are, since that is what `patch` has to match.
        if Format::of(&path).is_some_and(Format::is_binary) {
            let text = Queue::of(&self.0.workspaces.profile_dir).read(&bytes, &path, None).await;
            bytes = text.map_err(|why| ToolError(format!("cannot read {path}: {why}")))?.replace('\0', "").into();
        }
        let (first, limit, room) = (offset.unwrap_or(1).max(1), limit.unwrap_or(USUAL_LINES).max(1), context.room);
        let page = tokio::task::spawn_blocking(move || {
            let file = TextFile::decode(&path, &bytes)?;
            if file.is_exact {
                return page(&file.text, first, limit, room);
            }
            let Decoded { text, caveat } = document::decode(&bytes, "");
            let caveat = caveat.map(|caveat| caveat + "\n").unwrap_or_default();
            page(&text, first, limit, room.saturating_sub(caveat.len())).map(|page| caveat + &page)
        });
        Ok(page.await??.into())
    }
}

/// As many whole lines as there is room for, and at least one.
fn page(text: &str, first: usize, limit: usize, room: usize) -> Result<String, ToolError> {
    let (mut shown, mut size) = (Vec::new(), ROOM_FOR_FOOTER);
    for (number, line) in (1..).zip(text.lines()).skip(first - 1).take(limit) {
        let line = format!("{number}|{}", excerpt(line, LONGEST_LINE));
        size += line.chars().count() + 1;
        if size > room && !shown.is_empty() {
            break;
        }
        shown.push(line);
    }
    let (total, last) = (text.lines().count(), first - 1 + shown.len());
    match shown.join("\n") {
        _ if total == 0 => Ok("The file is empty.".into()),
        _ if first > total => Err(ToolError(format!("the file ends at line {total}"))),
        lines if last < total => {
            Ok(format!("{lines}\n[Lines {first}-{last} of {total}. Go on with offset {}.]", last + 1))
        }
        lines => Ok(lines),
    }
}
