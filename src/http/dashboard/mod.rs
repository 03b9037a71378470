//! The dashboard: pages that are built into the binary, and the JSON that they read.
//! Invariant: no answer holds a stored secret, and none holds text from another person's private chats unless the
//! request names that person's audience or an owner was asked about it.

mod approvals;
mod assets;
mod conversations;
mod jobs;
mod memory;
mod messages;
mod overview;
mod passes;
mod setup;
mod skills;
mod usage;

use axum::Json;
use serde_json::{Value, json};

pub use passes::{LINK_LASTS, Session, new_link};

use super::{Access, ApiError, Route, Running};
use crate::config::mask_texts;
use crate::message::{Audience, OwnerContact};

/// Rows on one page of a list.
const PAGE: u32 = 50;

type Reply = Result<Json<Value>, ApiError>;

pub fn routes() -> Vec<Route> {
    use Access::{Session, SignIn};
    vec![
        Route::get("/", SignIn, assets::index),
        Route::get("/assets/{name}", SignIn, assets::named),
        Route::post("/dashboard/sign-in", SignIn, passes::sign_in),
        Route::post("/dashboard/sign-out", Session, passes::sign_out),
        Route::get("/dashboard/overview", Session, overview::show),
        Route::get("/dashboard/messages", Session, messages::list),
        Route::post("/dashboard/messages/{id}/fix", Session, messages::fix),
        Route::get("/dashboard/approvals", Session, approvals::list),
        Route::post("/dashboard/approvals/{code}", Session, approvals::decide),
        Route::post("/dashboard/pairings/{code}", Session, approvals::pair),
        Route::get("/dashboard/conversations", Session, conversations::list),
        Route::get("/dashboard/conversations/{id}", Session, conversations::show),
        Route::get("/dashboard/jobs", Session, jobs::list),
        Route::get("/dashboard/jobs/{id}", Session, jobs::show),
        Route::post("/dashboard/jobs/{id}", Session, jobs::act),
        Route::get("/dashboard/memory", Session, memory::list),
        Route::post("/dashboard/memory", Session, memory::add),
        Route::post("/dashboard/memory/{id}/forget", Session, memory::forget),
        Route::get("/dashboard/skills", Session, skills::list),
        Route::get("/dashboard/skills/{name}", Session, skills::show),
        Route::post("/dashboard/skills/{name}", Session, skills::pin),
        Route::get("/dashboard/usage", Session, usage::show),
        Route::get("/dashboard/setup", Session, setup::show),
        Route::post("/dashboard/setup/model", Session, setup::model),
        Route::post("/dashboard/setup/platforms/{name}", Session, setup::platform),
        Route::post("/dashboard/setup/timezone", Session, setup::timezone),
    ]
}

/// Every answer but the sign-in's leaves through here.
fn reply(mut value: Value) -> Reply {
    mask_texts(&mut value);
    Ok(Json(value))
}

fn said(text: impl Into<String>) -> Reply {
    reply(json!({"said": text.into()}))
}

/// Cuts `rows`, of which one more than a page was asked for, to a page. Returns the row that the next begins with.
fn cut<T>(rows: &mut Vec<T>) -> Option<T> {
    rows.drain(rows.len().min(PAGE as usize)..).next()
}

/// Whether it is a person's other than the first owner's.
fn is_private(profile: &Running, audience: &Audience) -> bool {
    !audience.is_group() && *audience != profile.owners.first_audience()
}

fn may_read(profile: &Running, audience: &Audience, named: Option<&Audience>) -> bool {
    !is_private(profile, audience) || named == Some(audience)
}
