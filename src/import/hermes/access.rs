//! Hermes's platforms, and who was admitted on each. There a person was admitted in any group. Here a group is listed,
//! so those that the bot is known to be in are, each for the same people.

use std::path::Path;

use serde_json::{Value, json};

use super::jobs::Chats;
use super::{hermes_name, prefix};
use crate::config::foreign::{self, filled_in};
use crate::import::door::{self, Door, checked};
use crate::import::plan::Plan;
use crate::import::tree::{self, Tree, given};
use crate::message::{ChatKind, Problem};
use crate::platform::{KINDS, Kind};

/// One platform's settings, which stand in its section, in `.env`, or in both.
struct Section<'a> {
    kind: &'static Kind,
    tree: Tree,
    plan: &'a mut Plan,
}

/// What holds for every platform.
struct Shared {
    people: Vec<String>,
    is_open: bool,
    with_strangers: Option<String>,
}

pub fn read(plan: &mut Plan, config: &mut Tree, dir: &Path, chats: &Chats) -> Result<(), Problem> {
    let shared = Shared {
        people: tree::split(&plan.env.remove("GATEWAY_ALLOWED_USERS").unwrap_or_default()),
        is_open: plan.env.remove("GATEWAY_ALLOW_ALL_USERS").and_then(|text| tree::flag(&text)) == Some(true),
        with_strangers: config.text("unauthorized_dm_behavior"),
    };
    for kind in KINDS {
        let name = hermes_name(kind);
        let mut nested =
            config.take(&format!("platforms.{name}")).over(config.take(&format!("gateway.platforms.{name}")));
        let extra = nested.take("extra");
        let mut section = Section { kind, tree: config.take(name).over(extra).over(nested), plan };
        let is_off = section.tree.flag("enabled") == Some(false);
        section.move_credentials();
        if is_off || !section.plan.env.contains_key(kind.secret) {
            let Section { tree, plan, .. } = section;
            plan.left.all(tree, &format!("{name}."), "that platform is turned off there, or has no token in .env");
            continue;
        }
        let mut paired = Vec::new();
        for folder in ["platforms/pairing", "pairing"] {
            let approved = Tree(foreign::read_json(&dir.join(folder).join(format!("{name}-approved.json")))?);
            paired.extend(approved.entries().into_iter().map(|(id, _)| id));
            if !Tree(foreign::read_json(&dir.join(folder).join(format!("{name}-pending.json")))?).is_empty() {
                section.plan.left.add(format!("pending pairings on {name}"), "nobody had approved them");
            }
        }
        let door = section.door(&shared, paired, chats);
        let Section { tree, plan, .. } = section;
        plan.left.remains_of(tree, &format!("{name}."));
        plan.doors.push(door);
    }
    plan.left.all(config.take("platforms"), "platforms.", "talaria does not have that platform");
    Ok(())
}

/// Lists a group in the profile that it is routed to, on the terms on which the bot's other groups are listed.
pub fn admit_routed_group(front: &Door, fronted: &mut Plan, chat: &str) {
    let is_group =
        (front.kind.check_id)(chat, ChatKind::Group).is_ok() && !front.allow_from.iter().any(|id| id == chat);
    let own = fronted.doors.iter_mut().find(|own| own.kind.name == front.kind.name).filter(|_| is_group);
    if let Some(Value::Array(groups)) = own.map(|own| own.settings.entry("groups").or_insert(json!([])))
        && groups.iter().all(|group| group["id"] != chat)
    {
        groups.push(json!({"id": chat, "allow_from": front.allow_from}));
    }
}

