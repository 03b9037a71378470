//! Who may make which call. A deny rule wins, then an ask rule, then an allow rule, and then the defaults.
//!
//! No ruling reaches secrets, the config, the database or another audience: the sandbox hides those from every call.

use async_trait::async_trait;
use serde_json::Value;

use super::{Context, Impact};
use crate::config::{IdList, Permissions, Rule};
use crate::message::{Caller, ChatKind, Overrides, Progress, Role, ToolCall, Words, words};
use crate::model::Route;
use crate::store;

/// In a shell, each of these starts another command or moves its output.
const SHELL_SYNTAX: [char; 10] = [';', '&', '|', '`', '$', '(', ')', '<', '>', '\n'];
/// A rule that grants a command does not also grant these, unless it names them.
const WIDENINGS: [&str; 3] = ["allow_read", "allow_write", "allow_hosts"];
/// Nobody is there to answer a sub-agent, and a job would be free of its role's limits.
const NOT_FOR_SUB_AGENTS: [&str; 3] = ["clarify", "submit_plan", "cronjob"];

#[derive(Clone, Debug, PartialEq)]
pub enum Need {
    /// Chat, the web, and the audience's own memory and files.
    Nothing,
    /// A command or a change of files inside the sandbox.
    Sandbox,
    /// More than that. Says what, for the owner who is asked.
    Tap(Words),
    /// A tap too, for which the owner is shown the diff in place of the arguments.
    Edit { what: Words, diff: String },
}

#[derive(Debug, PartialEq)]
pub enum Ruling {
    Allow,
    Ask(Words),
    Deny(String),
}

/// One call that wants to run.
pub struct Petition<'a> {
    pub call: &'a ToolCall,
    /// Which of the turn's model calls made it.
    pub step: usize,
    pub need: Need,
    pub impact: Impact,
    pub context: Context<'a>,
    pub route: &'a Route,
    /// What people have lately said to the bot, oldest first.
    pub requests: Vec<&'a str>,
    pub progress: &'a dyn Progress,
}

pub enum Clearance {
    Granted { is_trusted: bool },
    Denied(String),
}

