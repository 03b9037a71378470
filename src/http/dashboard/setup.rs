//! The first run's forms. They test and save as `talaria init` does, and the daemon then reloads as after any edit.
//! Invariant: a stored secret is neither shown nor sent to an address that is typed here.

use std::collections::HashMap;

use axum::extract::{Path, State};
use serde::Deserialize;
use serde_json::json;

use super::{Reply, reply, said};
use crate::config::{HttpUrl, Profile, Zone};
use crate::http::extract::Body;
use crate::http::health::hearing;
use crate::http::{ApiError, App, Principal, Running};
use crate::message::Problem;
use crate::model::{Vendor, WantedModel};
use crate::platform::{Credential, KINDS, Kind};

#[derive(Deserialize)]
pub struct ModelForm {
    provider: String,
    name: Option<String>,
    base_url: Option<String>,
    key: Option<String>,
}

#[derive(Deserialize)]
pub struct ZoneForm {
    name: String,
}

pub async fn show(Principal { profile, .. }: Principal) -> Reply {
    let Running { config, models, owners, platforms, .. } = &profile;
    let hearing = hearing(&profile).await?;
    let vendor = |vendor: &Vendor| {
        json!({
            "name": vendor.name, "model": vendor.model, "is_local": vendor.local,
            "base_url": vendor.base_url.as_ref().map(|url| url.0.as_str()), "has_key": vendor.key_in(&config.secrets).is_some(),
        })
    };
    let credential = |Credential { key, label, is_secret, is_optional }: &Credential| json!({"key": key, "label": label, "is_secret": is_secret, "is_optional": is_optional, "is_set": config.secrets.has(key)});
    let kind = |kind: &Kind| {
        json!({
            "name": kind.name, "title": kind.title, "guide": kind.guide, "command_mark": kind.command_mark,
            "credentials": Vec::from_iter(kind.credentials.iter().map(credential)),
            "hears": hearing.iter().find(|(name, _)| name.as_str() == kind.name).map(|(_, hears)| hears),
        })
    };
    let present = models.configured().next().map(|provider| &provider.endpoint);
    reply(json!({
        "model": present.map(|it| json!({"provider": it.vendor.name, "name": it.name, "problem": models.readiness().err()})),
        "vendors": Vec::from_iter(Vendor::all().iter().map(vendor)),
        "platforms": Vec::from_iter(KINDS.iter().map(kind)),
        "timezone": config.settings.timezone.as_ref().and_then(|Zone(zone)| zone.iana_name()),
        "claim_code": if platforms.is_empty() { None } else { owners.claim_code() },
    }))
}

pub async fn model(State(app): State<App>, Principal { profile, .. }: Principal, Body(form): Body<ModelForm>) -> Reply {
    let url = |written: String| written.parse::<HttpUrl>().map_err(|fault| format!("the address: {fault}"));
    let wanted = WantedModel {
        provider: form.provider,
        name: filled(form.name),
        base_url: filled(form.base_url).map(url).transpose().map_err(ApiError::bad_request)?,
        key: filled(form.key).map(Into::into),
        may_move_keys: false,
    };
    said(app.profiles.set_model(&mut files_of(&app, &profile).await?, wanted).await.map_err(unsaved)?)
}

pub async fn platform(
    State(app): State<App>,
    Principal { profile, .. }: Principal,
    Path(name): Path<String>,
    Body(mut form): Body<HashMap<String, String>>,
) -> Reply {
    let kind = Kind::named(&name).ok_or_else(|| ApiError::not_found("platform"))?;
    let mut files = files_of(&app, &profile).await?;
    let typed =
        Vec::from_iter(kind.credentials.iter().map(|credential| (credential, filled(form.remove(credential.key)))));
    let may_name_a_server = typed.iter().any(|(credential, value)| !credential.is_secret && value.is_some());
    for (Credential { key, label, is_secret, is_optional }, _) in typed.iter().filter(|(_, value)| value.is_none()) {
        let is_needed = if files.secrets.has(key) { *is_secret && may_name_a_server } else { !is_optional };
        if is_needed {
            return Err(ApiError::bad_request(format!("fill in “{label}” too")));
        }
    }
    let given = typed.into_iter().filter_map(|(credential, value)| Some((credential.key, value?.into()))).collect();
    let Some(identity) = kind.set_up(&mut files, given, true).await.map_err(unsaved)? else {
        let held = format!("nothing has changed, and a test would take the daemon's only login on {}", kind.title);
        return Err(Problem::new(held, "Overview shows whether it is connected").into());
    };
    reply(json!({
        "said": format!("Connected as {}", identity.handle),
        "start_link": identity.start_link, "invite": identity.invite, "faults": identity.faults,
    }))
}

pub async fn timezone(Principal { profile, .. }: Principal, Body(ZoneForm { name }): Body<ZoneForm>) -> Reply {
    let Zone(zone) = name.trim().parse().map_err(ApiError::bad_request)?;
    let name = zone.iana_name().unwrap_or("UTC");
    let (file, setting) = (profile.config.file.clone(), name.into());
    tokio::task::spawn_blocking(move || file.save(&[("timezone", setting)])).await??;
    said(format!("The time zone is {name}"))
}

/// As they are now. The running profile may be a moment behind.
async fn files_of(app: &App, profile: &Running) -> Result<Profile, Problem> {
    app.profiles.load(&app.home.named(profile.config.name.as_str())?).await
}

fn filled(field: Option<String>) -> Option<String> {
    field.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// The usual fixes name the files and commands that this form stands in for.
fn unsaved(problem: Problem) -> Problem {
    Problem::new(problem.cause, "correct that and try again; nothing has been saved")
}