impl Section<'_> {
    fn variable(&mut self, name: &str) -> Option<String> {
        self.plan.env.remove(&format!("{}_{}", prefix(self.kind), name.to_uppercase()))
    }

    fn text(&mut self, key: &str) -> Option<String> {
        let written = self.tree.text(key).map(|text| filled_in(&text, &self.plan.env));
        self.variable(key).or(written)
    }

    /// Where both places have the list, only those on both count.
    fn list(&mut self, key: &str, variable: &str) -> Vec<String> {
        let written = tree::split(&filled_in(&self.tree.list(key).join(","), &self.plan.env));
        let set = tree::split(&self.variable(variable).unwrap_or_default());
        let is_both = !written.is_empty() && !set.is_empty();
        let is_agreed = |id: &String| !is_both || (written.contains(id) && set.contains(id));
        let (agreed, disputed): (Vec<_>, Vec<_>) = written.iter().chain(&set).cloned().partition(is_agreed);
        for id in disputed {
            self.plan.left.add(format!("{}:{id}", self.kind.name), format!("{key} and .env disagree about them"));
        }
        agreed
    }

    /// Lists of chats, under each name that Hermes's adapters have for them.
    fn chats(&mut self, stem: &str) -> Vec<String> {
        let keys = ["chats", "channels", "rooms"].map(|word| format!("{stem}_{word}"));
        let written = Vec::from_iter(keys.iter().flat_map(|key| self.tree.list(key)));
        let set = Vec::from_iter(keys.iter().filter_map(|key| self.variable(key)));
        tree::split(&filled_in(&if set.is_empty() { written } else { set }.join(","), &self.plan.env))
    }

    fn move_credentials(&mut self) {
        let start = format!("{}_", prefix(self.kind));
        let token = self.kind.credentials.iter().find(|credential| credential.key.ends_with("TOKEN"));
        for credential in self.kind.credentials {
            let key = credential.key.strip_prefix(&start).unwrap_or(credential.key).to_lowercase();
            let is_token = token.is_some_and(|token| token.key == credential.key);
            if let Some(written) = self.tree.text(&key).or_else(|| is_token.then(|| self.tree.text("token")).flatten())
            {
                let value = filled_in(&written, &self.plan.env);
                if !value.contains("${") {
                    self.plan.env.entry(credential.key.into()).or_insert(value);
                } else if !self.plan.env.contains_key(credential.key) {
                    self.plan.left.add(credential.key, "it is not in the source's .env; add it to ours");
                }
            }
        }
    }

    fn door(&mut self, shared: &Shared, paired: Vec<String>, chats: &Chats) -> Door {
        let kind = self.kind;
        let was_listed = self.plan.env.contains_key(&format!("{}_ALLOWED_USERS", prefix(kind)))
            || !tree::is_empty(&self.tree.0["allow_from"])
            || !shared.people.is_empty();
        let people = [self.list("allow_from", "allowed_users"), shared.people.clone(), paired].concat();
        let allow_from = checked(kind, ChatKind::Private, people, &mut self.plan.left);
        let is_all = self.variable("allow_all_users").and_then(|text| tree::flag(&text)) == Some(true);
        let is_open = is_all || (shared.is_open && !was_listed);
        let pairs = match self.tree.text("unauthorized_dm_behavior").or(shared.with_strangers.clone()).as_deref() {
            Some("pair") => !was_listed || kind.name != "telegram",
            Some(_) => false,
            None => !was_listed && kind.name != "email",
        };
        let dm_policy = match self.text("dm_policy").map(|policy| policy.to_lowercase()).as_deref() {
            Some("disabled") => "disabled",
            Some("pairing") => "pairing",
            None | Some("open") if is_open => "open",
            None | Some("open") if pairs => "pairing",
            _ => "allowlist",
        };
        let admins = self.tree.list("allow_admin_from").into_iter();
        let home =
            chats.home(kind).filter(|home| home.chat.kind == ChatKind::Private).map(|home| home.chat.id.to_string());
        let hinted = admins.chain(home).filter(|id| allow_from.contains(id)).map(|id| door::person(kind, &id));
        self.plan.likely_owners.extend(std::collections::BTreeSet::from_iter(hinted));

        let by_default = kind.name != "telegram";
        let require_mention = self.text("require_mention").and_then(|text| tree::flag(&text)).unwrap_or(by_default);
        let (group_policy, groups) = self.groups(&allow_from, is_open, chats);
        let api_url = (kind.name == "telegram").then(|| self.tree.text("base_url")).flatten();
        let api_url = api_url.map(|url| url.trim_end_matches('/').trim_end_matches("/bot").to_owned());
        if api_url.as_ref().is_some_and(|url| self.tree.0["base_file_url"] == format!("{url}/file/bot")) {
            self.tree.take("base_file_url");
        }
        let settings = json!({
            "api_url": api_url, "dm_policy": dm_policy, "group_policy": group_policy, "require_mention": require_mention,
            "wake_words": door::wake_words(self.tree.take("mention_patterns"), &mut self.plan.left), "groups": groups,
        });
        Door { kind, allow_from, settings: given(settings).as_object().cloned().unwrap_or_default() }
    }

    fn groups(&mut self, people: &[String], is_open: bool, chats: &Chats) -> (&'static str, Vec<Value>) {
        let (kind, policy) = (self.kind, self.text("group_policy").map(|policy| policy.to_lowercase()));
        let (mut only, ignored, free) = (self.chats("allowed"), self.chats("ignored"), self.chats("free_response"));
        let (for_all, mut speakers) = (self.chats("group_allowed"), people.to_vec());
        // That key lists people on Telegram, and groups elsewhere.
        let listed = self.list("group_allow_from", "group_allowed_users");
        if kind.name == "telegram" { &mut speakers } else { &mut only }.extend(listed);
        let is_limited = !only.is_empty() || policy.as_deref() == Some("allowlist");
        let speakers = checked(kind, ChatKind::Private, speakers, &mut self.plan.left);
        let sessions = self.plan.sessions.iter().filter_map(|past| past.chat());
        let jobs = self.plan.jobs.iter().flat_map(|job| chats.of_job(job));
        let known = sessions.cloned().chain(jobs).chain(chats.home(kind).cloned()).map(|place| place.chat);
        let known = known.filter(|chat| chat.kind == ChatKind::Group && chat.platform.as_str() == kind.name);
        let mut ids = Vec::from_iter(
            known.map(|chat| chat.id.to_string()).chain([&only, &for_all, &free].into_iter().flatten().cloned()),
        );
        ids.retain(|id| {
            !ignored.contains(id) && (!is_limited || only.contains(id) || (only.is_empty() && for_all.contains(id)))
        });
        ids.sort();
        let entry = |id: String| {
            let allow_from = (!is_open && !for_all.contains(&id)).then_some(&speakers);
            given(json!({"id": id, "allow_from": allow_from, "require_mention": free.contains(&id).then_some(false)}))
        };
        let groups = checked(kind, ChatKind::Group, ids, &mut self.plan.left).into_iter().map(entry).collect();
        match policy.as_deref() {
            Some("disabled") => ("disabled", Vec::new()),
            None | Some("open") if is_open && !is_limited && ignored.is_empty() => ("open", groups),
            _ => {
                let why = "a group is admitted by its id; mention the bot there, and the owner is asked";
                self.plan.left.add(format!("{} groups that Hermes has no record of", kind.title), why);
                ("allowlist", groups)
            }
        }
    }
}
