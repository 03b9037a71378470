//! The first owner's skills, and the changes to them that wait for approval.

use std::sync::Arc;

use axum::extract::Path;
use serde::Deserialize;
use serde_json::json;

use super::{Reply, approvals, cut, reply, said};
use crate::config::front_matter;
use crate::http::extract::{Body, Query};
use crate::http::{ApiError, Principal, Running};
use crate::message::{OwnerContact, Problem};
use crate::skill::{Catalogue, Skill};

const CHANGING_TOOL: &str = "skill_manage";

#[derive(Deserialize)]
pub struct Position {
    #[serde(default)]
    from: String,
}

#[derive(Deserialize)]
pub struct Pin {
    is_pinned: bool,
}

pub async fn list(Principal { profile, .. }: Principal, Query(Position { from }): Query<Position>) -> Reply {
    let Catalogue { mut skills, faults } = catalogue(&profile).await?;
    let (records, questions) = tokio::try_join!(profile.store.skill_records(), profile.store.open_questions())?;
    skills.retain(|skill| *skill.name() >= *from);
    skills.sort_by(|a, b| a.name().cmp(b.name()));
    let (next, owner) = (cut(&mut skills), profile.owners.local());
    let item = |skill: &Arc<Skill>| {
        let record = records.get(skill.name()).cloned().unwrap_or_default();
        json!({
            "name": skill.name(), "description": skill.manifest.description, "standing": skill.standing(&record),
            "is_pinned": record.is_pinned, "remarks": profile.skills.remarks(skill, &owner),
        })
    };
    reply(json!({
        "items": Vec::from_iter(skills.iter().map(item)),
        "next": next.as_ref().map(|skill| skill.name()),
        "faults": Vec::from_iter(faults.iter().map(ToString::to_string)),
        "pending": Vec::from_iter(questions.iter().filter(|it| it.tool == CHANGING_TOOL).map(approvals::question)),
    }))
}

/// Reading it here does not count as a use.
pub async fn show(Principal { profile, .. }: Principal, Path(name): Path<String>) -> Reply {
    let skill = named(&profile, &name).await?;
    let read = tokio::task::spawn_blocking(move || skill.read(None)).await?;
    let file = read.map_err(ApiError::bad_request)?;
    let (_, text) = front_matter::split(&file).map_err(ApiError::bad_request)?;
    let versions = profile.store.skill_versions(&name).await?;
    let versions = versions.iter().map(|it| json!({"number": it.number, "at": it.at, "note": it.note}));
    reply(json!({"text": text, "versions": Vec::from_iter(versions)}))
}

pub async fn pin(
    Principal { profile, .. }: Principal,
    Path(name): Path<String>,
    Body(Pin { is_pinned }): Body<Pin>,
) -> Reply {
    profile.store.pin_skill(named(&profile, &name).await?.name(), is_pinned).await?;
    said(if is_pinned { "Pinned." } else { "Unpinned." })
}

async fn catalogue(profile: &Running) -> Result<Catalogue, Problem> {
    Ok(profile.skills.all(&profile.owners.first_audience()).await?)
}

async fn named(profile: &Running, name: &str) -> Result<Arc<Skill>, ApiError> {
    let found = catalogue(profile).await?.skills.into_iter().find(|skill| skill.name() == name);
    found.ok_or_else(|| ApiError::not_found("skill"))
}
