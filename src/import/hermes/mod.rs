//! Reads a home of Hermes Agent.

mod access;
mod history;
mod jobs;
mod sessions;
mod settings;

use std::path::Path;

use serde_json::{Value, json};

pub use history::carry as carry_history;
pub use sessions::Past;

use super::Source;
use super::door::Door;
use super::plan::{Left, Plan, PlannedNote, children, modified, name_of};
use super::tree::{Tree, given};
use crate::config::{DEFAULT_PROFILE, Environment, Home, foreign, read_text};
use crate::message::Problem;
use crate::platform::Kind;
use crate::store::NoteKind;

/// What is read, and run state.
const KNOWN_FILES: &[&str] = &[
    "config.yaml",
    "SOUL.md",
    "state.db",
    "memories",
    "skills",
    "cron",
    "platforms",
    "pairing",
    "profiles",
    "auth.json",
    "gateway",
];

pub fn read(root: &Path, scratch: &Path, environment: &Environment) -> Result<Vec<Plan>, Problem> {
    let (mut dirs, mut left) = (vec![(DEFAULT_PROFILE.to_owned(), root.to_owned())], Left::default());
    for dir in children(&root.join("profiles")).into_iter().filter(|dir| dir.is_dir()) {
        match name_of(&dir) {
            name if name == DEFAULT_PROFILE || name.starts_with('.') => {}
            name if Home::at(root).named(&name).is_ok() => dirs.push((name, dir)),
            name => left.add(format!("profiles/{name}"), "that is no name of a profile"),
        }
    }
    let mut all = Vec::new();
    for (name, dir) in &dirs {
        all.extend(sessions::read(dir, name, scratch)?);
    }
    let (mut plans, mut routes) = (Vec::new(), Vec::new());
    for (name, dir) in &dirs {
        let mut config = Tree(foreign::read_yaml(&dir.join("config.yaml"))?);
        let mut plan = Plan::new(Source::Hermes, name, foreign::read_env(&dir.join(".env"))?);
        if plans.is_empty() {
            plan.left = std::mem::take(&mut left);
            routes = [config.take("gateway.profile_routes").items(), config.take("profile_routes").items()].concat();
        }
        let own = all.extract_if(.., |session| session.profile == *name).collect();
        profile(&mut plan, config, dir, own, environment)?;
        plans.push(plan);
    }
    for session in all {
        plans[0].left.add(format!("the sessions of the profile {}", session.profile), "that profile is gone");
    }
    route(&mut plans, routes);
    Ok(plans)
}

fn profile(
    plan: &mut Plan,
    mut config: Tree,
    dir: &Path,
    sessions: Vec<sessions::Session>,
    environment: &Environment,
) -> Result<(), Problem> {
    let private_chats = sessions::private_chats(&sessions);
    let chats = jobs::Chats::take_from(plan, private_chats);
    let zone = config.text("timezone").or(plan.env.remove("HERMES_TIMEZONE"));
    plan.set("timezone", zone.clone());
    jobs::read(plan, dir, &chats, zone)?;
    sessions::place(plan, sessions);
    access::read(plan, &mut config, dir, &chats)?;
    settings::read(plan, &mut config, dir, environment);
    plan.left.remains_of(config, "");

    let soul = dir.join("SOUL.md");
    plan.persona = (!read_text(&soul)?.trim().is_empty()).then(|| std::fs::read(soul).ok()).flatten();
    for (file, is_about_owner) in [("MEMORY.md", false), ("USER.md", true)] {
        let path = dir.join("memories").join(file);
        let (text, at) = (read_text(&path)?, modified(&path));
        let entries = text.split("\n§\n").map(str::trim).filter(|entry| !entry.is_empty());
        plan.notes.extend(entries.map(|text| PlannedNote {
            kind: NoteKind::Fact,
            is_about_owner,
            text: text.into(),
            at,
        }));
    }
    if dir.join("auth.json").exists() {
        plan.left.add("auth.json", "sign-ins and key pools do not move; put API keys in .env and under api_key_env");
    }
    plan.left.files_in(dir, KNOWN_FILES, "talaria has no use for these files");
    plan.left.files_in(&dir.join("cron"), &["jobs.json"], "the records of jobs' earlier runs");
    Ok(())
}

/// Our platform for one of Hermes's. Its `whatsapp` is a bridge to a phone, and ours is its `whatsapp_cloud`.
fn kind_named(name: &str) -> Option<&'static Kind> {
    Kind::named(match name {
        "qqbot" => "qq",
        "whatsapp_cloud" => "whatsapp",
        "whatsapp" => return None,
        name => name,
    })
}

fn hermes_name(kind: &Kind) -> &'static str {
    match kind.name {
        "qq" => "qqbot",
        "whatsapp" => "whatsapp_cloud",
        name => name,
    }
}

/// How its variables begin.
fn prefix(kind: &Kind) -> String {
    if kind.name == "qq" { "QQ".into() } else { hermes_name(kind).to_uppercase() }
}

/// Chats that the default profile's bot hands to another, which admits whom that bot admitted.
fn route(plans: &mut [Plan], mut routes: Vec<Tree>) {
    let Some((front, others)) = plans.split_first_mut() else { return };
    routes.retain(|route| route.0["enabled"] != false);
    routes.sort_by_key(|route| route.0["thread_id"].is_null());
    for mut route in routes {
        let (profile, chat, topic) = (route.text("profile"), route.text("chat_id"), route.text("thread_id"));
        let what = format!("the route to the profile {}", profile.as_deref().unwrap_or_default());
        let kind = route.text("platform").and_then(|name| kind_named(&name)).map(|kind| kind.name);
        let door = front.doors.iter_mut().find(|door| Some(door.kind.name) == kind);
        let fronted = others.iter_mut().find(|plan| Some(&plan.name) == profile.as_ref());
        let (Some(door), Some(fronted), Some(chat)) = (door, fronted, chat) else {
            front.left.add(what, "a binding needs a chat's id, and a platform and another profile that are carried");
            continue;
        };
        let own = fronted.doors.iter().find(|own| own.kind.name == door.kind.name);
        if own.is_some_and(|own| !own.settings.contains_key("via")) {
            front.left.add(what, "a profile has either its own bot on a platform or another's");
            continue;
        }
        if own.is_none() {
            let mut settings = door.settings.clone();
            settings.retain(|key, _| key != "bindings" && key != "api_url");
            settings.insert("via".into(), DEFAULT_PROFILE.into());
            fronted.doors.push(Door { settings, ..door.clone() });
        }
        if let Value::Array(bindings) = door.settings.entry("bindings").or_insert(json!([])) {
            bindings.push(given(json!({"profile": profile, "chat": chat, "topic": topic})));
        }
        access::admit_routed_group(door, fronted, &chat);
    }
}
