//! Notes as Markdown that people can edit: a heading for each kind, and a list item for each note.
//!
//! It is read by lines, not parsed as Markdown, so that a note's own asterisks and brackets come back as they were.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{Edit, day_of, worded};
use crate::message::PersonId;
use crate::store::{Note, NoteKind};

/// Opens the comment that ends an item with its note's id, date and source.
const TAG: &str = " <!-- #";

pub struct Item {
    id: Option<i64>,
    kind: NoteKind,
    text: String,
}

pub fn written(notes: &[(i64, Note)], zone: &TimeZone) -> String {
    let section = |kind: NoteKind| {
        let items = notes.iter().filter(|(_, note)| note.kind == kind).map(|(id, note)| {
            format!(
                "- {}{TAG}{id}, {}, from {} -->\n",
                worded(note).replace('\n', "\n  "),
                day_of(note, zone),
                note.author
            )
        });
        Some(String::from_iter(items))
            .filter(|items| !items.is_empty())
            .map(|items| format!("## {}\n\n{items}", kind.name()))
    };
    Vec::from_iter(NoteKind::ALL.into_iter().filter_map(section)).join("\n")
}

/// A line that is no heading, and is not indented under another, is a note too. `kind` holds until a heading names one.
pub fn read(markdown: &str, mut kind: NoteKind) -> Vec<Item> {
    let mut items: Vec<Item> = Vec::new();
    for line in markdown.trim_start_matches('\u{feff}').split('\n') {
        let heading = line.split_once(' ').filter(|(marks, _)| !marks.is_empty() && marks.chars().all(|c| c == '#'));
        match (heading, line.strip_prefix("  ").zip(items.last_mut())) {
            (Some((_, title)), _) => kind = NoteKind::named(title.trim().trim_end_matches('s')).unwrap_or(kind),
            (None, Some((more, item))) => item.text.extend(["\n", more]),
            (None, None) if line.trim().is_empty() => {}
            (None, None) => {
                let text = line.strip_prefix("- ").or(line.strip_prefix("* ")).unwrap_or(line);
                items.push(Item { id: None, kind, text: text.to_owned() });
            }
        }
    }
    items.into_iter().map(untagged).filter(|item| !item.text.is_empty()).collect()
}

fn untagged(item: Item) -> Item {
    let text = item.text.trim();
    let tagged = text.rsplit_once(TAG).filter(|(_, tag)| tag.ends_with("-->"));
    let id = tagged.and_then(|(_, tag)| tag.split(',').next()?.parse().ok());
    Item { id, kind: item.kind, text: tagged.map_or(text, |(text, _)| text).trim().to_owned() }
}

/// What turns `notes` into `items`. A note that is unchanged keeps its id, date and source.
pub fn edits(notes: &[(i64, Note)], items: &[Item], editor: &PersonId) -> Vec<Edit> {
    let is_same = |note: &Note, item: &Item| note.kind == item.kind && worded(note) == item.text;
    let gone = notes.iter().filter(|(_, note)| !items.iter().any(|item| is_same(note, item)));
    let new = items.iter().filter(|item| !notes.iter().any(|(_, note)| is_same(note, item))).map(|item| {
        // A note about someone stays theirs to forget.
        let about_someone = notes.iter().find(|(id, _)| Some(*id) == item.id).and_then(|(_, old)| {
            let text = item.text.strip_prefix(&format!("About {}: ", old.about.as_ref()?))?;
            Some((old.about.clone(), text, &old.author))
        });
        let (about, text, author) = about_someone.unwrap_or((None, &item.text, editor));
        let (text, author) = (text.to_owned(), author.clone());
        Edit::Add(Note { kind: item.kind, about, text, author, turn: None, noted_at: Timestamp::now() })
    });
    gone.map(|(id, _)| Edit::Remove(*id)).chain(new).collect()
}
