//! An OpenClaw workspace's persona, memory and skills.

use std::path::Path;

use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::config::read_text;
use crate::import::plan::{Plan, PlannedNote, children, modified, name_of};
use crate::import::tree::Tree;
use crate::message::Problem;
use crate::store::NoteKind;

const READ: &[&str] = &["SOUL.md", "IDENTITY.md", "USER.md", "MEMORY.md", "memory", "skills"];

pub fn read(plan: &mut Plan, folder: Option<&Path>, agent: &mut Tree) -> Result<(), Problem> {
    let name = agent.text("identity.name").map(|name| format!("Your name is {name}."));
    let mut persona = Vec::from_iter(name);
    if let Some(folder) = folder {
        for file in ["IDENTITY.md", "SOUL.md"] {
            persona.push(read_text(&folder.join(file))?.trim().to_owned());
        }
        memory(plan, folder)?;
        plan.skill_folders.extend(["skills", ".agents/skills"].map(|skills| folder.join(skills)));
        plan.left.files_in(folder, READ, "copy to talaria's workspace those that you want there");
    } else {
        plan.left.add("the workspace", "its folder was not found");
    }
    persona.retain(|part| !part.is_empty());
    plan.persona = (!persona.is_empty()).then(|| (persona.join("\n\n") + "\n").into_bytes());
    Ok(())
}

/// The daily logs come first, so that they are searched and the curated files fill the prompt.
fn memory(plan: &mut Plan, folder: &Path) -> Result<(), Problem> {
    let (logs, others): (Vec<_>, Vec<_>) = children(&folder.join("memory"))
        .into_iter()
        .partition(|path| path.extension().is_some_and(|kind| kind == "md"));
    others
        .iter()
        .for_each(|path| plan.left.add(format!("memory/{}", name_of(path)), "only Markdown files become notes"));
    let curated =
        [("MEMORY.md", false), ("USER.md", true)].map(|(file, about)| (folder.join(file), NoteKind::Fact, about));
    for (path, kind, is_about_owner) in logs.into_iter().map(|log| (log, NoteKind::Reference, false)).chain(curated) {
        let day = name_of(&path).get(..10).and_then(|day| day.parse::<Date>().ok());
        let noon = day.and_then(|day| TimeZone::UTC.to_timestamp(day.at(12, 0, 0, 0)).ok());
        let at = noon.unwrap_or_else(|| modified(&path));
        plan.notes.extend(entries(&read_text(&path)?).into_iter().map(|text| PlannedNote {
            kind,
            is_about_owner,
            text,
            at,
        }));
    }
    Ok(())
}

/// Each paragraph and each outermost list item, after the heading of its section.
fn entries(markdown: &str) -> Vec<String> {
    let (mut entries, mut heading) = (Vec::<String>::new(), String::new());
    let (mut is_open, mut is_in_code) = (false, false);
    for line in markdown.lines() {
        let title = line.split_once(' ').filter(|(marks, _)| !marks.is_empty() && marks.chars().all(|c| c == '#'));
        let item = line.strip_prefix("- ").or(line.strip_prefix("* "));
        match (title, entries.last_mut()) {
            (_, Some(last)) if is_in_code => last.extend(["\n", line]),
            // The top one only names the file.
            (Some(("#", _)), _) => (heading, is_open) = (String::new(), false),
            (Some((_, title)), _) => (heading, is_open) = (format!("{}: ", title.trim()), false),
            _ if !line.contains(char::is_alphanumeric) && !line.trim_start().starts_with("```") => is_open = false,
            (None, Some(last)) if is_open && item.is_none() => last.extend(["\n", line]),
            (None, _) => {
                entries.push(format!("{heading}{}", item.unwrap_or(line).trim()));
                is_open = true;
            }
        }
        is_in_code ^= line.trim_start().starts_with("```");
    }
    entries
}
