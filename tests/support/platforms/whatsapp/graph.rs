//! The part of Meta's Graph API that the Cloud API uses.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{Multipart, Path, Query, Request, State};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use parking_lot::Mutex;
use ring::hmac;
use tokio::sync::mpsc::UnboundedSender;

use super::{APP_SECRET, PHONE, TOKEN, notice};
use crate::support::platforms::Seen;
use crate::support::{Value, json};

pub struct Cloud {
    pub url: String,
    pub webhook: String,
    pub notices: UnboundedSender<Value>,
    /// When each person last wrote.
    pub heard: HashMap<String, i64>,
    /// Each with the request that made it.
    pub sent: Vec<(Value, Seen)>,
    pub read: Vec<Value>,
    pub media: Vec<Vec<u8>>,
    pub is_revoked: bool,
    pub permissions: Vec<&'static str>,
    /// The error code with which the next send is refused.
    pub refusal: Option<u64>,
    /// The error code with which the next send is taken, and then fails.
    pub failure: Option<u64>,
    /// Whether the next check of the token hangs, or else fails.
    pub check_hangs: Option<bool>,
}

pub type Shared = Arc<Mutex<Cloud>>;

pub fn routes(cloud: Shared) -> Router {
    Router::new()
        .route(&format!("/v25.0/{PHONE}"), get(number))
        .route("/v25.0/me/permissions", get(permissions))
        .route(&format!("/v25.0/{PHONE}/messages"), post(message))
        .route(&format!("/v25.0/{PHONE}/media"), post(upload))
        .route(
            "/v25.0/{media}",
            get(async |State(cloud): State<Shared>, Path(id): Path<usize>| {
                Json(json!({"url": format!("{}/attachments/{id}", cloud.lock().url), "id": id.to_string()}))
            }),
        )
        .route(
            "/attachments/{media}",
            get(async |State(cloud): State<Shared>, Path(id): Path<usize>| cloud.lock().media[id].clone()),
        )
        .layer(from_fn_with_state(cloud.clone(), authorize))
        .with_state(cloud)
}

fn error(status: StatusCode, code: u64, message: &str) -> Response {
    (status, Json(json!({"error": {"message": message, "type": "OAuthException", "code": code}}))).into_response()
}

async fn authorize(State(cloud): State<Shared>, request: Request, next: Next) -> Response {
    let is_signed = request.headers().get("authorization").is_some_and(|header| *header == format!("Bearer {TOKEN}"));
    if !is_signed || cloud.lock().is_revoked {
        return error(StatusCode::UNAUTHORIZED, 190, "Error validating access token");
    }
    next.run(request).await
}

async fn number(State(cloud): State<Shared>) -> Response {
    let hangs = cloud.lock().check_hangs.take();
    match hangs {
        Some(true) => std::future::pending().await,
        Some(false) => StatusCode::BAD_GATEWAY.into_response(),
        None => Json(json!({"display_phone_number": "+1 555-0100", "id": PHONE})).into_response(),
    }
}

async fn permissions(State(cloud): State<Shared>, Query(query): Query<HashMap<String, String>>) -> Response {
    let proof = hex::encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, APP_SECRET.as_bytes()), TOKEN.as_bytes()));
    if query.get("appsecret_proof").is_some_and(|given| *given != proof) {
        return error(StatusCode::BAD_REQUEST, 100, "Invalid appsecret_proof provided in the API argument");
    }
    let granted = |name| json!({"permission": name, "status": "granted"});
    Json(json!({"data": Vec::from_iter(cloud.lock().permissions.iter().map(granted))})).into_response()
}

async fn upload(State(cloud): State<Shared>, mut form: Multipart) -> Json<Value> {
    let mut fields = HashMap::new();
    while let Some(field) = form.next_field().await.unwrap() {
        fields.insert(field.name().unwrap().to_owned(), field.bytes().await.unwrap());
    }
    assert_eq!(fields["messaging_product"], "whatsapp");
    let media = &mut cloud.lock().media;
    media.push(fields["file"].to_vec());
    Json(json!({"id": (media.len() - 1).to_string()}))
}

