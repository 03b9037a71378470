//! Asks a server how large its window is.

use std::time::Duration;

use secrecy::ExposeSecret;
use serde_json::Value;

use super::Endpoint;
use super::keys::Key;

const PATIENCE: Duration = Duration::from_secs(3);

pub async fn window(client: &reqwest::Client, endpoint: &Endpoint, key: Option<&Key>) -> Option<u32> {
    for probe in &endpoint.vendor.probes {
        let mut request = client.get(endpoint.url(&probe.path)).timeout(PATIENCE);
        if let Some(secret) = key.and_then(|key| key.secret.as_ref()) {
            request = request.bearer_auth(secret.expose_secret());
        }
        // A server that does not answer one will not answer the next.
        let answer: Value = request.send().await.ok()?.json().await.unwrap_or_default();
        if let Some(window) = find(&answer, &probe.field, &endpoint.name) {
            return Some(window);
        }
    }
    None
}

/// The first `field` at any depth, looking in a list of models only at the one named.
fn find(value: &Value, field: &str, model: &str) -> Option<u32> {
    let is_ours = |item: &&Value| {
        let mut names = ["id", "name"].iter().filter_map(|key| item[key].as_str());
        names.any(|name| name == model || name.strip_suffix(":latest") == Some(model))
    };
    match value {
        Value::Array(items) => find(items.iter().find(is_ours)?, field, model),
        Value::Object(fields) => {
            let own = fields
                .get(field)
                .and_then(Value::as_u64)
                .and_then(|size| size.try_into().ok())
                .filter(|size| *size > 0);
            own.or_else(|| fields.values().find_map(|inner| find(inner, field, model)))
        }
        _ => None,
    }
}
