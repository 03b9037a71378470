//! One OpenClaw agent's models, tools and skills.

use std::path::Path;

use super::secret;
use crate::config::foreign::{self, filled_in};
use crate::import::models::{self, Model};
use crate::import::plan::Plan;
use crate::import::tree::{Tree, scalar};
use crate::import::{mcp, tools};
use crate::message::Problem;
use crate::store::Foreign;

/// `dir` is the agent's own folder of state.
pub fn read(plan: &mut Plan, agent: &mut Tree, shared: &mut Tree, dir: &Path, scratch: &Path) -> Result<(), Problem> {
    stored_keys(plan, dir, scratch)?;
    model(plan, agent, shared);
    plan.set("timezone", agent.text("userTimezone"));
    let (mode, idle) = (shared.text("session.reset.mode"), shared.number("session.reset.idleMinutes"));
    plan.set(
        "session_reset.mode",
        mode.map(|mode| if mode == "daily" && idle.is_some() { "both".into() } else { mode }),
    );
    plan.set("session_reset.idle_minutes", idle);
    plan.set("session_reset.at_hour", shared.number("session.reset.atHour"));
    mcp::carry(plan, shared.take("mcp.servers"), "mcp.servers");
    restrictions(plan, [agent, shared]);

    let mut disabled = Vec::new();
    for (name, mut entry) in shared.take("skills.entries").entries() {
        disabled.extend((entry.flag("enabled") == Some(false)).then(|| name.clone()));
        for (key, value) in entry.take("env").entries() {
            plan.env.extend(scalar(&value.0).filter(|_| !plan.env.contains_key(&key)).map(|value| (key, value)));
        }
        let key = secret(plan, &mut entry, "apiKey", &format!("the key of the skill {name}"));
        key.into_iter().for_each(|key| drop(plan.keep_secret(&format!("skill_{name}_key"), &key)));
        plan.left.remains_of(entry, &format!("skills.entries.{name}."));
    }
    plan.set("skills.disabled", disabled);
    if dir.is_dir() {
        plan.left.add("conversations", format!("OpenClaw's are not read; they stay in {}", dir.display()));
    }
    Ok(())
}

/// API keys that its sign-in command has stored.
fn stored_keys(plan: &mut Plan, dir: &Path, scratch: &Path) -> Result<(), Problem> {
    let mut stores = vec![foreign::read_json(&dir.join("agent/auth-profiles.json"))?];
    if let Some(database) = Foreign::open(&dir.join("agent/openclaw-agent.sqlite"), scratch)? {
        let parsed = |[json]: [Option<String>; 1]| serde_json::from_str(&json.unwrap_or_default()).unwrap_or_default();
        stores.extend(database.rows::<1, serde_json::Value>("auth_profile_store", ["store_json"], parsed)?);
    }
    for (name, mut entry) in stores.into_iter().flat_map(|store| Tree(store).take("profiles").entries()) {
        let variable = entry.text("provider").and_then(|provider| models::vendor(&provider)?.keys.first());
        match variable.zip(entry.text("key")) {
            Some((variable, key)) if plan.env.get(variable).is_none_or(|held| *held == key) => {
                plan.env.insert(variable.clone(), key);
            }
            _ => plan.left.add(format!("the sign-in {name}"), "only one API key of each known provider is carried"),
        }
    }
    Ok(())
}

fn model(plan: &mut Plan, agent: &mut Tree, shared: &mut Tree) {
    let named = Vec::from_iter(agent.any(&["model", "model.primary"]).into_iter().chain(agent.list("model.fallbacks")));
    let (aliases, providers) = (agent.take("models").entries(), shared.take("models.providers").entries());
    let mut models = Vec::new();
    for written in &named {
        let full = aliases.iter().find(|(_, entry)| entry.0["alias"] == *written).map_or(written, |(full, _)| full);
        let (provider, name) = full.split_once('/').unwrap_or(("anthropic", full));
        let listed = providers.iter().find(|(known, _)| known == provider);
        let mut entry = listed.map(|(_, entry)| entry.clone()).unwrap_or_default();
        let mut facts = entry.take("models").items().into_iter().find(|it| it.0["id"] == name).unwrap_or_default();
        let base_url = entry.text("baseUrl").map(|url| filled_in(&url, &plan.env));
        let is_ollama = entry.0["api"] == "ollama";
        models.push(Model {
            provider: provider.into(),
            name: Some(name.into()),
            base_url: base_url.map(|url| if is_ollama { format!("{}/v1", url.trim_end_matches('/')) } else { url }),
            format: entry.text("api").filter(|_| !is_ollama),
            key: secret(plan, &mut entry, "apiKey", &format!("the key of {provider}")),
            context_length: facts.number("contextWindow"),
        });
        plan.left.remains_of(entry, &format!("models.providers.{provider}."));
    }
    for (name, _) in providers.iter().filter(|(name, _)| models.iter().all(|model| model.provider != *name)) {
        plan.left.add(format!("models.providers.{name}"), "neither the model nor a fallback uses it");
    }
    if !aliases.is_empty() {
        plan.left.add("agents.*.models", "models have no aliases here");
    }
    models::set(plan, models);
}

/// The agent's own and the shared ones both hold.
fn restrictions(plan: &mut Plan, trees: [&mut Tree; 2]) {
    let (mut denied, mut lacking) = (Vec::new(), Vec::new());
    for tree in trees {
        denied.extend(tree.list("tools.deny"));
        denied.extend((tree.0["tools"]["exec"]["security"] == "deny").then(|| "group:runtime".to_owned()));
        let (allowed, also) = (tree.list("tools.allow"), tree.list("tools.alsoAllow"));
        let by_profile: Option<&[&str]> = match tree.text("tools.profile").as_deref() {
            Some("minimal") => Some(&[]),
            Some("messaging") => Some(&["group:sessions"]),
            Some("coding") => Some(&[
                "group:fs",
                "group:runtime",
                "group:web",
                "group:sessions",
                "group:memory",
                "cron",
                "skill_workshop",
                "image_generate",
            ]),
            _ => None,
        };
        let by_profile = by_profile.map(|names| Vec::from_iter(names.iter().map(|name| (*name).to_owned())));
        for only in by_profile.into_iter().chain(Some(allowed).filter(|names| !names.is_empty())) {
            lacking.extend(tools::all_but(&[only, also.clone()].concat()));
        }
    }
    tools::deny(plan, denied, lacking);
}
