//! Fates, as `talaria why` shows them, and the fixes that take one press.

use axum::extract::Path;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{PAGE, Reply, cut, reply, said};
use crate::conversation::command::verdict_on;
use crate::http::extract::Query;
use crate::http::{ApiError, Principal};
use crate::message::{ChatKind, Fate, InboxId, Outgoing, Recipient, Remedy, Verdict, Wording, text};
use crate::pipeline::STAGES;
use crate::platform::{terminal, web};
use crate::store::{Admission, Change, FateFilter, FateRow, Store};

/// Their chats' ids mean nothing to people.
const HERE: [&str; 2] = [terminal::NAME, web::NAME];

#[derive(Deserialize)]
pub struct Wanted {
    fate: Option<Fate>,
    through: Option<InboxId>,
}

pub async fn list(Principal { profile, .. }: Principal, Query(Wanted { fate, through }): Query<Wanted>) -> Reply {
    let filter = FateFilter { fate, last: PAGE + 1, ..FateFilter::default() };
    let (store, newest) = (&profile.store, through.unwrap_or(InboxId(i64::MAX)));
    let (mut rows, admissions) = tokio::try_join!(store.fates_through(filter, newest), store.admissions())?;
    rows.reverse();
    let next = cut(&mut rows).map(|row| row.id);
    let items = Vec::from_iter(rows.iter().map(|row| item(row, &admissions)));
    reply(json!({"items": items, "next": next, "stages": STAGES}))
}

fn item(row: &FateRow, admissions: &[Admission]) -> Value {
    let mut item = json!(row);
    item["id"] = row.id.0.into();
    item["is_shared"] = (row.chat.as_str() != row.sender.as_str() && !HERE.contains(&row.platform.as_str())).into();
    item["remedy"] = match &row.remedy {
        None => Value::Null,
        Some(Remedy::Resend { .. }) => json!({"kind": "resend"}),
        Some(Remedy::Admit { id, name, place, .. }) => json!({
            "kind": if place.chat.kind == ChatKind::Group { "admit_group" } else { "admit_person" },
            "name": name,
            "is_done": admission_of(admissions, id, place).is_some_and(|known| known.is_approved == Some(true)),
        }),
    };
    item
}

fn admission_of<'a>(
    admissions: &'a [Admission],
    id: &str,
    Recipient { chat, .. }: &Recipient,
) -> Option<&'a Admission> {
    admissions
        .iter()
        .find(|it| it.id == id && it.place.chat.platform == chat.platform && it.place.chat.kind == chat.kind)
}

pub async fn fix(Principal { profile, .. }: Principal, Path(id): Path<InboxId>) -> Reply {
    let store = &profile.store;
    let row = store.fates_through(FateFilter { last: 1, ..FateFilter::default() }, id).await?.pop();
    match row.filter(|row| row.id == id).ok_or_else(|| ApiError::not_found("message"))?.remedy {
        Some(Remedy::Admit { id, name, place, language }) => {
            let (code, asked_at) = (text::code().to_uppercase(), Timestamp::now());
            admit(store, Admission { id, name, place, language, code, is_approved: None, asked_at }).await
        }
        Some(Remedy::Resend { to }) => resend(store, id, to).await,
        None => Err(ApiError::bad_request("there is nothing left to fix about that message")),
    }
}

/// As if they had asked to be paired and been approved, so that it is listed and revoked like any pairing.
async fn admit(store: &Store, new: Admission) -> Reply {
    let admission = admission_of(&store.admissions().await?, &new.id, &new.place).cloned().unwrap_or(new);
    let verdict = verdict_on(&admission, true);
    store.apply([Change::RequestAdmission(admission.clone())].into_iter().chain(verdict).collect()).await?;
    said(format!("{} is let in.", admission.name))
}

async fn resend(store: &Store, turn: InboxId, to: Recipient) -> Reply {
    let gone = || ApiError::bad_request("the answer is no longer stored, so they have to ask again");
    let wording = Wording::Markdown(store.answer_to(turn).await?.ok_or_else(gone)?);
    let outgoing = Outgoing { answers: Some(turn), ..Outgoing::new(to, wording) };
    let verdict = Verdict::new(Fate::Answered, "delivery", "an owner had the answer sent again");
    store.apply(vec![Change::Redeliver { turn, verdict }, Change::Say(outgoing)]).await?;
    said("The answer is on its way again.")
}
