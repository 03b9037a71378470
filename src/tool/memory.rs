//! The `memory` tool: notes that outlive a conversation, kept for one audience.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Context, Impact, Output, Tool, ToolError, parse, spec};
use crate::message::text::one_line;
use crate::message::{Caller, ToolSpec};
use crate::store::{Change, Note, Store};

pub struct Memory(pub Store);

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    #[serde(flatten)]
    operation: Operation,
    /// user: about the person speaking. memory: anything else.
    target: Option<Target>,
    /// Hermes's batch form, accepted and not advertised.
    #[serde(default)]
    #[schemars(skip)]
    operations: Vec<Operation>,
}

#[derive(Deserialize, JsonSchema)]
struct Operation {
    #[serde(default)]
    action: Action,
    /// The fact, in one short sentence.
    content: Option<String>,
    /// For replace and remove: words found in the old note.
    old_text: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    #[default]
    Add,
    Replace,
    Remove,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Target {
    User,
    Memory,
}

#[async_trait]
impl Tool for Memory {
    fn spec(&self) -> ToolSpec {
        spec::<Arguments>(
            "memory",
            "Keep a lasting fact, preference or correction for later conversations. Not for small talk.",
        )
    }

    fn is_common(&self) -> bool {
        true
    }

    fn impact(&self) -> Impact {
        Impact::Transactional
    }

    async fn call(&self, arguments: &str, Context { caller, .. }: Context<'_>) -> Result<Output, ToolError> {
        let Arguments { operation, target, operations } = parse(arguments)?;
        let about = (target == Some(Target::User)).then(|| caller.name.clone());
        let mut edit = Edit {
            caller,
            about,
            notes: self.0.notes(&caller.audience).await?,
            changes: Vec::new(),
            shown: Vec::new(),
        };
        for operation in if operations.is_empty() { vec![operation] } else { operations } {
            edit.apply(operation)?;
        }
        let notice = (!edit.shown.is_empty()).then(|| edit.shown.join("\n"));
        Ok(Output { text: "Done. Now answer the user.".into(), changes: edit.changes, notice, ends_turn: false })
    }
}

struct Edit<'a> {
    caller: &'a Caller,
    about: Option<String>,
    notes: Vec<(i64, Note)>,
    changes: Vec<Change>,
    shown: Vec<String>,
}

impl Edit<'_> {
    fn apply(&mut self, Operation { action, content, old_text }: Operation) -> Result<(), ToolError> {
        let mut about = self.about.clone();
        if action != Action::Add {
            about = self.remove(&given(old_text, "old_text")?)?.about;
        }
        if action != Action::Remove {
            self.add(Note { about, text: given(content, "content")?, author: self.caller.person.clone() });
        }
        Ok(())
    }

    fn add(&mut self, note: Note) {
        if !self.notes.iter().any(|(_, kept)| kept.text == note.text && kept.about == note.about) {
            self.shown.push(format!("📝 Remembered: {}", note.text));
            self.changes.push(Change::AddNote { audience: self.caller.audience.clone(), note });
        }
    }

    fn remove(&mut self, words: &str) -> Result<Note, ToolError> {
        let holds_words = |(_, note): &(i64, Note)| note.text.to_lowercase().contains(&words.to_lowercase());
        let matching: Vec<usize> = (0..self.notes.len()).filter(|at| holds_words(&self.notes[*at])).collect();
        let exact = matching.iter().find(|at| self.notes[**at].1.text == words);
        let (id, note) = match (exact, matching.as_slice()) {
            (Some(at), _) | (None, [at]) => self.notes.remove(*at),
            (None, []) => return Err(ToolError("no note holds those words".into())),
            (None, several) => {
                let texts: Vec<_> = several.iter().take(10).map(|at| one_line(&self.notes[*at].1.text, 100)).collect();
                return Err(ToolError(format!("several notes hold those words; give more of one: {texts:?}")));
            }
        };
        if note.author != self.caller.person && !self.caller.speaks_for_chat() {
            return Err(ToolError("someone else had that noted, and only they or an owner can change it".into()));
        }
        self.shown.push(format!("📝 Forgot: {}", note.text));
        self.changes.push(Change::RemoveNote { audience: self.caller.audience.clone(), id });
        Ok(note)
    }
}

fn given(text: Option<String>, argument: &str) -> Result<String, ToolError> {
    let text = text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
    text.ok_or_else(|| ToolError(format!("`{argument}` is needed")))
}
