//! One audience's notes: the first owner's, unless the request names another.

use axum::extract::Path;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::{PAGE, Reply, cut, is_private, reply, said};
use crate::http::extract::{Body, Query};
use crate::http::{ApiError, Principal, Running};
use crate::memory::{Edit, worded};
use crate::message::{Audience, OwnerContact};
use crate::store::{Note, NoteKind};

#[derive(Deserialize)]
pub struct Wanted {
    audience: Option<Audience>,
    #[serde(default)]
    words: String,
    through: Option<i64>,
}

#[derive(Deserialize)]
pub struct NewNote {
    audience: Audience,
    text: String,
    #[serde(default)]
    kind: NoteKind,
}

#[derive(Deserialize)]
pub struct Whose {
    audience: Audience,
}

pub async fn list(Principal { profile, .. }: Principal, Query(wanted): Query<Wanted>) -> Reply {
    let own = profile.owners.first_audience();
    let audience = wanted.audience.unwrap_or_else(|| own.clone());
    let (all, mut others) =
        tokio::try_join!(profile.memory.notebook.all(&audience), profile.store.audiences_with_notes())?;
    others.retain(|other| *other != own && *other != audience);
    let audiences = [own.clone()].into_iter().chain((audience != own).then(|| audience.clone())).chain(others);
    let words = wanted.words.to_lowercase();
    let is_wanted = |(id, note): &&(i64, Note)| {
        *id <= wanted.through.unwrap_or(i64::MAX)
            && words.split_whitespace().all(|word| worded(note).to_lowercase().contains(word))
    };
    let mut notes = Vec::from_iter(all.iter().rev().filter(is_wanted).take(PAGE as usize + 1));
    let next = cut(&mut notes).map(|(id, _)| id);
    let item = |(id, note): &(i64, Note)| json!({"id": id, "kind": note.kind.name(), "text": worded(note), "author": note.author, "noted_at": note.noted_at});
    reply(json!({
        "items": Vec::from_iter(notes.into_iter().map(item)), "next": next, "kinds": NoteKind::ALL.map(NoteKind::name),
        "audience": audience, "own": own, "audiences": Vec::from_iter(audiences), "is_private": is_private(&profile, &audience),
    }))
}

pub async fn add(Principal { profile, .. }: Principal, Body(NewNote { audience, text, kind }): Body<NewNote>) -> Reply {
    if text.trim().is_empty() {
        return Err(ApiError::bad_request("a note needs some text"));
    }
    let (text, author) = (text.trim().to_owned(), profile.owners.local().person);
    let note = Note { kind, about: None, text, author, turn: None, noted_at: Timestamp::now() };
    edit(&profile, &Audience::parse(audience.as_str())?, Edit::Add(note)).await?;
    said("Noted.")
}

pub async fn forget(
    Principal { profile, .. }: Principal,
    Path(id): Path<i64>,
    Body(Whose { audience }): Body<Whose>,
) -> Reply {
    if !profile.memory.notebook.all(&audience).await?.iter().any(|(known, _)| *known == id) {
        return Err(ApiError::not_found("note"));
    }
    edit(&profile, &audience, Edit::Remove(id)).await?;
    said("Forgotten.")
}

async fn edit(Running { store, memory, .. }: &Running, audience: &Audience, edit: Edit) -> Result<(), ApiError> {
    store.apply(memory.notebook.edit(audience, vec![edit]).await?).await?;
    Ok(store.sync().await?)
}
