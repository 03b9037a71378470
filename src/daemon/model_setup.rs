//! Chooses a profile's model, for `talaria init` and the dashboard. Nothing is saved until it has been tested.

use serde_json::{Value, json};

use super::Parts;
use crate::config::{HttpUrl, IdList, ModelSettings, Profile};
use crate::message::Problem;
use crate::message::text::short_count;
use crate::model::{Endpoint, Models, Provider, Vendor, WantedModel};

/// Where a key goes for a provider that has no usual name for one.
const OTHER_KEY: &str = "MODEL_API_KEY";

/// Returns what the test found.
pub async fn set_model(profile: &mut Profile, wanted: WantedModel) -> Result<String, Problem> {
    let WantedModel { provider, name, base_url, key, may_move_keys } = wanted;
    let invalid = |fault| Problem::new(fault, "name the provider, and the model and its address where it needs them");
    let endpoint = |model: &ModelSettings| Endpoint::new(model).map_err(invalid);
    let present = profile.settings.model.as_ref().map(endpoint).transpose()?;
    let kept = present
        .as_ref()
        .filter(|present| Vendor::named(&provider).is_some_and(|vendor| vendor.name == present.vendor.name));
    let as_written = kept.and_then(|_| profile.file.as_written("model")).unwrap_or_else(|| json!({}));
    let kept_url = kept.map(|present| present.base_url.clone());
    let kept = kept.map(|present| present.settings.clone()).unwrap_or_default();
    let mut model = ModelSettings {
        provider,
        name: name.or(kept.name.clone()),
        base_url: base_url.or(kept.base_url.clone()),
        ..kept
    };
    let wanted = endpoint(&model)?;

    let mut trial = profile.clone();
    let usual_key = wanted.vendor.key_in(&trial.secrets).or(wanted.vendor.keys.first());
    let key_name = model.api_key_env.0.first().or(usual_key).map_or(OTHER_KEY, String::as_str).to_owned();
    let known_url = kept_url.as_ref().or(wanted.vendor.base_url.as_ref().map(|url| &url.0));
    let uses_stored_key = (key.is_none() && trial.secrets.has(&key_name)) || model.api_key_env.0.len() > 1;
    if uses_stored_key && !may_move_keys && known_url != Some(&wanted.base_url) {
        let cause = format!("the stored {key_name} is not sent to a new address from here");
        return Err(Problem::new(cause, "enter the key too, or run `talaria init`"));
    }
    if let Some(key) = key {
        trial.secrets.set(&key_name, key);
    }
    if usual_key.is_none() && model.api_key_env.0.is_empty() && trial.secrets.has(&key_name) {
        model.api_key_env = IdList(vec![key_name.clone()]);
    }
    let present_url = present.as_ref().and_then(|present| present.settings.base_url.clone());
    let is_unchanged = present.is_some_and(|present| {
        (present.label(), &present.base_url, &present.settings.api_key_env.0)
            == (wanted.label(), &wanted.base_url, &model.api_key_env.0)
    });
    trial.settings.model = Some(model.clone());
    let parts = Parts::of(&trial)?;
    let finding = try_model(&parts, parts.models.configured().next().ok_or_else(Models::none_configured)?).await?;

    if trial.secrets.has(&key_name) {
        trial.secrets.save(&key_name)?;
    }
    if !is_unchanged {
        trial.file.save(&[("model", entry(as_written, &wanted, &model, &present_url))])?;
    }
    *profile = trial;
    Ok(finding)
}

/// What was tested, laid over what the config says of the same provider.
fn entry(mut entry: Value, endpoint: &Endpoint, model: &ModelSettings, present_url: &Option<HttpUrl>) -> Value {
    entry["provider"] = endpoint.vendor.name.as_str().into();
    entry["name"] = endpoint.name.as_str().into();
    if let Some(url) = model.base_url.as_ref().filter(|_| model.base_url != *present_url || entry["base_url"].is_null())
    {
        entry["base_url"] = url.0.as_str().into();
    }
    if !model.api_key_env.0.is_empty() {
        entry["api_key_env"] = model.api_key_env.0.join(", ").into();
    }
    entry
}

pub async fn try_model(parts: &Parts, provider: &Provider) -> Result<String, Problem> {
    parts.models.check(provider, parts.owners.local()).await.map_err(|error| error.problem)?;
    let price = provider.endpoint.price().map_or("price unknown, so budgets count its tokens".into(), |price| {
        format!("${} in and ${} out per million tokens", price.input.0, price.output.0)
    });
    Ok(format!(
        "{} answers; window {}, {price}",
        provider.endpoint.label(),
        short_count(provider.window().await.tokens.into())
    ))
}
