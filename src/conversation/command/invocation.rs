//! One use of a command: what it was given, and the ways to answer it.

use super::parse::{of, with_mark, words};
use crate::message::text::{folded, narrowed};
use crate::message::{Button, Caller, Fate, LaneId, Outgoing, Received, Verdict, Words};
use crate::platform::Kind;
use crate::store::{Change, Claim, Ending};

pub struct Invocation<'a> {
    pub message: &'a Received,
    pub caller: &'a Caller,
    pub lane: &'a LaneId,
    /// Held by a command that runs in its turn.
    pub claim: Option<&'a Claim>,
}

impl Invocation<'_> {
    /// As it was typed.
    pub(super) fn argument(&self) -> &str {
        words(self.message).map_or("", |(_, argument)| argument)
    }

    /// The argument where it is a code, a number or a word of ours.
    pub(super) fn keyword(&self) -> String {
        folded(self.argument())
    }

    /// The argument where it holds an id or a name, whose letter case may count.
    pub(super) fn identifier(&self) -> String {
        narrowed(self.argument())
    }

    pub(super) fn done(&self) -> Ending {
        let name = of(self.message).map_or("", |command| command.names[0]);
        Verdict::new(Fate::Answered, "command", format!("ran /{name}")).into()
    }

    pub(super) fn outgoing(&self, words: Words) -> Outgoing {
        self.message.reply(with_mark(
            words.get(self.caller.language),
            Kind::command_mark_on(&self.message.inbound.chat.platform),
        ))
    }

    pub(super) fn end(&self, ending: impl Into<Ending>, words: Words) -> Ending {
        ending.into().with(Change::Say(self.outgoing(words)))
    }

    pub(super) fn reply(&self, words: Words) -> Ending {
        self.end(self.done(), words)
    }

    /// A warning, with a button that sends `command`.
    pub(super) fn confirm(&self, warning: Words, label: Words, command: String) -> Ending {
        let buttons = vec![Button::sending(command, &label, self.caller.language)];
        self.done().with(Change::Say(Outgoing { buttons, ..self.outgoing(warning) }))
    }
}
