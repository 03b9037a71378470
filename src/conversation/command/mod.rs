//! Slash commands. Each is one row of `COMMANDS`, and returns its effect as changes that commit with its fate.

mod approval;
mod asking;
mod basics;
mod jobs;
mod memory;
mod model;
mod people;
mod personality;
mod sessions;
mod skills;
mod spending;

use futures_util::future::BoxFuture;

pub use asking::{is_for_background, is_steering, request_in};
pub use people::verdict_on;

use super::Conversations;
use crate::message::{Caller, Fate, LaneId, MenuEntry, Outgoing, Received, Role, SenderKind, Verdict};
use crate::store::{self, Change, Claim, Ending};
use crate::tool::permission;

macro_rules! run {
    ($handler:path) => {
        |conversations, invocation| Box::pin($handler(conversations, invocation))
    };
}

static COMMANDS: &[Command] = &[
    Command {
        names: &["new", "reset"],
        does: "Start a new conversation",
        who: Who::SpeaksForChat,
        when: When::InTurn,
        run: run!(basics::new),
    },
    Command {
        names: &["stop"],
        does: "Stop the answer in progress",
        who: Who::Anyone,
        when: When::AtOnce,
        run: run!(basics::stop),
    },
    Command {
        names: &["status"],
        does: "Show what I am doing",
        who: Who::Anyone,
        when: When::AtOnce,
        run: run!(basics::status),
    },
    Command {
        names: &["retry"],
        does: "Answer the last message again",
        who: Who::SpeaksForChat,
        when: When::AsATurn,
        run: run!(asking::retry),
    },
    Command {
        names: &["undo"],
        does: "Take back the last turn",
        who: Who::SpeaksForChat,
        when: When::InTurn,
        run: run!(sessions::undo),
    },
    Command {
        names: &["queue"],
        does: "Ask this once the answer in progress is done",
        who: Who::Anyone,
        when: When::AsATurn,
        run: run!(asking::queue),
    },
    Command {
        names: &["steer"],
        does: "Add to the request in progress",
        who: Who::Anyone,
        when: When::AsATurn,
        run: run!(asking::queue),
    },
    Command {
        names: &["background", "btw"],
        does: "Work on this apart from the conversation",
        who: Who::Anyone,
        when: When::InBackground,
        run: run!(asking::background),
    },
    Command {
        names: &["sessions"],
        does: "List earlier conversations",
        who: Who::Anyone,
        when: When::InTurn,
        run: run!(sessions::list),
    },
    Command {
        names: &["resume"],
        does: "Go back to an earlier conversation",
        who: Who::SpeaksForChat,
        when: When::InTurn,
        run: run!(sessions::resume),
    },
    Command {
        names: &["title"],
        does: "Name this conversation",
        who: Who::SpeaksForChat,
        when: When::InTurn,
        run: run!(sessions::title),
    },
    Command {
        names: &["branch"],
        does: "Go on in a copy of this conversation",
        who: Who::SpeaksForChat,
        when: When::InTurn,
        run: run!(sessions::branch),
    },
    Command {
        names: &["personality"],
        does: "Change my manner",
        who: Who::SpeaksForChat,
        when: When::InTurn,
        run: run!(personality::choose),
    },
    Command {
        names: &["approve"],
        does: "Allow the call that is waiting",
        who: Who::OwnersOnly,
        when: When::AtOnce,
        run: run!(approval::approve),
    },
    Command {
        names: &["deny"],
        does: "Refuse the call that is waiting",
        who: Who::OwnersOnly,
        when: When::AtOnce,
        run: run!(approval::deny),
    },
    Command {
        names: &["revoke"],
        does: "End an approval given with Always",
        who: Who::OwnersOnly,
        when: When::AtOnce,
        run: run!(approval::revoke),
    },
    Command {
        names: &["plan"],
        does: "Only read until a plan is approved",
        who: Who::OwnersOnly,
        when: When::InTurn,
        run: run!(approval::plan),
    },
    Command {
        names: &["model"],
        does: "Show or switch the model",
        who: Who::Owners,
        when: When::InTurn,
        run: run!(model::model),
    },
    Command {
        names: &["reasoning"],
        does: "Set how hard the model thinks",
        who: Who::Owners,
        when: When::InTurn,
        run: run!(model::reasoning),
    },
    Command {
        names: &["usage"],
        does: "Show spending and budgets",
        who: Who::Anyone,
        when: When::AtOnce,
        run: run!(spending::usage),
    },
    Command {
        names: &["context"],
        does: "Show what fills my window",
        who: Who::Anyone,
        when: When::InTurn,
        run: run!(spending::context),
    },
    Command {
        names: &["compress", "compact"],
        does: "Summarise the conversation so far",
        who: Who::SpeaksForChat,
        when: When::InTurn,
        run: run!(spending::compress),
    },
    Command {
        names: &["memory"],
        does: "Show or search my notes",
        who: Who::Anyone,
        when: When::InTurn,
        run: run!(memory::show),
    },
    Command {
        names: &["forget"],
        does: "Remove a note, or everything about you",
        who: Who::Anyone,
        when: When::InTurn,
        run: run!(memory::forget),
    },
    Command {
        names: &["skills"],
        does: "List the skills, each a command too",
        who: Who::Anyone,
        when: When::InTurn,
        run: run!(skills::skills),
    },
    Command {
        names: &["cron", "jobs"],
        does: "List and change reminders and jobs",
        who: Who::Anyone,
        when: When::InTurn,
        run: run!(jobs::cron),
    },
    Command {
        names: &["timezone"],
        does: "Show or set your time zone",
        who: Who::Anyone,
        when: When::InTurn,
        run: run!(jobs::timezone),
    },
    Command {
        names: &["whoami"],
        does: "Show your id and role",
        who: Who::Anyone,
        when: When::AtOnce,
        run: run!(people::whoami),
    },
    Command {
        names: &["link"],
        does: "Give your accounts one memory",
        who: Who::Anyone,
        when: When::InTurn,
        run: run!(people::link),
    },
    Command {
        names: &["why"],
        does: "Show why messages got no answer",
        who: Who::OwnersOnly,
        when: When::AtOnce,
        run: run!(people::why),
    },
    Command {
        names: &["admit"],
        does: "Let in whoever has this pairing code",
        who: Who::OwnersOnly,
        when: When::AtOnce,
        run: run!(people::admit),
    },
    Command {
        names: &["reject"],
        does: "Turn down whoever has this pairing code",
        who: Who::OwnersOnly,
        when: When::AtOnce,
        run: run!(people::reject),
    },
    Command {
        names: &["help", "start", "commands"],
        does: "List the commands",
        who: Who::Anyone,
        when: When::AtOnce,
        run: run!(basics::help),
    },
];

