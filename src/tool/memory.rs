//! The `memory` tool: notes that outlive a conversation, kept for one audience.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Context, Impact, Output, Tool, ToolError, parse, spec};
use crate::memory::{Edit, Notebook, holding, may_change};
use crate::message::text::one_line;
use crate::message::{Caller, ToolSpec, Words, words};
use crate::store::{Note, NoteKind};

pub struct Remember(pub Arc<dyn Notebook>);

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
    kind: Option<NoteKind>,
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
impl Tool for Remember {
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

    async fn call(&self, arguments: &str, Context { caller, turn, .. }: Context<'_>) -> Result<Output, ToolError> {
        let Arguments { operation, target, operations } = parse(arguments)?;
        let blank = Note {
            kind: operation.kind.unwrap_or_default(),
            about: (target == Some(Target::User)).then(|| caller.name.clone()),
            text: String::new(),
            author: caller.person.clone(),
            turn: Some(turn),
            noted_at: Timestamp::now(),
        };
        let notes = self.0.all(&caller.audience).await?;
        let mut batch = Batch { caller, blank, notes, edits: Vec::new(), shown: Vec::new() };
        for operation in if operations.is_empty() { vec![operation] } else { operations } {
            batch.apply(operation)?;
        }
        let notice = (!batch.shown.is_empty()).then(|| words::lines(batch.shown));
        let changes = self.0.edit(&caller.audience, batch.edits).await?;
        Ok(Output { text: "Done. Now answer the user.".into(), changes, notice, ends_turn: false })
    }
}

struct Batch<'a> {
    caller: &'a Caller,
    /// What the batch's new notes have in common.
    blank: Note,
    notes: Vec<(i64, Note)>,
    edits: Vec<Edit>,
    shown: Vec<Words>,
}

impl Batch<'_> {
    fn apply(&mut self, Operation { action, content, old_text, kind }: Operation) -> Result<(), ToolError> {
        let mut note = self.blank.clone();
        if action != Action::Add {
            let old = self.remove(&given(old_text, "old_text")?)?;
            // A note about someone stays theirs to forget, whoever corrects it.
            let author = if old.about.is_some() { old.author } else { note.author };
            note = Note { kind: old.kind, about: old.about, author, ..note };
        }
        if action != Action::Remove {
            self.add(Note { kind: kind.unwrap_or(note.kind), text: given(content, "content")?, ..note });
        }
        Ok(())
    }

    fn add(&mut self, note: Note) {
        if !self.notes.iter().any(|(_, kept)| kept.text == note.text && kept.about == note.about) {
            self.shown.push(words::noted(&note.text));
            self.edits.push(Edit::Add(note));
        }
    }

    fn remove(&mut self, words: &str) -> Result<Note, ToolError> {
        let (id, note) = match holding(&self.notes, words).as_slice() {
            [only] => (*only).clone(),
            [] => return Err(ToolError("no note holds those words".into())),
            several => {
                let texts: Vec<_> = several.iter().take(10).map(|(_, note)| one_line(&note.text, 100)).collect();
                return Err(ToolError(format!("several notes hold those words; give more of one: {texts:?}")));
            }
        };
        if !may_change(self.caller, &note) {
            return Err(ToolError("someone else had that noted, and only they or an owner can change it".into()));
        }
        self.notes.retain(|(kept, _)| *kept != id);
        self.shown.push(words::unnoted(&note.text));
        self.edits.push(Edit::Remove(id));
        Ok(note)
    }
}

fn given(text: Option<String>, argument: &str) -> Result<String, ToolError> {
    let text = text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
    text.ok_or_else(|| ToolError(format!("`{argument}` is needed")))
}
