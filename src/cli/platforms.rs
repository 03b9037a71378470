//! The part of `talaria init` that sets up chat platforms.

use secrecy::SecretString;

use super::init::{LATER, unsaved};
use super::{print, prompts};
use crate::config::Profile;
use crate::daemon::Lock;
use crate::message::Problem;
use crate::platform::{Credential, KINDS, Kind, telegram};

type Given = Vec<(&'static str, SecretString)>;

pub async fn ask(profile: &mut Profile) -> Result<(), Problem> {
    let usual = KINDS.iter().find(|kind| profile.secrets.has(kind.secret)).or(KINDS.first());
    let titles = KINDS.iter().map(|kind| kind.title).chain([LATER]).collect();
    let chosen = prompts::choose("Which chat platform?", titles, usual.map(|kind| kind.title))?;
    match KINDS.iter().find(|kind| kind.title == chosen) {
        Some(kind) => ask_about(kind, profile).await,
        None => Ok(()),
    }
}

/// Tests those that are `named` and, if none is, those whose variables are set.
pub async fn follow(profile: &mut Profile, named: &[String], telegram_token: Option<String>) -> Result<(), Problem> {
    let known = |name: &String| {
        Kind::named(name).ok_or_else(|| {
            Problem::new(format!("--platform: there is no `{name}`"), format!("use one of {}", Kind::names()))
        })
    };
    let named = named.iter().map(known).collect::<Result<Vec<_>, _>>()?;
    let is_given = |kind: &Kind| kind.name == telegram::KIND.name && telegram_token.is_some();
    let is_wanted = |kind: &&Kind| {
        let is_set = named.is_empty() && profile.secrets.has(kind.secret);
        is_set || is_given(kind) || named.iter().any(|named| named.name == kind.name)
    };
    let wanted: Vec<_> = KINDS.iter().filter(is_wanted).collect();
    if wanted.is_empty() {
        print("No chat platform is set up: add --platform or --telegram-token.");
    }
    for kind in wanted {
        let token = telegram_token.clone().filter(|_| is_given(kind));
        match token.map(|token| (kind.secret, token.into())) {
            None if !profile.secrets.has(kind.secret) && prompts::is_possible() => ask_about(kind, profile).await?,
            None if !profile.secrets.has(kind.secret) => return Err(lacking(kind)),
            given => set_up(kind, profile, Vec::from_iter(given)).await.map_err(unsaved)?,
        }
    }
    Ok(())
}

fn lacking(kind: &Kind) -> Problem {
    print(kind.guide);
    let needed = kind.credentials.iter().filter(|credential| !credential.is_optional);
    let keys: Vec<_> = needed.map(|credential| credential.key).collect();
    Problem::new(format!("{} is not set", kind.secret), format!("set {}, and run this again", keys.join(", ")))
}

async fn ask_about(kind: &Kind, profile: &mut Profile) -> Result<(), Problem> {
    print(kind.guide);
    loop {
        let mut given = Given::new();
        for credential in kind.credentials {
            given.extend(ask_for(credential, profile)?.map(|value| (credential.key, value)));
        }
        let was_typed = !given.is_empty();
        if !was_typed && !profile.secrets.has(kind.secret) {
            print(format!("{} is skipped. `talaria chat` works without it.", kind.title));
            return Ok(());
        }
        match set_up(kind, profile, given).await {
            Ok(()) => return Ok(()),
            Err(problem) => print(format!("✗ {problem}")),
        }
        if !was_typed {
            return Ok(());
        }
    }
}

/// None keeps what is set.
fn ask_for(
    Credential { key, label, is_secret, is_optional }: &Credential,
    profile: &Profile,
) -> Result<Option<SecretString>, Problem> {
    let question = format!("{label}{}:", if *is_optional { " (optional)" } else { "" });
    if *is_secret {
        return prompts::secret(&question, &format!("Saved as {key}. Enter keeps what is set, or skips it"));
    }
    let present = profile.secrets.plain(key);
    let answer = prompts::text(&question, present, |_| Ok(()))?;
    Ok((!answer.is_empty() && Some(answer.as_str()) != present).then(|| answer.into()))
}

async fn set_up(kind: &Kind, profile: &mut Profile, given: Given) -> Result<(), Problem> {
    let is_served = Lock::is_served(&profile.dir);
    let Some(identity) = kind.set_up(profile, given, is_served).await? else {
        print(format!("- {}: the daemon has its only login; see `talaria status`", kind.name));
        return Ok(());
    };
    print(format!("✓ {}: {}", kind.name, identity.handle));
    identity.faults.iter().for_each(|problem| print(format!("! {}: {problem}", kind.name)));
    identity.invite.iter().for_each(|link| print(format!("  To add it: {link}")));
    Ok(())
}