pub struct Command {
    /// The first is the one shown.
    names: &'static [&'static str],
    does: &'static str,
    who: Who,
    pub when: When,
    run: for<'a> fn(&'a Conversations, &'a Invocation<'a>) -> BoxFuture<'a, store::Result<Ending>>,
}

#[derive(Clone, Copy)]
enum Who {
    Anyone,
    /// Anyone in their own private chat, and owners in a group.
    SpeaksForChat,
    Owners,
    /// No rule can grant it.
    OwnersOnly,
}

#[derive(Clone, Copy, PartialEq)]
pub enum When {
    /// Overtakes the lane, so it must be quick, and read-only, a stop or an approval.
    AtOnce,
    InTurn,
    /// In its turn, and the model answers it.
    AsATurn,
    /// As a turn, in a lane of its own.
    InBackground,
}

impl When {
    pub fn is_a_turn(self) -> bool {
        matches!(self, Self::AsATurn | Self::InBackground)
    }
}

pub struct Invocation<'a> {
    pub message: &'a Received,
    pub caller: &'a Caller,
    pub lane: &'a LaneId,
    /// Held by a command that runs in its turn.
    pub claim: Option<&'a Claim>,
}

pub fn menu() -> Vec<MenuEntry> {
    COMMANDS.iter().map(|command| MenuEntry { name: command.names[0], description: command.does }).collect()
}

/// The name and the argument of what looks like a command, known or not. A path such as `/etc/hosts` does not.
pub fn words(message: &Received) -> Option<(&str, &str)> {
    let text = message.content()?.text.strip_prefix('/')?;
    let (name, argument) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let name = name.split_once('@').map_or(name, |(name, _other_bot)| name);
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then_some((name, argument.trim()))
}

pub fn of(message: &Received) -> Option<&'static Command> {
    let (name, _) = words(message)?;
    COMMANDS.iter().find(|command| command.names.iter().any(|known| known.eq_ignore_ascii_case(name)))
}

impl Command {
    fn is_for(&self, caller: &Caller, conversations: &Conversations) -> bool {
        match (self.who, permission::for_command(&conversations.permissions, self.names[0], caller)) {
            (Who::OwnersOnly, _) | (Who::Owners, None) => caller.role == Role::Owner,
            (_, Some(ruled)) => ruled,
            (Who::Anyone, None) => true,
            (Who::SpeaksForChat, None) => caller.speaks_for_chat(),
        }
    }

    pub fn refusal(&self, message: &Received, caller: &Caller, conversations: &Conversations) -> Option<Ending> {
        let name = self.names[0];
        (!self.is_for(caller, conversations)).then(|| {
            let verdict = Verdict::new(Fate::Refused, "command", format!("/{name} is for owners there"));
            let verdict = verdict.fix(match message.inbound.sender.kind {
                SenderKind::Anonymous => "send it under your own name; an anonymous sender is never an owner".into(),
                _ if matches!(self.who, Who::OwnersOnly) => {
                    format!("add \"{}\" to owners in config.yaml, if they should be one", caller.person)
                }
                _ => format!(
                    "grant it with {{tool: /{name}, person: \"{}\"}} under permissions.allow in config.yaml",
                    caller.person
                ),
            });
            // Whoever pressed a button that is not theirs must not take it from the owner.
            Ending::from(verdict).with(Change::Say(Outgoing {
                dismisses: None,
                ..message.reply(format!("Only my owner can use /{name} here."))
            }))
        })
    }

    pub async fn run(&self, conversations: &Conversations, invocation: Invocation<'_>) -> store::Result<Ending> {
        match self.refusal(invocation.message, invocation.caller, conversations) {
            Some(refusal) => Ok(refusal),
            None => (self.run)(conversations, &invocation).await,
        }
    }
}

impl Invocation<'_> {
    fn argument(&self) -> &str {
        words(self.message).map_or("", |(_, argument)| argument)
    }

    fn done(&self) -> Ending {
        let name = of(self.message).map_or("", |command| command.names[0]);
        Verdict::new(Fate::Answered, "command", format!("ran /{name}")).into()
    }

    fn reply(&self, text: impl Into<String>) -> Ending {
        self.done().replying(self.message, text)
    }
}
