//! Checks a server's settings, and works out how to reach it.

use std::collections::HashMap;
use std::sync::Arc;

use reqwest::header::{HeaderName, HeaderValue};
use url::Url;

use super::{Endpoint, Login, Program, Remote};
use crate::config::{HttpUrl, McpServerSettings, Profile, SetupError, is_secret_name};
use crate::message::Problem;
use crate::sandbox::{Local, Widening};

/// Leaves a tool's own name at least half of the 64 characters that providers take.
const LONGEST_NAME: usize = 24;

pub fn check_name(name: &str) -> Result<(), String> {
    let mut words = name.split(['-', '_']);
    let is_plain = words.all(|word| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric()));
    if is_plain && name.len() <= LONGEST_NAME {
        return Ok(());
    }
    Err(format!("a server's name is at most {LONGEST_NAME} letters and digits, with single - or _ between them"))
}

pub fn endpoint(
    profile: &Profile,
    name: &str,
    settings: &McpServerSettings,
    sandbox: &Arc<Local>,
) -> Result<Endpoint, SetupError> {
    let invalid = |fault: String| SetupError::Invalid(profile.file.blame(&["mcp_servers", name], &fault));
    check_name(name).map_err(invalid)?;
    let McpServerSettings { args, env, secrets, sandbox: grants, workspace, headers, auth, .. } = settings;
    let is_privileged = env.len() + secrets.0.len() + grants.read.len() + grants.write.len() + grants.hosts.len() > 0;
    // Written in the config, these have not all passed through the secret scope.
    for (key, value) in env.iter().chain(headers) {
        if ["KEY", "TOKEN", "SECRET", "PASS", "AUTH", "COOKIE"].iter().any(|word| key.to_uppercase().contains(word)) {
            profile.secrets.hide(value.rsplit(' ').next().unwrap_or(value));
        }
    }
    match (&settings.command, &settings.url) {
        (Some(_), None) if !headers.is_empty() || auth.is_some() => {
            Err(invalid("`headers` and `auth` go with a `url`, not a `command`".into()))
        }
        (Some(_), None) if workspace.0 && is_privileged => Err(invalid(
            "whoever writes in a workspace can steer a program that runs there, so `workspace: true` goes without \
             `env`, `secrets` and `sandbox`"
                .into(),
        )),
        (Some(command), None) => {
            if let Some(key) = env.keys().chain(&secrets.0).find(|key| !is_secret_name(key)) {
                return Err(invalid(format!("`{key}` is not the name of a variable")));
            }
            if let Some(path) = grants.read.iter().chain(&grants.write).find(|p| p.is_relative() && !p.starts_with("~"))
            {
                return Err(invalid(format!("`{}` must begin with / or ~/", path.display())));
            }
            let named = secrets.0.iter().map(|key| Ok((key.clone(), profile.secrets.require(key)?)));
            let given = env.iter().map(|(key, value)| Ok((key.clone(), value.as_str().into())));
            Ok(Endpoint::Program(Program {
                sandbox: sandbox.clone(),
                name: format!("mcp:{name}"),
                command: command.clone(),
                args: args.clone(),
                folder: profile.dir.join("mcp").join(name),
                grants: Widening {
                    read: grants.read.clone(),
                    write: grants.write.clone(),
                    hosts: grants.hosts.clone(),
                },
                env: given.chain(named).collect::<Result<_, Problem>>().map_err(SetupError::Missing)?,
            }))
        }
        (None, Some(_)) if is_privileged || workspace.0 || !args.is_empty() => {
            Err(invalid("`args`, `env`, `secrets`, `sandbox` and `workspace` go with a `command`, not a `url`".into()))
        }
        (None, Some(url)) => remote(profile, name, url, settings).map(Endpoint::Remote).map_err(invalid),
        _ => Err(invalid("give either a `command` or a `url`".into())),
    }
}

fn remote(profile: &Profile, name: &str, url: &str, settings: &McpServerSettings) -> Result<Remote, String> {
    url.parse::<HttpUrl>()?;
    let url = Url::parse(url).map_err(|error| error.to_string())?;
    let mut headers = HashMap::new();
    for (key, value) in &settings.headers {
        let unfit = || format!("the header `{key}` holds characters that HTTP does not allow");
        let mut value = HeaderValue::from_str(value).map_err(|_| unfit())?;
        value.set_sensitive(true);
        headers.insert(HeaderName::from_bytes(key.as_bytes()).map_err(|_| unfit())?, value);
    }
    settings.oauth.client_secret.iter().for_each(|secret| profile.secrets.hide(secret));
    let login = settings.auth.map(|_| Login::new(profile, name, url.clone(), settings.oauth.clone()));
    Ok(Remote { url, headers, login })
}
