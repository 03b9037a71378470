//! Every command: its names, what it does, who may use it, when it runs, and its function.

use super::{
    Command, When, Who, approval, asking, basics, council, jobs, memory, model, people, personality, plugins, sessions,
    skills, spending,
};
use crate::message::{Language, MenuEntry, words};

macro_rules! command {
    ($names:expr, $does:ident, $who:ident, $when:ident, $handler:path) => {
        Command {
            names: &$names,
            does: words::$does,
            who: Who::$who,
            when: When::$when,
            run: |conversations, invocation| Box::pin($handler(conversations, invocation)),
        }
    };
}

pub static COMMANDS: &[Command] = &[
    command!(["new", "reset"], DOES_NEW, SpeaksForChat, InTurn, basics::new),
    command!(["stop"], DOES_STOP, Anyone, AtOnce, basics::stop),
    command!(["status"], DOES_STATUS, Anyone, AtOnce, basics::status),
    command!(["retry"], DOES_RETRY, SpeaksForChat, AsATurn, asking::retry),
    command!(["undo"], DOES_UNDO, SpeaksForChat, InTurn, sessions::undo),
    command!(["queue"], DOES_QUEUE, Anyone, AsATurn, asking::queue),
    command!(["steer"], DOES_STEER, Anyone, AsATurn, asking::queue),
    command!(["background", "btw"], DOES_BACKGROUND, Anyone, InBackground, asking::background),
    command!(["council"], DOES_COUNCIL, Owners, AsATurn, council::convene),
    command!(["sessions"], DOES_SESSIONS, Anyone, InTurn, sessions::list),
    command!(["resume"], DOES_RESUME, SpeaksForChat, InTurn, sessions::resume),
    command!(["title"], DOES_TITLE, SpeaksForChat, InTurn, sessions::title),
    command!(["branch"], DOES_BRANCH, SpeaksForChat, InTurn, sessions::branch),
    command!(["personality"], DOES_PERSONALITY, SpeaksForChat, InTurn, personality::choose),
    command!(["approve"], DOES_APPROVE, OwnersOnly, AtOnce, approval::approve),
    command!(["deny"], DOES_DENY, OwnersOnly, AtOnce, approval::deny),
    command!(["revoke"], DOES_REVOKE, OwnersOnly, AtOnce, approval::revoke),
    command!(["plan"], DOES_PLAN, OwnersOnly, InTurn, approval::plan),
    command!(["model"], DOES_MODEL, Owners, InTurn, model::model),
    command!(["reasoning"], DOES_REASONING, Owners, InTurn, model::reasoning),
    command!(["usage"], DOES_USAGE, Anyone, AtOnce, spending::usage),
    command!(["context"], DOES_CONTEXT, Anyone, InTurn, spending::context),
    command!(["compress", "compact"], DOES_COMPRESS, SpeaksForChat, InTurn, spending::compress),
    command!(["memory"], DOES_MEMORY, Anyone, InTurn, memory::show),
    command!(["forget"], DOES_FORGET, Anyone, InTurn, memory::forget),
    command!(["skills"], DOES_SKILLS, Anyone, InTurn, skills::skills),
    command!(["plugin"], DOES_PLUGIN, Anyone, InTurn, plugins::plugin),
    command!(["cron", "jobs"], DOES_CRON, Anyone, InTurn, jobs::cron),
    command!(["timezone"], DOES_TIMEZONE, Anyone, InTurn, jobs::timezone),
    command!(["whoami", "profile"], DOES_WHOAMI, Anyone, AtOnce, people::whoami),
    command!(["link"], DOES_LINK, Anyone, InTurn, people::link),
    command!(["why"], DOES_WHY, OwnersOnly, AtOnce, people::why),
    command!(["admit"], DOES_ADMIT, OwnersOnly, AtOnce, people::admit),
    command!(["reject"], DOES_REJECT, OwnersOnly, AtOnce, people::reject),
    command!(["help", "start", "commands"], DOES_HELP, Anyone, AtOnce, basics::help),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    COMMANDS.iter().map(|command| command.names[0])
}

pub fn is_built_in(name: &str) -> bool {
    COMMANDS.iter().any(|command| command.names.contains(&name))
}

pub fn menu(language: Language) -> Vec<MenuEntry> {
    let entry = |Command { names, does, .. }: &'static Command| MenuEntry {
        name: names[0],
        description: does.get(language),
        descriptions: does,
    };
    COMMANDS.iter().map(entry).collect()
}
