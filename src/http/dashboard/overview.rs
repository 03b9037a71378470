//! Every profile: healthy or why not, its queues, and today's spend.

use axum::extract::State;
use futures_util::future::try_join_all;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Map, Value, json};

use super::{Reply, reply, usage};
use crate::http::{ApiError, App, Running, Standing};
use crate::message::{Problem, ProfileName};
use crate::store::{Grouping, Health, UsageFilter};

pub async fn show(State(app): State<App>) -> Reply {
    let mut listed = app.profiles.list();
    listed.sort_by_key(|(name, _)| name != app.home.name());
    let profiles = try_join_all(listed.into_iter().map(|(name, standing)| describe(&app, name, standing))).await?;
    reply(json!({"version": env!("CARGO_PKG_VERSION"), "profiles": profiles}))
}

async fn describe(app: &App, name: ProfileName, standing: Standing) -> Result<Value, ApiError> {
    let home = app.home.named(name.as_str())?;
    let problem = match &standing {
        Standing::Running(profile) => return running(profile).await,
        Standing::Starting => Problem::new("it is starting", "wait a moment"),
        Standing::Paused => {
            Problem::new("it is not served", format!("`talaria profile resume {name}` starts it again"))
        }
        Standing::Broken => {
            let unknown = Problem::new("it could not start", format!("`{}` says why", home.command("doctor")));
            app.profiles.load(&home).await.err().unwrap_or(unknown)
        }
    };
    Ok(json!({"name": name, "is_paused": matches!(standing, Standing::Paused), "problem": problem}))
}

async fn running(Running { config, store, models, .. }: &Running) -> Result<Value, ApiError> {
    let (health, totals, today, questions, admissions) = tokio::try_join!(
        store.health(),
        store.totals(Timestamp::now() - SignedDuration::from_hours(24)),
        store.usage(Grouping::Day, UsageFilter::last_days(1, &config.settings.zone())),
        store.open_questions(),
        store.admissions(),
    )?;
    let part = |Health { part, state, since }: &Health| json!({"part": part, "detail": state.as_ref().ok(), "problem": state.as_ref().err(), "since": since});
    Ok(json!({
        "name": config.name,
        "health": Vec::from_iter(health.iter().map(part)),
        "has_model": models.readiness().is_ok(),
        "pending": totals.pending,
        "unsent": totals.unsent,
        "fates": Map::from_iter(totals.fates.iter().map(|(fate, count)| (fate.name().into(), (*count).into()))),
        "today": usage::sum(&today),
        "waiting": questions.len() + admissions.iter().filter(|admission| admission.is_approved.is_none()).count(),
    }))
}
