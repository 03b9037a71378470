//! `AGENTS.md` and its kin: the workspace's when a conversation starts, and a folder's when the model goes there.
//!
//! The host is asked only whether such a name exists. The file is read by `read_file`, through the gate and the sandbox.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use serde_json::{Value, json};

use super::turn::Turn;
use crate::message::text::head_and_tail;
use crate::message::{Attached, Event, ToolCall};
use crate::store;
use crate::tool::Toolbox;

/// A folder's context file is the first of these that it has.
const AT_THE_TOP: &[&str] = &[".hermes.md", "HERMES.md", "AGENTS.md", "CLAUDE.md", ".cursorrules"];
const NESTED: &[&str] = &["AGENTS.md", "CLAUDE.md"];
const MOST_AT_ONCE: usize = 4;
const DEEPEST: usize = 12;

impl Turn<'_> {
    pub(super) async fn attach_context_files(&mut self) -> store::Result<()> {
        let mut places = self.places_just_visited();
        if self.is_view_new() {
            places.push(PathBuf::new());
        }
        if places.is_empty() {
            return Ok(());
        }
        let workspace = self.agent.workspaces.folder_of(&self.route.caller.audience);
        let mut found = tokio::task::spawn_blocking(move || files_above(&workspace, &places)).await.unwrap_or_default();
        found.retain(|path| !self.has_in_view(path));
        for source in found.into_iter().take(MOST_AT_ONCE) {
            let arguments = json!({"path": source, "limit": u32::MAX}).to_string();
            let call = ToolCall { id: format!("context-{source}"), name: "read_file".into(), arguments, flaw: None };
            let room = self.room_for_a_result().await / 2;
            let result = self.answer(&call, room).await?.result;
            // One that may not be read is logged without text, so that it is not tried at every step.
            let text = if result.is_error { String::new() } else { head_and_tail(&result.text, room).into_owned() };
            self.commit(vec![self.append(Event::Attached(Attached { message: None, source, text }))]).await?;
        }
        Ok(())
    }

    /// A conversation has just begun, or a compaction may have taken the file out of it.
    fn is_view_new(&self) -> bool {
        let since = self.entries.iter().rev().take_while(|entry| entry.seq >= self.view.rewritten_at);
        since.filter(|entry| matches!(entry.event, Event::Replied(_))).nth(1).is_none()
    }

    fn has_in_view(&self, path: &str) -> bool {
        self.entries.iter().filter(|entry| !self.view.withdrawn.contains(&entry.turn)).any(
            |entry| matches!(&entry.event, Event::Attached(Attached { message: None, source, .. }) if source == path),
        )
    }

    fn places_just_visited(&self) -> Vec<PathBuf> {
        let calls = self.own_replies().next().into_iter().flat_map(|reply| &reply.calls);
        calls.filter_map(|call| place_of(&Toolbox::unwrapped(call))).collect()
    }
}

fn place_of(call: &ToolCall) -> Option<PathBuf> {
    let arguments: Value = serde_json::from_str(&call.arguments).ok()?;
    let named = arguments["path"].as_str().or(arguments["workdir"].as_str());
    let entered = arguments["command"].as_str().and_then(|command| {
        shlex::Shlex::new(command.trim_start().strip_prefix("cd ")?.split(['&', ';', '\n']).next()?).next()
    });
    named.or(entered.as_ref().map(|_| "")).map(|named| Path::new(named).join(entered.unwrap_or_default()))
}

/// The context files from the top of the workspace down to each place, outermost first.
fn files_above(workspace: &Path, places: &[PathBuf]) -> Vec<String> {
    let mut folders = BTreeSet::new();
    for place in places {
        let parts =
            place.strip_prefix(workspace).unwrap_or(place).components().filter(|part| *part != Component::CurDir);
        if parts.clone().all(|part| matches!(part, Component::Normal(_))) {
            folders.extend(parts.take(DEEPEST).collect::<PathBuf>().ancestors().map(Path::to_owned));
        }
    }
    let file_in = |folder: PathBuf| {
        let names = if folder.as_os_str().is_empty() { AT_THE_TOP } else { NESTED };
        names.iter().map(|name| folder.join(name)).find(|path| workspace.join(path).symlink_metadata().is_ok())
    };
    folders.into_iter().filter_map(file_in).map(|path| path.to_string_lossy().into_owned()).collect()
}