async fn message(State(cloud): State<Shared>, Json(request): Json<Value>) -> Response {
    let mut cloud = cloud.lock();
    assert_eq!(request["messaging_product"], "whatsapp");
    if request["status"] == "read" {
        cloud.read.push(request);
        return Json(json!({"success": true})).into_response();
    }
    let id = format!("wamid.out{}", fastrand::u64(..));
    let (Some(seen), None) = (shown(&id, &request, &cloud.media), cloud.refusal) else {
        return error(StatusCode::BAD_REQUEST, cloud.refusal.take().unwrap_or(100), "It is refused");
    };
    let to = addressee(&request);
    let is_open = cloud.heard.get(to).is_some_and(|last| jiff::Timestamp::now().as_second() - last < 86_400);
    let mut status = json!({
        "id": id, "status": "delivered", "timestamp": jiff::Timestamp::now().as_second().to_string(), "recipient_id": to,
        "biz_opaque_callback_data": request["biz_opaque_callback_data"],
    });
    match cloud.failure.take().or((!is_open && request["type"] != "template").then_some(131_047)) {
        Some(code) => {
            (status["status"], status["errors"]) =
                ("failed".into(), json!([{"code": code, "title": "Message undeliverable"}]))
        }
        None => cloud.sent.push((request, seen)),
    }
    let _ = cloud.notices.send(notice(json!({"statuses": [status]})));
    Json(json!({"messaging_product": "whatsapp", "messages": [{"id": id}]})).into_response()
}

/// `to` takes numbers, and `recipient` Meta's own ids.
pub fn addressee(request: &Value) -> &str {
    let number = request["to"].as_str().filter(|to| !to.contains('.'));
    number.or(request["recipient"].as_str().filter(|id| id.contains('.'))).unwrap()
}

/// None if it breaks a limit.
fn shown(id: &str, request: &Value, media: &[Vec<u8>]) -> Option<Seen> {
    let within =
        |text: &Value, most| text.as_str().filter(|text| (1..=most).contains(&text.chars().count())).map(str::to_owned);
    let item = &request[request["type"].as_str()?];
    Some(match request["type"].as_str()? {
        "text" => formatted(id, &within(&item["body"], 4096)?),
        "interactive" => {
            let buttons = item["action"]["buttons"].as_array().filter(|buttons| buttons.len() <= 3)?;
            let buttons = buttons.iter().map(|button| within(&button["reply"]["title"], 20)).collect::<Option<_>>()?;
            Seen { buttons, ..formatted(id, &within(&item["body"]["text"], 1024)?) }
        }
        "template" => {
            let variable = within(&item["components"][0]["parameters"][0]["text"], 1000)?;
            let is_known = item["name"] == "update" && item["language"]["code"] == "en";
            (is_known && !variable.contains(['\n', '\t'])).then(|| Seen::new(id, format!("News: {variable}")))?
        }
        _ => {
            let content = media.get(item["id"].as_str()?.parse::<usize>().ok()?)?.clone();
            Seen { file: Some((item["filename"].as_str().unwrap_or_default().into(), content)), ..Seen::new(id, "") }
        }
    })
}

/// Three backticks enclose anything. Another mark counts at the edges of words, within a line.
fn formatted(id: &str, source: &str) -> Seen {
    let mut seen = Seen::new(id, "");
    for (index, piece) in source.split("```").enumerate() {
        if index % 2 == 1 {
            seen.text += piece;
            seen.code.push(piece.into());
            continue;
        }
        let (mut chars, mut at) = (Vec::from_iter(piece.chars()), 0);
        let is_solid = |c: Option<&char>| c.is_some_and(|c| !c.is_whitespace() && *c != '\u{200b}');
        while let Some(&mark) = chars.get(at) {
            let opens =
                "*_~`".contains(mark) && (at == 0 || !chars[at - 1].is_alphanumeric()) && is_solid(chars.get(at + 1));
            let closes = |end: &usize| {
                chars[*end] == mark
                    && is_solid(chars.get(end - 1))
                    && !chars.get(end + 1).is_some_and(|c| c.is_alphanumeric())
            };
            match (at + 2..chars.len()).take_while(|end| opens && chars[*end] != '\n').find(closes) {
                Some(end) => (_, _) = (chars.remove(end), chars.remove(at)),
                None => at += 1,
            }
        }
        seen.text.extend(chars);
    }
    seen
}
