//! `@file:`, `@folder:`, `@diff`, `@staged`, `@git:` and `@url:`. Each stands for a tool call, and passes the same gate.

use serde_json::{Value, json};

use super::turn::Turn;
use crate::message::text::{one_line, tokens_in};
use crate::message::{Attached, Event, InboxId, Said, ToolCall, Words, words};
use crate::store;

const MOST_REFERENCES: usize = 10;
const MOST_FILES_LISTED: usize = 200;
const MOST_COMMITS: u64 = 10;
const LONGEST_SHOWN: usize = 200;
/// No text takes more characters than this for a token, by our count.
const CHARACTERS_PER_TOKEN: usize = 4;
/// Words that arrive in a person's name and are not theirs.
const RELAYED: [&str; 2] = ["[Forwarded from ", "[Automatic report: "];

#[derive(Debug, PartialEq)]
struct Reference {
    written: String,
    tool: &'static str,
    arguments: Value,
}

impl Turn<'_> {
    /// Logs what the messages since the last reply refer to, unless the log has it already.
    pub(super) async fn attach_references(&mut self) -> store::Result<()> {
        // A job's prompt holds what scripts, events and earlier runs have put in it, and a sub-agent's a model's words.
        if self.is_unattended() {
            return Ok(());
        }
        let unanswered =
            self.own_entries().map(|entry| &entry.event).take_while(|event| !matches!(event, Event::Replied(_)));
        let (mut wanted, mut done, mut used) = (Vec::new(), Vec::new(), 0);
        for event in unanswered {
            match event {
                Event::Said(said) => drop(wanted.splice(..0, references(said).map(|found| (said.message, found)))),
                Event::Attached(attached) if attached.message.is_some() => {
                    done.push(attached.source.clone());
                    used += tokens_in(&attached.text);
                }
                _ => {}
            }
        }
        for (message, reference) in wanted {
            if !done.contains(&reference.written) && done.len() <= MOST_REFERENCES {
                used += self.attach(message, &reference, done.len(), used).await?;
                done.push(reference.written);
            }
        }
        Ok(())
    }

    /// `used` is the tokens that the `count` references before it took. Returns those that this one takes.
    async fn attach(&mut self, message: InboxId, reference: &Reference, count: usize, used: u32) -> store::Result<u32> {
        let room = self.room_for_history().await.now;
        let (read, mut changes) = if count < MOST_REFERENCES {
            let call = ToolCall {
                id: format!("reference-{count}"),
                name: reference.tool.into(),
                arguments: reference.arguments.to_string(),
                flaw: None,
            };
            let answer = self.answer(&call, room as usize * CHARACTERS_PER_TOKEN).await?;
            (
                if answer.result.is_error { Err(Words::from(answer.result.text)) } else { Ok(answer.result.text) },
                answer.changes,
            )
        } else {
            (Err(words::too_many_references(MOST_REFERENCES)), Vec::new())
        };
        let read = read.and_then(|text| match used.saturating_add(tokens_in(&text)) {
            total if total > room / 2 => Err(words::REFERENCE_TOO_LARGE),
            total => Ok((text, total)),
        });
        let name = one_line(&reference.written, LONGEST_SHOWN);
        let text = match read {
            Ok((text, total)) => {
                if used <= room / 4 && total > room / 4 {
                    changes.push(self.notice(words::references_are_large(&name)));
                }
                text
            }
            Err(why) => {
                changes.push(self.notice(words::not_attached(&name, why.map(|why| one_line(why, LONGEST_SHOWN)))));
                format!("Not attached, as the sender has been told. {why}")
            }
        };
        let tokens = tokens_in(&text);
        changes.push(self.append(Event::Attached(Attached {
            message: Some(message),
            source: reference.written.clone(),
            text,
        })));
        self.commit(changes).await?;
        Ok(tokens)
    }
}

fn references(said: &Said) -> impl Iterator<Item = Reference> {
    let is_own = !RELAYED.iter().any(|opening| said.text.starts_with(opening));
    references_in(if is_own { said.typed_and_added().0 } else { "" })
}

fn references_in(text: &str) -> impl Iterator<Item = Reference> {
    text.match_indices('@').filter_map(|(at, _)| {
        let (before, rest) = text.split_at(at);
        // Not in an address such as `me@diff.org`.
        (!before.ends_with(|c: char| c.is_ascii_alphanumeric() || "/._-`".contains(c))).then(|| parsed(rest))?
    })
}

fn parsed(text: &str) -> Option<Reference> {
    let written = first_word(text);
    let (kind, target) = written.split_once(':').unwrap_or((written, ""));
    let git = |command: String| ("terminal", json!({ "command": command }));
    let (tool, arguments) = match (kind, target) {
        ("@diff", "") => git("git diff".into()),
        ("@staged", "") => git("git diff --staged".into()),
        (_, "") => return None,
        ("@git", count) => git(format!("git log -p -n {}", count.parse::<u64>().ok()?.clamp(1, MOST_COMMITS))),
        ("@url", url) => ("web_extract", json!({ "urls": [url] })),
        ("@folder", path) => (
            "search_files",
            json!({"target": "files", "pattern": "", "path": path.trim_matches('"'), "limit": MOST_FILES_LISTED}),
        ),
        ("@file", target) => {
            let ranged = target.rsplit_once(':').and_then(|(path, lines)| Some((path, line_range(lines)?)));
            let (path, (offset, limit)) = ranged.unwrap_or((target, (1, u32::MAX)));
            ("read_file", json!({"path": path.trim_matches('"'), "offset": offset, "limit": limit}))
        }
        _ => return None,
    };
    Some(Reference { written: written.to_owned(), tool, arguments })
}

/// Up to white space outside quotation marks, and without the punctuation of the sentence around it.
fn first_word(text: &str) -> &str {
    let mut is_quoted = false;
    let mut previous = '@';
    let ends = |c: char| {
        is_quoted = if c == '"' { !is_quoted && previous == ':' } else { is_quoted };
        previous = c;
        c == '\n' || (!is_quoted && (c.is_whitespace() || "，。？！、".contains(c)))
    };
    let word = text.split(ends).next().unwrap_or_default();
    let is_a_dot_path = word.ends_with(":.") || word.ends_with("/.");
    let is_punctuation = |c: char| ".,;!?".contains(c) || (c == ')' && !word.contains('('));
    if is_a_dot_path { word } else { word.trim_end_matches(is_punctuation) }
}

/// `10-25` or `10`, as the first line and a count.
fn line_range(lines: &str) -> Option<(u32, u32)> {
    let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
    let (first, last) = (first.parse::<u32>().ok()?.max(1), last.parse::<u32>().ok()?);
    Some((first, last.checked_sub(first)? + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_are_told_from_the_words_around_them() {
        let text = "me@diff.org @diffs @git:x (@git:99), 看@file:笔记.md，@file:\"a b.txt\":2-4. @folder:. `@staged`";
        let found: Vec<Value> = references_in(text).map(|reference| reference.arguments).collect();
        assert_eq!(found.len(), 4);
        assert_eq!(found[0]["command"], "git log -p -n 10");
        assert_eq!(found[1]["path"], "笔记.md");
        assert_eq!(found[2], json!({"path": "a b.txt", "offset": 2, "limit": 3}));
        assert_eq!(found[3]["path"], ".");
    }
}
