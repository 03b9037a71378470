//! One platform's section, with who is admitted through it.

use serde_json::{Map, Value};

use super::plan::{Left, Plan};
use super::tree;
use crate::config::AccessSettings;
use crate::message::{Chat, ChatId, ChatKind, PersonId, PlatformName, Recipient, ThreadId};
use crate::platform::{KINDS, Kind};

#[derive(Clone)]
pub struct Door {
    pub kind: &'static Kind,
    pub allow_from: Vec<String>,
    /// The section's other keys.
    pub settings: Map<String, Value>,
}

impl Door {
    pub fn people(&self) -> impl Iterator<Item = PersonId> {
        self.allow_from.iter().map(|id| person(self.kind, id))
    }

    /// Whether it is open to all, which also takes a switch in `.env`.
    fn is_open(&self) -> bool {
        ["dm_policy", "group_policy"].iter().any(|key| self.settings.get(*key).is_some_and(|policy| policy == "open"))
    }
}

/// Writes the doors as settings, and takes out of `.env` whatever else would turn a platform on or let someone in.
pub fn settle(plan: &mut Plan) {
    for kind in KINDS {
        let door = plan.doors.iter().find(|door| door.kind.name == kind.name).cloned();
        let switch = AccessSettings::open_switch(kind.name);
        let lists = [format!("{}_ALLOWED_USERS", kind.name.to_uppercase()), switch.clone()];
        for key in lists.into_iter().chain(door.is_none().then(|| kind.secret.to_owned())) {
            if plan.env.remove(&key).is_some() {
                plan.left
                    .add(key, "its platform is turned off there, or is reached in a way that talaria does not have");
            }
        }
        let Some(door) = door else { continue };
        plan.env.extend(door.is_open().then(|| (switch, "true".into())));
        for (key, value) in door.settings.into_iter().chain([("allow_from".into(), door.allow_from.into())]) {
            plan.set(&format!("platforms.{}.{key}", kind.name), value);
        }
    }
}

/// Those that are ids on this platform, each once.
pub fn checked(kind: &Kind, of: ChatKind, ids: impl IntoIterator<Item = String>, left: &mut Left) -> Vec<String> {
    let mut good = Vec::new();
    for id in ids {
        match if id == "*" { Err("`*` names nobody here; list the ids") } else { (kind.check_id)(&id, of) } {
            Ok(()) if good.contains(&id) => {}
            Ok(()) => good.push(id),
            Err(fault) => left.add(format!("{}:{id}", kind.name), format!("not admitted: {fault}")),
        }
    }
    good
}

pub fn person(kind: &Kind, id: &str) -> PersonId {
    PersonId::new(format!("{}:{id}", kind.name))
}

/// None if that is no id on this platform.
pub fn place(kind: &Kind, of: ChatKind, id: &str, thread: Option<String>) -> Option<Recipient> {
    (kind.check_id)(id, of).ok()?;
    let chat = Chat { platform: PlatformName::new(kind.name), id: ChatId::new(id), kind: of };
    Some(Recipient { chat, thread: thread.map(ThreadId::new), reply_to: None, context: None })
}

/// The patterns that are plain words.
pub fn wake_words(patterns: tree::Tree, left: &mut Left) -> Vec<String> {
    let mut words = Vec::new();
    for pattern in patterns.items().iter().filter_map(|pattern| tree::scalar(&pattern.0)) {
        let word = pattern.replace("(?i)", "").replace(r"\b", "");
        if word.chars().all(|c| c.is_alphanumeric() || " @-_".contains(c)) {
            words.push(word);
        } else {
            left.add(format!("the mention pattern {pattern}"), "wake_words takes words, not regular expressions");
        }
    }
    words
}
