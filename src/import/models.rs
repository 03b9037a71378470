//! A model, under whatever names the other programs give its provider and wire format.

use serde_json::{Value, json};

use super::plan::Plan;
use super::tree::given;
use crate::model::Vendor;

const PROVIDERS: [(&str, &str); 8] = [
    ("openai-api", "openai"),
    ("google", "gemini"),
    ("zai", "glm"),
    ("kimi-coding", "kimi"),
    ("moonshot", "kimi"),
    ("alibaba", "qwen"),
    ("azure-foundry", "azure"),
    ("local", "custom"),
];
const FORMATS: [(&str, &str); 7] = [
    ("chat_completions", "chat"),
    ("openai-completions", "chat"),
    ("codex_responses", "responses"),
    ("openai-responses", "responses"),
    ("anthropic_messages", "anthropic"),
    ("anthropic-messages", "anthropic"),
    ("google-generative-ai", "gemini"),
];

#[derive(Clone, Default)]
pub struct Model {
    pub provider: String,
    pub name: Option<String>,
    pub base_url: Option<String>,
    pub format: Option<String>,
    /// Inline, or as `${NAME}`.
    pub key: Option<String>,
    pub context_length: Option<i64>,
}

pub fn vendor(provider: &str) -> Option<&'static Vendor> {
    Vendor::named(renamed(&PROVIDERS, provider))
}

/// As a job names one.
pub fn label(provider: &str, name: &str) -> String {
    vendor(provider).map_or_else(|| name.to_owned(), |vendor| format!("{}:{name}", vendor.name))
}

/// Where the first cannot be carried, the next takes its place.
pub fn set(plan: &mut Plan, models: Vec<Model>) {
    let mut entries = Vec::from_iter(models.into_iter().filter_map(|model| entry(plan, model))).into_iter();
    plan.set("model", entries.next());
    plan.set("fallback_models", Vec::from_iter(entries));
}

fn entry(plan: &mut Plan, Model { provider, name, base_url, format, key, context_length }: Model) -> Option<Value> {
    let what = format!("the model {} of {provider}", name.as_deref().unwrap_or_default());
    // An address alone will do for a server of the owner's. A service that has no key here wants a sign-in.
    let is_reachable = base_url.as_ref().is_some_and(|url| key.is_some() || url.starts_with("http://"));
    let Some(vendor) = vendor(&provider).or_else(|| Vendor::named("custom").filter(|_| is_reachable)) else {
        plan.left.add(what, "talaria lacks that provider or its sign-in; choose a model with `talaria init`");
        return None;
    };
    let api = format.as_deref().map(|format| renamed(&FORMATS, format)).or_else(|| {
        base_url.as_ref().filter(|url| url.trim_end_matches('/').ends_with("/anthropic")).map(|_| "anthropic")
    });
    // Anthropic's own library, which the others use, adds the version itself.
    let adds_version = api == Some("anthropic") || (api.is_none() && vendor.name == "anthropic");
    let base_url = base_url.map(|url| match url.trim_end_matches('/') {
        bare if adds_version && !bare.ends_with("/v1") => format!("{bare}/v1"),
        _ => url.clone(),
    });
    let key = key.map(|key| plan.keep_secret("model_key", &key));
    let names = key.as_ref().map_or(vendor.keys.as_slice(), std::slice::from_ref);
    if let Some(name) = names.first().filter(|_| !names.iter().any(|name| plan.env.contains_key(name))) {
        plan.left.add(format!("the key of {what}"), format!("it is not in the source's .env; add {name} to ours"));
    }
    // Names go as `vendor/model` on routers only.
    let own = format!("{provider}/");
    let is_direct = !vendor.keys.is_empty() && vendor.name != "openrouter" && vendor.name != "groq";
    let name = name.map(|name| name.strip_prefix(&own).filter(|_| is_direct).unwrap_or(&name).to_owned());
    Some(given(json!({
        "provider": vendor.name, "name": name, "base_url": base_url, "api": api, "api_key_env": key,
        "context_length": context_length,
    })))
}

fn renamed<'a>(names: &[(&str, &'a str)], name: &'a str) -> &'a str {
    names.iter().find(|(theirs, _)| theirs.eq_ignore_ascii_case(name)).map_or(name, |(_, ours)| ours)
}
