//! Checks the tools, people and chats that the config's rules name. A mistyped deny rule would forbid nothing.

use super::Parts;
use crate::config::{DelegationSettings, IdList, Profile, Rule, Settings};
use crate::conversation::command;
use crate::message::Problem;
use crate::message::text::nearest;
use crate::model::Models;
use crate::platform::{KINDS, Kind, web};
use crate::plugin::Server;
use crate::tool::Toolbox;

pub fn check(
    Profile { settings, file, .. }: &Profile,
    Parts { tools, policies, models, .. }: &Parts,
) -> Result<(), Problem> {
    let (guardrails, permissions) = (&settings.guardrails, &settings.permissions);
    let prerequisites = guardrails.prerequisites.iter().flat_map(|(tool, needed)| needed.0.iter().chain([tool]));
    let mut named = guardrails.required_steps.0.iter().chain(prerequisites);
    named.try_for_each(|name| is_a_tool(name, tools)).map_err(|fault| file.blame(&["guardrails"], &fault))?;
    for (key, rules) in [("deny", &permissions.deny), ("ask", &permissions.ask), ("allow", &permissions.allow)] {
        rules
            .iter()
            .try_for_each(|rule| check_rule(rule, key, tools, settings))
            .map_err(|fault| file.blame(&["permissions", key], &fault))?;
    }
    let mut listed = settings.webhooks.iter().flat_map(|hook| &hook.tools.0).filter(|name| !name.contains('*'));
    listed.try_for_each(|name| is_a_tool(name, tools)).map_err(|fault| file.blame(&["webhooks"], &fault))?;
    check_delegation(&settings.delegation, tools, models).map_err(|fault| file.blame(&["delegation"], &fault))?;
    for (platform, group) in
        policies.iter().flat_map(|(platform, policy)| policy.groups.iter().map(move |group| (platform, group)))
    {
        let mut named = group.tools.iter().flat_map(|tools| &tools.0).filter(|name| !name.contains('*'));
        let model = || {
            group
                .model
                .as_deref()
                .map_or(Ok(()), |model| models.label_of(model).map(drop).map_err(|problem| problem.cause))
        };
        named
            .try_for_each(|name| is_a_tool(name, tools))
            .and_then(|()| model())
            .map_err(|fault| file.blame(&["platforms", platform.as_str(), "groups"], &fault))?;
    }
    Ok(())
}

fn check_delegation(settings: &DelegationSettings, tools: &Toolbox, models: &Models) -> Result<(), String> {
    let (roles, council) = (settings.roles(), &settings.council.0);
    let listed = roles.values().filter_map(|role| role.tools.as_ref()).flat_map(|tools| &tools.0);
    listed.filter(|name| !name.contains('*')).try_for_each(|name| is_a_tool(name, tools))?;
    for model in roles.values().filter_map(|role| role.model.as_ref()).chain(council) {
        models.label_of(model).map_err(|problem| problem.cause)?;
    }
    if council.len() > settings.max_running.get() as usize {
        return Err("the council has more members than max_running allows at once".into());
    }
    Ok(())
}

fn check_rule(rule: &Rule, kind: &str, tools: &Toolbox, settings: &Settings) -> Result<(), String> {
    for name in rule.tool.0.iter().filter(|name| !name.contains('*')) {
        match name.strip_prefix('/') {
            Some(_) if kind == "ask" => {
                return Err(format!("{name} is a command, which can be allowed or denied but not asked about"));
            }
            // A plugin that is off or broken must not take the profile with it.
            Some(_) if settings.plugins.values().any(|plugin| plugin.has_accepted(&format!("answer {name}"))) => {}
            Some(name) => is_among(name, command::names())?,
            None if settings.plugins.keys().any(|plugin| name.starts_with(&Server::prefix_of(plugin))) => {}
            None if tools.source_of(name).is_some() => is_a_tool(name, tools)?,
            None => {
                is_among(name, tools.names())?;
                rule.arguments.keys().try_for_each(|argument| is_among(argument, tools.arguments_of(name)))?;
            }
        }
    }
    if rule.tool.0.is_empty() || [&rule.person, &rule.chat].into_iter().flatten().any(|ids| ids.0.is_empty()) {
        return Err("a rule has a key with nothing after it".into());
    }
    let ids = |list: &Option<IdList>| list.iter().flat_map(|ids| ids.0.clone()).collect::<Vec<_>>();
    let is_a_key = |person: &str| person.split_once(':').is_some_and(|(platform, _)| platform == web::NAME);
    ids(&rule.person)
        .iter()
        .filter(|person| !is_a_key(person))
        .try_for_each(|person| Parts::owner(person, settings).map(drop))?;
    ids(&rule.chat).iter().try_for_each(|chat| check_chat(chat, settings))
}

/// `platform:chat`, or `platform:chat:topic`.
fn check_chat(written: &str, settings: &Settings) -> Result<(), String> {
    let (platform, place) = written.split_once(':').unwrap_or((written, ""));
    let kind = Kind::named_in(settings, platform);
    let kind = kind.ok_or_else(|| {
        format!("`{written}` does not name its platform; write it as \"{}:{written}\"", KINDS[0].name)
    })?;
    kind.place(place).map(drop).map_err(|fault| format!("`{written}`: {fault}"))
}

/// A server's tools are not known until it has run, so only their spelling is checked.
fn is_a_tool(name: &str, tools: &Toolbox) -> Result<(), String> {
    match tools.source_of(name) {
        Some(_) if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') => Ok(()),
        Some(_) => Err(format!("`{name}` would never match; write it as `talaria mcp test` shows it, with _ for -")),
        None => is_among(name, tools.names()),
    }
}

fn is_among<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Result<(), String> {
    let known: Vec<&str> = known.collect();
    match nearest(name, known.iter().copied()) {
        _ if known.contains(&name) => Ok(()),
        Some(meant) => Err(format!("there is no `{name}`; did you mean `{meant}`?")),
        None => Err(format!("there is no `{name}`; there are {}", known.join(", "))),
    }
}
