//! Reads OpenClaw's state folder. Its default agent is the default profile, and each other agent a profile of its own.

mod channels;
mod jobs;
mod settings;
mod workspace;

use std::path::Path;

use serde_json::Value;

use super::Source;
use super::plan::Plan;
use super::tree::{Tree, scalar};
use crate::config::{DEFAULT_PROFILE, Environment, Home, foreign, is_secret_name};
use crate::message::Problem;
use crate::store::Foreign;

const MAIN: &str = "main";
const KNOWN_FILES: &[&str] = &["openclaw.json", "workspace", "skills", "cron", "agents", "state", "credentials"];

pub fn read(root: &Path, scratch: &Path, environment: &Environment) -> Result<Vec<Plan>, Problem> {
    let mut config = Tree(foreign::read_json(&root.join("openclaw.json"))?);
    let state = Foreign::open(&root.join("state/openclaw.sqlite"), scratch)?;
    let mut env = foreign::read_env(&root.join(".env"))?;
    for (name, value) in config.take("env.vars").over(config.take("env")).entries() {
        env.extend(
            scalar(&value.0).filter(|_| !env.contains_key(&name) && is_secret_name(&name)).map(|value| (name, value)),
        );
    }
    let (agents, mut defaults) = (agents(&mut config), config.take("agents.defaults"));
    let base = defaults.text("workspace").map(|folder| root.join(environment.path(&folder)));
    let (mut all_jobs, mut plans) = (jobs::all(root, state.as_ref())?, Vec::<Plan>::new());
    let mut shared = Tree::default();
    for key in ["models", "tools", "mcp", "skills", "session", "messages"] {
        shared.0[key] = config.take(key).0;
    }
    for (id, mut agent) in agents {
        let is_default = plans.is_empty();
        let name = if is_default { DEFAULT_PROFILE } else { &id };
        if !is_default && (id == DEFAULT_PROFILE || Home::at(root).named(name).is_err()) {
            plans[0].left.add(format!("the agent {id}"), "that is no name for another profile");
            continue;
        }
        let (mut plan, mut shared) = (Plan::new(Source::Openclaw, name, env.clone()), shared.clone());
        let own = agent.text("workspace").map(|folder| root.join(environment.path(&folder)));
        let by_id = base.iter().map(|base| base.join(&id)).chain([root.join(format!("workspace-{id}"))]);
        // The last is for a home that has been copied from elsewhere, and still names its workspace by the old path.
        let alone = base.iter().cloned().chain([root.join("workspace")]).filter(|_| is_default);
        let folder = own.into_iter().chain(by_id).chain(alone).find(|folder| folder.is_dir());
        let mut agent = agent.over(defaults.clone());
        workspace::read(&mut plan, folder.as_deref(), &mut agent)?;
        plan.skill_folders.push(root.join("skills"));
        plan.skill_folders
            .extend(shared.list("skills.load.extraDirs").iter().map(|it| root.join(environment.path(it))));
        if is_default {
            channels::read(&mut plan, &mut config, &mut shared, root, state.as_ref(), environment)?;
        }
        let is_its = |job: &mut Tree| job.0["agentId"].as_str().map_or(is_default, |owner| owner == id);
        all_jobs.extract_if(.., is_its).for_each(|job| jobs::read(&mut plan, job));
        settings::read(&mut plan, &mut agent, &mut shared, &root.join("agents").join(&id), scratch)?;
        plan.left.remains_of(agent, "agents.*.");
        if is_default {
            plan.left.remains_of(shared, "");
        }
        plans.push(plan);
    }
    let Some(plan) = plans.first_mut() else { return Ok(plans) };
    for mut job in all_jobs {
        plan.left.add(format!("the job `{}`", job.text("name").unwrap_or_default()), "its agent is gone");
    }
    plan.left.all(
        config.take("bindings"),
        "bindings.",
        "all chats go to the default profile until `bindings` are set here",
    );
    plan.left.remains_of(config, "");
    plan.left.files_in(root, KNOWN_FILES, "talaria has no use for these files");
    Ok(plans)
}

/// The default one first.
fn agents(config: &mut Tree) -> Vec<(String, Tree)> {
    let mut agents = config.take("agents.entries").entries();
    let listed = config.take("agents.list").items().into_iter();
    agents.extend(listed.map(|mut agent| (agent.text("id").unwrap_or_else(|| MAIN.into()), agent)));
    agents.sort_by_key(|(id, agent)| (agent.0["default"] != true, id != MAIN));
    agents.iter_mut().for_each(|(_, agent)| drop(agent.take("default")));
    if agents.is_empty() { vec![(MAIN.into(), Tree::default())] } else { agents }
}

/// A secret as it stands inline, or as `${NAME}`. One that is fetched from a file, a program or a store is reported.
fn secret(plan: &mut Plan, tree: &mut Tree, key: &str, what: &str) -> Option<String> {
    let name = match tree.take(key).0 {
        Value::Null => return None,
        Value::Object(fields) if fields.get("source").is_some_and(|source| source == "env") => {
            scalar(fields.get("id")?)?
        }
        Value::Object(_) => {
            plan.left.add(what, "it is fetched from a file, a program or a store; put it in .env");
            return None;
        }
        written => {
            let written = scalar(&written)?;
            match written.trim_start_matches('$') {
                name if plan.env.contains_key(name) || (name != written && is_secret_name(name)) => name.to_owned(),
                _ => return Some(written),
            }
        }
    };
    Some(format!("${{{name}}}"))
}
