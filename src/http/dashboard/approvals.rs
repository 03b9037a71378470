//! Tool calls and pairings that wait for an owner, and what has been decided about others.

use axum::extract::Path;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Reply, is_private, reply, said};
use crate::conversation::command::verdict_on;
use crate::conversation::{SUBMIT_PLAN, verbatim};
use crate::http::extract::Body;
use crate::http::{ApiError, Principal, Running};
use crate::message::ChatKind;
use crate::message::text::head_and_tail;
use crate::platform::terminal;
use crate::store::{APPROVED, Admission, Change, Decision, PENDING};

const RECENT: u32 = 20;
/// In characters, for a call that is no longer to be decided.
const LONGEST_RECORD: usize = 4000;

#[derive(Deserialize)]
pub struct Answer {
    verdict: Verdict,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Approve,
    Always,
    Deny,
    Revoke,
}

pub async fn list(Principal { profile, .. }: Principal) -> Reply {
    let store = &profile.store;
    let (questions, admissions, standing, mut recent) = tokio::try_join!(
        store.open_questions(),
        store.admissions(),
        store.decisions(true, u32::MAX),
        store.decisions(false, RECENT)
    )?;
    recent.retain(|decision| decision.outcome != PENDING && !decision.stands);
    let records = |decisions: &[Decision]| Vec::from_iter(decisions.iter().rev().map(|it| record(&profile, it)));
    reply(json!({
        "questions": Vec::from_iter(questions.iter().map(question)),
        "pairings": Vec::from_iter(admissions.iter().rev().map(pairing)),
        "standing": records(&standing),
        "recent": records(&recent),
    }))
}

/// The call in full, as an owner would be shown it in a chat.
pub fn question(decision: &Decision) -> Value {
    let mut question = json!(decision);
    question["arguments"] = verbatim(&decision.arguments).trim_start().into();
    question["diff"] = json!(decision.diff);
    question["may_stand"] = (decision.tool != SUBMIT_PLAN).into();
    question["is_at_terminal"] = is_at_terminal(decision).into();
    question
}

/// That turn runs in another process, which would not hear of an answer given here.
fn is_at_terminal(question: &Decision) -> bool {
    question.asked_in.as_ref().is_some_and(|lane| lane.as_str().split(':').next() == Some(terminal::NAME))
}

fn record(profile: &Running, decision: &Decision) -> Value {
    let mut record = json!(decision);
    if is_private(profile, &decision.chat) && decision.decided_by.is_none() && decision.asked_in.is_none() {
        (record["arguments"], record["reason"]) = (Value::Null, Value::Null);
    } else {
        record["arguments"] = head_and_tail(verbatim(&decision.arguments).trim_start(), LONGEST_RECORD).into();
    }
    record
}

fn pairing(admission @ Admission { name, place, code, is_approved, asked_at, .. }: &Admission) -> Value {
    json!({
        "code": code, "name": name, "address": admission.address(), "is_group": place.chat.kind == ChatKind::Group,
        "is_approved": is_approved, "asked_at": asked_at,
    })
}

pub async fn decide(
    Principal { profile, .. }: Principal,
    Path(code): Path<String>,
    Body(Answer { verdict }): Body<Answer>,
) -> Reply {
    let store = &profile.store;
    let (outcome, words) = match verdict {
        Verdict::Approve => (APPROVED, "Approved."),
        Verdict::Always => (APPROVED, "Approved, now and from now on."),
        Verdict::Deny => ("denied", "Denied."),
        Verdict::Revoke if store.decisions(true, u32::MAX).await?.iter().any(|rule| rule.code == code) => {
            store.apply(vec![Change::Revoke { code }]).await?;
            return said("Revoked.");
        }
        Verdict::Revoke => return Err(ApiError::not_found("standing approval")),
    };
    if !store.open_questions().await?.iter().any(|question| question.code == code && !is_at_terminal(question)) {
        return Err(ApiError::bad_request("that call is not waiting here; it was answered or stopped, or has expired"));
    }
    let (by, stands) = (Some(profile.owners.local().person), verdict == Verdict::Always);
    store.apply(vec![Change::Decide { code, outcome, by, stands }]).await?;
    said(words)
}

pub async fn pair(
    Principal { profile, .. }: Principal,
    Path(code): Path<String>,
    Body(Answer { verdict }): Body<Answer>,
) -> Reply {
    let admissions = profile.store.admissions().await?;
    let admission = admissions.iter().find(|it| it.code == code).ok_or_else(|| ApiError::not_found("pairing"))?;
    let (changes, words) = match verdict {
        Verdict::Approve | Verdict::Always => (verdict_on(admission, true), "is let in"),
        Verdict::Deny => (verdict_on(admission, false), "is turned down"),
        Verdict::Revoke => (
            vec![Change::DecideAdmission { code, is_approved: None }],
            "is a stranger again, unless the config lists them",
        ),
    };
    profile.store.apply(changes).await?;
    said(format!("{} {words}.", admission.name))
}
