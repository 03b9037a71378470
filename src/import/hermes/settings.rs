//! Hermes's models, limits, tools and skills.

use std::path::Path;

use serde_json::json;

use super::hermes_name;
use crate::config::Environment;
use crate::import::models::{self, Model};
use crate::import::plan::Plan;
use crate::import::tree::{Tree, given};
use crate::import::{mcp, tools};
use crate::model::Vendor;

const NUMBERS: [(&str, &str); 5] = [
    ("agent.max_turns", "limits.steps_per_turn"),
    ("max_turns", "limits.steps_per_turn"),
    ("terminal.timeout", "terminal.timeout"),
    ("session_reset.idle_minutes", "session_reset.idle_minutes"),
    ("session_reset.at_hour", "session_reset.at_hour"),
];
/// Keys that are not carried for a reason of their own.
const EXPLAINED: [(&str, &str); 7] = [
    ("approvals", "commands run in a sandbox, and `permissions` says which wait for a tap"),
    ("command_allowlist", "commands run in a sandbox, and `permissions` says which wait for a tap"),
    ("terminal.cwd", "commands start in the workspace; list other folders under `sandbox`"),
    ("group_sessions_per_user", "a group is one conversation, with named speakers"),
    ("memory.provider", "what an outside store holds is not read"),
    ("gateway.multiplex_profiles", "one daemon always serves every profile"),
    ("multiplex_profiles", "one daemon always serves every profile"),
];

pub fn read(plan: &mut Plan, config: &mut Tree, dir: &Path, environment: &Environment) {
    config.take("_config_version");
    model(plan, config);
    for (theirs, ours) in NUMBERS {
        if plan.settings.iter().all(|(key, _)| key != ours) {
            plan.set(ours, config.number(theirs));
        }
    }
    plan.set("session_reset.mode", config.text("session_reset.mode"));
    for (name, mut manner) in config.take("agent.personalities").over(config.take("personalities")).entries() {
        let text = manner.0.as_str().map(str::to_owned).or_else(|| manner.text("system_prompt"));
        plan.set(&format!("personalities.{}", name.replace('.', "_")), text);
    }
    terminal(plan, config);
    mcp::carry(plan, config.take("mcp_servers"), "mcp_servers");
    toolsets(plan, config);

    let external = config.list("skills.external_dirs").into_iter().map(|folder| dir.join(environment.path(&folder)));
    plan.skill_folders = std::iter::once(dir.join("skills")).chain(external).collect();
    let mut disabled = config.list("skills.disabled");
    for door in &plan.doors {
        disabled.extend(config.list(&format!("skills.platform_disabled.{}", hermes_name(door.kind))));
    }
    plan.set("skills.disabled", disabled);

    EXPLAINED.iter().for_each(|(key, why)| plan.left.all(config.take(key), &format!("{key}."), why));
    let is_its_own = |name: &String| ["HERMES_", "GATEWAY_", "TERMINAL_"].iter().any(|start| name.starts_with(start));
    let written = json!(plan.settings).to_string();
    for (name, _) in plan.env.extract_if(.., |name, _| is_its_own(name) && !written.contains(name)) {
        plan.left.add(name, "these variables tune Hermes itself");
    }
    if plan.env.remove("API_SERVER_KEY").is_some() {
        plan.left.add("API_SERVER_KEY", "make a key for the HTTP API with `talaria key create`");
    }
}

