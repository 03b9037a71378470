//! Turns the owner's wishes for effort and temperature into values that a model accepts.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::config::parse_embedded;
use crate::message::Effort;
use crate::model::Endpoint;
use crate::model::vendor::Temperature;

// A test relies on the rows, so they cannot be empty by mistake.
static FAMILIES: LazyLock<Vec<Family>> =
    LazyLock::new(|| parse_embedded(include_str!("../../../data/efforts.yaml")).unwrap_or_default());

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Family {
    models: Vec<String>,
    /// Lowest first.
    efforts: Vec<Effort>,
}

/// The lowest that the model has and that is no less than `wanted`, or else its highest.
pub fn accepted_effort(endpoint: &Endpoint, wanted: Effort) -> Option<Effort> {
    if endpoint.facts.has("reasoning") == Some(false) {
        return None;
    }
    // Resellers put the maker before the name, and write dots where the maker has dashes.
    let plain = |name: &str| name.rsplit('/').next().unwrap_or(name).to_lowercase().replace('.', "-");
    let name = plain(&endpoint.name);
    let family = FAMILIES.iter().find(|family| family.models.iter().any(|start| name.starts_with(&plain(start))));
    // A local server takes the switch for any model, and leaves it to the chat template.
    let Some(Family { efforts, .. }) = family.filter(|_| !endpoint.vendor.local) else { return Some(wanted) };
    efforts.iter().find(|effort| **effort as u8 >= wanted as u8).or(efforts.last()).copied()
}

pub fn temperature(endpoint: &Endpoint, effort: Option<Effort>) -> Option<f64> {
    endpoint.settings.temperature.filter(|_| match endpoint.vendor.temperature {
        Temperature::Always => true,
        Temperature::WithoutReasoning => !reasons(endpoint, effort),
        Temperature::Never => false,
    })
}

pub fn reasons(endpoint: &Endpoint, effort: Option<Effort>) -> bool {
    effort.map_or(endpoint.facts.has("reasoning") == Some(true), |effort| effort != Effort::Off)
}

/// For models that take a number of tokens. Reasoning counts against the cap, so a quarter is left for the answer.
pub fn thinking_budget(effort: Effort, max_output: u32) -> u32 {
    let wanted = match effort {
        Effort::Off => 0,
        Effort::Low => 2048,
        Effort::Medium => 6144,
        Effort::High => 24_576,
    };
    wanted.min(max_output / 4 * 3)
}

/// As OpenAI spells it.
pub fn level(effort: Effort) -> &'static str {
    if effort == Effort::Off { "none" } else { effort.name() }
}