/// Decides a petition, asking an owner if it must.
#[async_trait]
pub trait Gate: Send + Sync {
    async fn clear(&self, petition: Petition<'_>) -> store::Result<Clearance>;
}

pub fn ruling(permissions: &Permissions, call: &ToolCall, need: &Need, caller: &Caller) -> Ruling {
    let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    let any =
        |rules: &[Rule], grants: bool| rules.iter().any(|rule| applies(rule, &call.name, &arguments, caller, grants));
    let (name, is_granted) = (&call.name, any(&permissions.allow, true));
    match (need, caller.role) {
        _ if !is_offered(name, caller) => Ruling::Deny(match &caller.overrides.duty {
            Some(duty) => format!("{name} is not among the tools of this sub-agent ({}).", duty.role),
            None => format!("{name} is not among this group's `tools` in config.yaml."),
        }),
        _ if any(&permissions.deny, false) => {
            Ruling::Deny("a rule under permissions.deny in config.yaml forbids this call.".into())
        }
        (Need::Tap(what) | Need::Edit { what, .. }, Role::Member) => {
            Ruling::Deny(format!("only an owner can ask for {what}."))
        }
        _ if any(&permissions.ask, false) => Ruling::Ask(words::FOR_A_RULE),
        (Need::Nothing, _) => Ruling::Allow,
        _ if is_granted => Ruling::Allow,
        (Need::Sandbox, Role::Member) => Ruling::Deny(format!(
            "{name} is for owners. One can grant it with {{tool: {name}, person: \"{}\"}} under permissions.allow in config.yaml.",
            caller.person
        )),
        (Need::Sandbox, Role::Owner) if caller.setting == ChatKind::Private => Ruling::Allow,
        (Need::Sandbox, Role::Owner) => Ruling::Ask(words::FOR_A_SHARED_CHAT),
        (Need::Tap(what) | Need::Edit { what, .. }, Role::Owner) => Ruling::Ask(what.clone()),
    }
}

/// The tools that only lead to others are always there.
pub fn is_offered(tool: &str, caller: &Caller) -> bool {
    let is_listed = |tools: &Vec<String>| tools.iter().any(|pattern| matches(pattern, tool));
    let Overrides { tools, duty, .. } = &*caller.overrides;
    if duty.is_some() && NOT_FOR_SUB_AGENTS.contains(&tool) {
        return false;
    }
    ["tool_search", "tool_call", "read_result", "submit_plan"].contains(&tool)
        || tools.iter().chain(duty.iter().flat_map(|duty| &duty.tool_lists)).all(is_listed)
}

/// Slash commands go by the same rules, under names such as `/model`. None leaves it to the command's own default.
pub fn for_command(permissions: &Permissions, command: &str, caller: &Caller) -> Option<bool> {
    // `tool: "*"` is about tools, and must neither grant nor forbid commands by accident.
    let names_it = |rule: &&Rule| {
        rule.tool.0.iter().any(|pattern| pattern.strip_prefix('/').is_some_and(|pattern| matches(pattern, command)))
    };
    let any = |rules: &[Rule]| rules.iter().filter(names_it).any(|rule| is_about(rule, caller));
    if any(&permissions.deny) { Some(false) } else { any(&permissions.allow).then_some(true) }
}

fn applies(rule: &Rule, tool: &str, arguments: &Value, caller: &Caller, grants: bool) -> bool {
    let fits = |(name, pattern): (&String, &String)| {
        let values = arguments[name].as_array().map_or(std::slice::from_ref(&arguments[name]), Vec::as_slice);
        let mut texts = values.iter().map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        if grants {
            texts.all(|text| surely_matches(pattern, name, &text))
        } else {
            texts.any(|text| might_match(pattern, &text))
        }
    };
    let is_unnamed_widening = |name: &&str| {
        arguments[name].as_array().is_some_and(|wanted| !wanted.is_empty()) && !rule.arguments.contains_key(*name)
    };
    // A script can run commands, so what holds back all of those holds it back too.
    let is_as_terminal = |pattern: &str| !grants && tool == "execute_code" && matches(pattern, "terminal");
    rule.tool.0.iter().any(|pattern| matches(pattern, tool) || is_as_terminal(pattern))
        && is_about(rule, caller)
        && rule.arguments.iter().all(fits)
        && !(grants && WIDENINGS.iter().any(is_unnamed_widening))
}

fn is_about(rule: &Rule, caller: &Caller) -> bool {
    // An audience's name ends in its chat's: `group:telegram:-100`, `person:telegram:1001`.
    let chat = caller.audience.as_str().split_once(':').map_or("", |(_, chat)| chat);
    let lists = |list: &Option<IdList>, id: &str| {
        list.as_ref().is_none_or(|list| list.0.iter().any(|listed| listed.eq_ignore_ascii_case(id)))
    };
    rule.role.is_none_or(|role| role == caller.role)
        && lists(&rule.person, caller.person.as_str())
        && (lists(&rule.chat, chat) || caller.places.iter().any(|place| lists(&rule.chat, place.as_str())))
}

/// `git *` must not grant `git log; rm -r .`, nor `docs/*` grant `docs/../x`.
fn surely_matches(pattern: &str, argument: &str, text: &str) -> bool {
    let escapes = |text: &str| {
        if argument == "command" { text.matches(SHELL_SYNTAX).count() } else { text.matches("..").count() }
    };
    pattern == "*" || (matches(pattern, text) && escapes(text) <= escapes(pattern))
}

/// `rm *` also catches `cd x &&  rm y`. A shell has other ways to spell it, so this is a guard rail and no wall.
fn might_match(pattern: &str, text: &str) -> bool {
    let pieces = text.split(SHELL_SYNTAX).map(|piece| piece.split_whitespace().collect::<Vec<_>>().join(" "));
    matches(pattern, text)
        || pieces.into_iter().any(|piece| matches(pattern, piece.trim_start_matches("./")) || matches(pattern, &piece))
}

/// `*` stands for any text.
pub fn matches(pattern: &str, text: &str) -> bool {
    let mut pieces = pattern.split('*');
    let Some(mut rest) = text.strip_prefix(pieces.next().unwrap_or_default()) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    for piece in pieces {
        let Some((_, after)) = rest.split_once(piece) else { return false };
        rest = after;
    }
    rest.ends_with(last)
}
