//! Who someone is, and under which nick they were last seen.

use std::collections::HashMap;

use parking_lot::Mutex;

use crate::message::UserId;

const MOST_REMEMBERED: usize = 1000;

/// It never holds `!`, and never begins as a channel does.
pub fn account_id(account: &str) -> UserId {
    escaped(account, "%/ !#&")
}

/// For someone without an account, from `nick!user@host`. Whoever takes only their nick is someone else.
pub fn anonymous_id(nick: &str, user_at_host: &str) -> UserId {
    UserId::new(format!("{}!{}", escaped(nick, "%/#&"), escaped(user_at_host, "%/")))
}

fn escaped(name: &str, reserved: &str) -> UserId {
    let escape = |c: char| match reserved.contains(c) || c.is_ascii_control() {
        true => format!("%{:02x}", u32::from(c)),
        false => c.to_ascii_lowercase().to_string(),
    };
    UserId::new(name.chars().map(escape).collect::<String>())
}

/// Only hints of where to look.
#[derive(Default)]
pub(super) struct Nicks(Mutex<HashMap<UserId, String>>);

impl Nicks {
    pub fn note(&self, person: &UserId, nick: &str) {
        let mut nicks = self.0.lock();
        if nicks.len() >= MOST_REMEMBERED {
            nicks.clear();
        }
        nicks.insert(person.clone(), nick.into());
    }

    pub fn rename(&self, old: &str, new: &str) {
        self.0.lock().values_mut().filter(|nick| *nick == old).for_each(|nick| *nick = new.into());
    }

    pub fn of(&self, person: &UserId) -> Option<String> {
        self.0.lock().get(person).cloned()
    }
}
