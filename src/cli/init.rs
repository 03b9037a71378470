//! `talaria init`. Nothing is saved until it has been tested.

use std::process::ExitCode;

use secrecy::SecretString;
use serde_json::json;

use super::{platforms, print, prompts};
use crate::config::{Home, HttpUrl, ModelSettings, Profile, Template, Zone};
use crate::daemon::{self, Lock, Parts};
use crate::message::Problem;
use crate::model::{Vendor, WantedModel};

pub(super) const LATER: &str = "(later)";

/// With any flag but --template, or without a terminal, nothing is asked. A key or token that is in the environment is used and saved.
#[derive(clap::Args, Default, PartialEq)]
pub struct Options {
    /// Start from assistant, group-bot or scheduler
    #[arg(long)]
    template: Option<String>,
    /// anthropic, openai, gemini, openrouter, ollama, custom, ...
    #[arg(long)]
    provider: Option<String>,
    /// The model's name, if not the provider's usual one
    #[arg(long)]
    model: Option<String>,
    /// Where the provider is, if not at its usual address
    #[arg(long)]
    base_url: Option<HttpUrl>,
    /// The provider's key. Other users can see a command line, so prefer its usual variable (MODEL_API_KEY for `custom`)
    #[arg(long)]
    api_key: Option<String>,
    /// The token from @BotFather
    #[arg(long)]
    telegram_token: Option<String>,
    /// Sets up this chat platform. On a terminal it asks for what the environment and .env lack
    #[arg(long)]
    platform: Vec<String>,
    /// Such as Europe/Berlin
    #[arg(long)]
    timezone: Option<String>,
    /// Adds an owner, as PLATFORM:ID. Without one, `talaria run` prints how to become the owner
    #[arg(long)]
    owner: Vec<String>,
}

pub async fn run(home: &Home, mut options: Options) -> Result<ExitCode, Problem> {
    home.create()?;
    if let Some(name) = options.template.take() {
        match Template::named(&name)? {
            [template] if home.is_untouched() => template.write_to(home.dir(), "")?,
            _ => {
                let cause = "a template goes only into one profile whose config and persona are still untouched";
                return Err(Problem::new(cause, format!("run `talaria profile create NAME --template {name}`")));
            }
        }
    }
    let mut profile = daemon::load(home)?;
    if options == Options::default() && prompts::is_possible() {
        ask(&mut profile).await?;
    } else {
        follow(&mut profile, options).await?;
    }
    let next = if Lock::is_daemon_running(home.root()) {
        "The daemon takes them up by itself"
    } else {
        "Start the bot with `talaria run`"
    };
    print(format!("The settings are in {}. {next}.", home.dir().display()));
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn ask(profile: &mut Profile) -> Result<(), Problem> {
    ask_for_model(profile).await?;
    platforms::ask(profile).await?;
    ask_for_zone(profile)
}

async fn follow(profile: &mut Profile, options: Options) -> Result<(), Problem> {
    let flag = |name: &'static str| {
        move |fault: String| {
            Problem::new(format!("{name}: {fault}"), "correct the flag; `talaria init --help` lists them")
        }
    };
    let zone = options.timezone.map(|zone| zone.parse::<Zone>()).transpose().map_err(flag("--timezone"))?;
    let owners = options
        .owner
        .iter()
        .map(|owner| Parts::owner(owner, &profile.settings))
        .collect::<Result<Vec<_>, _>>()
        .map_err(flag("--owner"))?;
    let detected = || Vendor::detect(&profile.secrets).map(|vendor| vendor.name.clone());
    let provider =
        options.provider.or_else(|| Some(profile.settings.model.as_ref()?.provider.clone())).or_else(detected);
    match provider {
        Some(provider) => {
            set_model(profile, &provider, options.model, options.base_url, options.api_key.map(Into::into)).await?
        }
        None if options.model.is_none() && options.base_url.is_none() && options.api_key.is_none() => {
            print("No model is set up: add --provider.")
        }
        None => return Err(flag("--provider")("it is needed with the model's other flags".into())),
    }
    platforms::follow(profile, &options.platform, options.telegram_token).await?;
    if !owners.is_empty() {
        let mut listed = profile.settings.owners.0.clone();
        listed.extend(owners.iter().map(ToString::to_string).filter(|owner| !profile.settings.owners.contains(owner)));
        profile.file.save(&[("owners", json!(listed))])?;
        print(format!("✓ owners: {}", listed.join(", ")));
    }
    save_zone(profile, zone.map_or_else(|| profile.settings.zone(), |zone| zone.0).iana_name().unwrap_or("UTC"))
}

async fn ask_for_model(profile: &mut Profile) -> Result<(), Problem> {
    let mut last_tried = profile.settings.model.clone();
    loop {
        let present = last_tried.clone();
        let usual = present
            .as_ref()
            .and_then(|model| Vendor::named(&model.provider))
            .or_else(|| Vendor::detect(&profile.secrets));
        let names = Vendor::all().iter().map(|vendor| vendor.name.as_str()).chain([LATER]).collect();
        let chosen = prompts::choose("Which model provider?", names, usual.map(|vendor| vendor.name.as_str()))?;
        let Some(vendor) = Vendor::named(&chosen) else { return Ok(()) };
        let present = present.filter(|_| usual.is_some_and(|usual| usual.name == vendor.name)).unwrap_or_default();
        let mut base_url = None;
        if vendor.local || vendor.base_url.is_none() {
            let usual = present.base_url.or(vendor.base_url.clone()).map(|url| url.0.to_string());
            base_url = prompts::text("At what address?", usual.as_deref(), |url| url.parse::<HttpUrl>().map(drop))?
                .parse()
                .ok();
        }
        let is_named = |name: &str| if name.is_empty() { Err("a name is needed".into()) } else { Ok(()) };
        let name = prompts::text("Which model?", present.name.as_deref().or(vendor.model.as_deref()), is_named)?;
        let key = if vendor.local {
            None
        } else {
            prompts::secret("Its API key:", "Enter keeps the key that is set, if any")?
        };
        last_tried = Some(ModelSettings {
            provider: chosen,
            name: Some(name.clone()),
            base_url: base_url.clone(),
            ..ModelSettings::default()
        });
        match set_model(profile, &vendor.name, Some(name), base_url, key).await {
            Ok(()) => return Ok(()),
            Err(problem) => print(format!("✗ {}", problem.cause)),
        }
    }
}

fn ask_for_zone(profile: &Profile) -> Result<(), Problem> {
    let usual = profile.settings.zone();
    let zone =
        prompts::text("Your time zone? The model sees local time.", usual.iana_name().or(Some("UTC")), |zone| {
            zone.parse::<Zone>().map(drop)
        })?;
    save_zone(profile, zone.parse().map_or(usual, |Zone(zone)| zone).iana_name().unwrap_or("UTC"))
}

fn save_zone(profile: &Profile, name: &str) -> Result<(), Problem> {
    profile.file.save(&[("timezone", name.into())])?;
    print(format!("✓ time zone: {name}"));
    Ok(())
}

async fn set_model(
    profile: &mut Profile,
    provider: &str,
    name: Option<String>,
    base_url: Option<HttpUrl>,
    key: Option<SecretString>,
) -> Result<(), Problem> {
    let wanted = WantedModel { provider: provider.into(), name, base_url, key, may_move_keys: true };
    print(format!("✓ model: {}", daemon::set_model(profile, wanted).await.map_err(unsaved)?));
    Ok(())
}

pub(super) fn unsaved(problem: Problem) -> Problem {
    Problem::new(problem.cause, "correct that and run `talaria init` again; it has not been saved")
}
