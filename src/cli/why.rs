//! `talaria why`.

use std::process::ExitCode;

use jiff::tz::TimeZone;

use super::{Scope, existing_store, print, profile};
use crate::config::Home;
use crate::daemon::Lock;
use crate::message::{ChatId, Fate, Problem, UserId};
use crate::store::{FateFilter, FateRow, Store};

#[derive(clap::Args)]
pub struct Options {
    /// How many of the newest messages to show
    #[arg(short = 'n', long, default_value_t = 50)]
    last: u32,
    /// Only this chat
    #[arg(long, allow_hyphen_values = true)]
    chat: Option<String>,
    /// Only this sender
    #[arg(long, allow_hyphen_values = true)]
    sender: Option<String>,
    /// Only answered, observed, refused, ignored, failed or pending
    #[arg(long, value_parser = fate)]
    fate: Option<Fate>,
    /// One JSON object a line, oldest first
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    scope: Scope,
}

fn fate(name: &str) -> Result<Fate, String> {
    Fate::named(name).ok_or_else(|| format!("the fates are {}", Fate::ALL.map(Fate::name).join(", ")))
}

pub async fn run(home: &Home, Options { last, chat, sender, fate, json, scope }: Options) -> Result<ExitCode, Problem> {
    // Owners are written `telegram:1001`, so people type that here too.
    let bare = |id: String| id.split_once(':').map_or(id.clone(), |(_, id)| id.to_owned());
    let filter =
        FateFilter { chat: chat.map(bare).map(ChatId::new), sender: sender.map(bare).map(UserId::new), fate, last };
    let mut objects = Vec::new();
    for home in scope.profiles(home) {
        let (store, zone) = existing_store(&home)?;
        let rows = store.fates(filter.clone()).await?;
        if json {
            objects.extend(rows.iter().map(|row| (row.time, scope.labelled(serde_json::json!(row), &home))));
            continue;
        }
        scope.announce(&home);
        rows.iter().for_each(|row| print(in_words(row, &zone)));
        if rows.is_empty() {
            print("There are no messages to show.");
        }
        explain_absence(&home, &store).await?;
    }
    if scope.all {
        objects.sort_by_key(|(time, _)| *time);
    }
    objects.iter().for_each(|(_, object)| print(object));
    Ok(ExitCode::SUCCESS)
}

fn in_words(
    FateRow { time, platform, chat, sender, fate, stage, reason, fix, .. }: &FateRow,
    zone: &TimeZone,
) -> String {
    let time = time.to_zoned_datetime(zone.clone()).strftime("%d %b %H:%M:%S").to_string();
    let place = if chat.as_str() == sender.as_str() || platform.as_str() == crate::platform::terminal::NAME {
        String::new()
    } else {
        format!(" in {chat}")
    };
    let fix = if fix.is_empty() { String::new() } else { format!("\n{:27}fix: {fix}", "") };
    format!("{time}  {:<8}  {platform}:{sender}{place}, at {stage}: {reason}{fix}", fate.name())
}

/// A message that never arrived has no row, so this says what may be keeping messages away.
async fn explain_absence(home: &Home, store: &Store) -> Result<(), Problem> {
    if !Lock::is_daemon_running(home.root()) {
        print("\nThe daemon is not running, so nothing new arrives. Start it with `talaria run`.");
        return Ok(());
    }
    if !Lock::is_served(home.dir()) {
        print(format!("\nNothing new arrives, since this profile is {}.", profile::state(home)));
        return Ok(());
    }
    for health in store.health().await? {
        if let Err(problem) = health.state {
            print(format!("\n{}: {problem}", health.part));
        }
    }
    Ok(())
}