fn model(plan: &mut Plan, config: &mut Tree) {
    let mut providers = config.take("providers").entries();
    providers.extend(
        config.take("custom_providers").items().into_iter().map(|mut it| (it.text("name").unwrap_or_default(), it)),
    );
    let first = config.text("model").map_or_else(|| config.take("model"), |name| Tree(json!({"default": name})));
    let fallbacks = [config.take("fallback_providers").items(), config.take("fallback_model").items()].concat();
    let (mut models, mut used) = (Vec::new(), Vec::new());
    for mut entry in std::iter::once(first).chain(fallbacks).filter(|entry| !entry.is_empty()) {
        let provider = entry.text("provider").unwrap_or_else(|| "auto".into());
        let mut model = endpoint(&mut entry);
        let wanted = provider.trim_start_matches("custom:");
        let listed = providers.iter().find(|(name, _)| name.replace(' ', "-").eq_ignore_ascii_case(wanted));
        if let Some((name, listed)) = listed {
            let Model { name: usual, base_url, format, key, context_length, .. } = endpoint(&mut listed.clone());
            (model.name, model.base_url) = (model.name.or(usual), model.base_url.or(base_url));
            (model.format, model.key) = (model.format.or(format), model.key.or(key));
            model.context_length = model.context_length.or(context_length);
            used.push(name.clone());
        }
        model.provider = match provider.as_str() {
            "auto" => automatic(plan, &mut model),
            _ if listed.is_some() && models::vendor(wanted).is_none() => "custom".into(),
            _ => wanted.to_owned(),
        };
        models.push(model);
        plan.left.remains_of(entry, "model.");
    }
    models::set(plan, models);
    for (name, mut entry) in providers {
        if used.contains(&name) {
            endpoint(&mut entry);
            plan.left.remains_of(entry, &format!("providers.{name}."));
        } else {
            plan.left.add(format!("providers.{name}"), "neither the model nor a fallback uses it");
        }
    }
}

fn endpoint(entry: &mut Tree) -> Model {
    let named = entry.any(&["key_env", "api_key_env"]).map(|name| format!("${{{name}}}"));
    Model {
        provider: String::new(),
        name: entry.any(&["default", "model", "default_model"]),
        base_url: entry.any(&["base_url", "url", "api"]),
        format: entry.text("api_mode"),
        key: entry.text("api_key").or(named),
        context_length: entry.number("context_length"),
    }
}

/// Where no provider is named, Hermes goes by the address and then by the keys that it has, OpenRouter's first.
fn automatic(plan: &mut Plan, model: &mut Model) -> String {
    if model.base_url.is_none() && plan.env.contains_key("OPENAI_BASE_URL") {
        model.base_url = plan.env.remove("OPENAI_BASE_URL");
        model.key = model.key.take().or(plan.env.contains_key("OPENAI_API_KEY").then(|| "${OPENAI_API_KEY}".into()));
    }
    let has_key = |vendor: &&Vendor| vendor.keys.iter().any(|key| plan.env.contains_key(key));
    let keyed = Vendor::named("openrouter").into_iter().chain(Vendor::all()).find(has_key);
    match (&model.base_url, keyed) {
        (Some(url), _) if !url.starts_with("https://openrouter.ai/") => "custom".into(),
        (None, Some(vendor)) => vendor.name.clone(),
        _ => "openrouter".into(),
    }
}

fn terminal(plan: &mut Plan, config: &mut Tree) {
    let mut value = |plan: &mut Plan, key: &str| {
        let set = plan.env.remove(&format!("TERMINAL_{}", key.to_uppercase()));
        config.text(&format!("terminal.{key}")).or(set)
    };
    if let Some(backend) = value(plan, "backend").or(plan.env.remove("TERMINAL_ENV")).filter(|name| name != "local") {
        let details = match backend.as_str() {
            "ssh" => json!({
                "host": value(plan, "ssh_host"), "user": value(plan, "ssh_user"), "key_file": value(plan, "ssh_key"),
                "port": value(plan, "ssh_port").and_then(|port| port.parse::<u16>().ok()),
            }),
            other => json!({"image": value(plan, &format!("{other}_image"))}),
        };
        plan.set(&format!("terminal.{backend}"), given(details));
        plan.set("terminal.backend", backend);
    }
    plan.set("terminal.env_passthrough", config.list("terminal.env_passthrough"));
}

/// Rules here hold on every platform, so what was off on one is off on all.
fn toolsets(plan: &mut Plan, config: &mut Tree) {
    let mut lacking = Vec::new();
    for name in Vec::from_iter(plan.doors.iter().map(|door| hermes_name(door.kind))) {
        let is_given = !config.0["platform_toolsets"][name].is_null();
        let sets = config.list(&format!("platform_toolsets.{name}"));
        if is_given && !sets.iter().any(|set| set.starts_with("hermes-") || set == "all" || set == "*") {
            lacking.extend(tools::all_but(&sets));
            plan.left.add(
                format!("platform_toolsets.{name}"),
                "what it left out is denied everywhere: see permissions.deny",
            );
        }
    }
    tools::deny(plan, config.list("agent.disabled_toolsets"), lacking);
}
