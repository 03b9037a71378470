//! MCP servers. Any value of their environment or headers may be a secret, so none stays in the config.

use serde_json::{Map, Value, json};

use super::plan::{Plan, reference};
use super::tree::{Tree, given, scalar};
use crate::config::foreign::filled_in;
use crate::config::is_secret_like;

pub fn carry(plan: &mut Plan, servers: Tree, prefix: &str) {
    for (name, mut server) in servers.entries() {
        let mut filter = server.take("tools").over(server.take("toolFilter"));
        let include = Some(filter.list("include")).filter(|names| !names.is_empty());
        let exclude = Some(filter.list("exclude")).filter(|names| !names.is_empty());
        let tools = given(json!({
            "include": include, "exclude": exclude, "resources": filter.flag("resources"), "prompts": filter.flag("prompts"),
        }));
        let (env, secrets) = environment(plan, &name, server.take("env"));
        let headers = server
            .take("headers")
            .entries()
            .into_iter()
            .filter_map(|(key, value)| Some((key.clone(), hidden(plan, &name, &key, &scalar(&value.0)?).into())));
        let headers: Map<_, _> = headers.collect();
        let url = server.text("url").map(|url| if has_secret(&url) { hidden(plan, &name, "url", &url) } else { url });
        let command = server.text("command");
        if command.is_some() {
            let why = "carried, but it now runs in the sandbox: list its folders and hosts under its `sandbox`";
            plan.left.add(format!("the MCP server {name}"), why);
        }
        let seconds = |server: &mut Tree, key, in_millis| {
            server.number(key).or_else(|| server.number(in_millis).map(|millis| (millis / 1000).max(1)))
        };
        let oauth = given(json!({
            "client_id": server.text("oauth.client_id"), "scope": server.text("oauth.scope"),
            "client_secret": server.text("oauth.client_secret").map(|secret| hidden(plan, &name, "client", &secret)),
        }));
        let auth = server.text("auth");
        if auth.is_some() {
            plan.left.add(format!("the sign-in to {name}"), "sign in again with `talaria mcp login`");
        }
        let mut entry = json!({
            "command": command, "args": arguments(plan, &name, server.take("args")), "env": env, "secrets": secrets,
            "url": url, "transport": server.text("transport"), "headers": headers, "auth": auth, "oauth": oauth,
            "enabled": server.flag("enabled"), "timeout": seconds(&mut server, "timeout", "requestTimeoutMs"),
            "connect_timeout": seconds(&mut server, "connect_timeout", "connectionTimeoutMs"), "tools": tools,
        });
        entry.as_object_mut().into_iter().for_each(|keys| keys.retain(|_, value| !super::tree::is_empty(value)));
        plan.set(&format!("mcp_servers.{}", name.replace('.', "_")), entry);
        plan.left.remains_of(server.over(filter), &format!("{prefix}.{name}."));
    }
}

/// With the names that are passed as they are, since their values could not be filled in to YAML.
fn environment(plan: &mut Plan, server: &str, written: Tree) -> (Map<String, Value>, Vec<String>) {
    let (mut env, mut secrets) = (Map::new(), Vec::new());
    for (key, written) in written.entries().into_iter().filter_map(|(key, value)| Some((key, scalar(&value.0)?))) {
        let value = filled_in(&written, &plan.env);
        let is_plain = value.starts_with(|c: char| c.is_alphanumeric() || "/.$".contains(c))
            && !value.contains(['\n', '"', '\'', '\\', '#'])
            && !value.contains(": ");
        if value.is_empty() {
            env.insert(key, value.into());
        } else if !is_plain && plan.env.get(&key).is_none_or(|held| *held == value) {
            plan.env.insert(key.clone(), value);
            secrets.push(key);
        } else {
            env.insert(key.clone(), hidden(plan, server, &key, &written).into());
        }
    }
    (env, secrets)
}

fn arguments(plan: &mut Plan, server: &str, written: Tree) -> Vec<String> {
    let mut follows_secret_flag = false;
    let argument = |argument: String| {
        let is_flag = argument.starts_with('-');
        let is_secret = has_secret(&argument) || (follows_secret_flag && !is_flag);
        follows_secret_flag =
            is_flag && !argument.contains('=') && (is_secret_like(&argument) || argument == "--header");
        match argument
            .split_once(['=', ':'])
            .filter(|(name, _)| is_flag || !argument.starts_with(&format!("{name}://")))
        {
            Some((name, value)) if is_secret && !value.trim().is_empty() => {
                let head = argument.strip_suffix(value.trim_start()).unwrap_or(name);
                format!("{head}{}", hidden(plan, server, "argument", value.trim_start()))
            }
            _ if is_secret => hidden(plan, server, "argument", &argument),
            _ => argument,
        }
    };
    written.items().iter().filter_map(|item| scalar(&item.0)).map(argument).collect()
}

fn has_secret(text: &str) -> bool {
    let has_password = url::Url::parse(text).is_ok_and(|url| url.password().is_some());
    has_password || text.rsplit_once('=').is_some_and(|(names, _)| is_secret_like(names))
}

/// As `${NAME}`, under a name by which it is known for a secret if it is likely one.
fn hidden(plan: &mut Plan, server: &str, key: &str, written: &str) -> String {
    if reference(written.trim_start_matches("Bearer ")).is_some() {
        return written.to_owned();
    }
    let is_secret =
        ["url", "client", "argument", "authorization"].contains(&&*key.to_lowercase()) || has_secret(written);
    let purpose = format!("mcp_{server}_{key}{}", if is_secret { "_secret" } else { "" });
    let (scheme, value) = written.strip_prefix("Bearer ").map_or(("", written), |token| ("Bearer ", token));
    format!("{scheme}${{{}}}", plan.keep_secret(&purpose, value))
}
