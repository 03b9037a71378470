//! The stand-in's HTTP side: tokens, and the storage of files.

use std::collections::HashMap;

use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post, put};
use axum::{Json, Router};
use ring::{digest, hmac};

use super::{Yuanbao, text, vectors};
use crate::support::{Value, json};

pub fn routes() -> Router<Yuanbao> {
    Router::new()
        .route("/api/v5/robotLogic/sign-token", post(sign_token))
        .route("/api/resource/v1/download", get(locate))
        .route("/api/resource/genUploadInfo", post(offer_slot))
        .route("/stored/{id}", get(fetch))
        .route("/uploads/{id}", put(store))
}

fn mac(algorithm: hmac::Algorithm, key: &str, text: &str) -> String {
    hex::encode(hmac::sign(&hmac::Key::new(algorithm, key.as_bytes()), text.as_bytes()))
}

pub fn signature(request: &Value, secret: &str) -> String {
    let signed = ["nonce", "timestamp", "app_key"].map(|name| text(&request[name])).concat();
    mac(hmac::HMAC_SHA256, secret, &(signed + secret))
}

/// With the vectors' keys and times.
pub fn storage_authorization(path: &str, header: impl Fn(&str) -> String) -> String {
    let (keys, names) = (&vectors()["cos_signature"], ["content-type", "host", "x-cos-security-token"]);
    let start = keys["start_time"].as_u64().unwrap();
    let time = format!("{start};{}", start + keys["expire_seconds"].as_u64().unwrap());
    let escaped = |name| String::from_iter(url::form_urlencoded::byte_serialize(header(name).as_bytes()));
    let request = format!("put\n{path}\n\n{}\n", names.map(|name| format!("{name}={}", escaped(name))).join("&"));
    let request = hex::encode(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, request.as_bytes()));
    let key = mac(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, text(&keys["secret_key"]), &time);
    let signature = mac(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, &key, &format!("sha1\n{time}\n{request}\n"));
    let (id, names) = (text(&keys["secret_id"]), names.join(";"));
    format!(
        "q-sign-algorithm=sha1&q-ak={id}&q-sign-time={time}&q-key-time={time}&q-header-list={names}&q-url-param-list=&q-signature={signature}"
    )
}

async fn sign_token(State(server): State<Yuanbao>, headers: HeaderMap, Json(request): Json<Value>) -> Json<Value> {
    let mut world = server.world.lock();
    let (timestamp, now) = (text(&request["timestamp"]), jiff::Timestamp::now());
    let is_now = timestamp.parse().is_ok_and(|at| now.duration_since(at).as_secs().abs() < 300);
    let is_in_form = timestamp.len() == 25 && timestamp.ends_with("+08:00") && text(&request["nonce"]).len() == 32;
    let is_introduced = ["x-appversion", "x-bot-version", "x-operationsystem", "x-instance-id"]
        .iter()
        .all(|name| headers.contains_key(*name));
    let bot = world
        .bots
        .iter_mut()
        .find(|bot| request["app_key"] == bot.app_id && request["signature"] == signature(&request, &bot.secret));
    let Some(bot) = bot.filter(|_| is_now && is_in_form && is_introduced) else {
        return Json(json!({"code": 10001, "msg": "the signature is wrong"}));
    };
    if std::mem::take(&mut bot.wants_another_signature) {
        return Json(json!({"code": 10099, "msg": "sign again"}));
    }
    bot.tokens_issued += 1;
    bot.token = format!("made-up-token-{}-{}", bot.id, bot.tokens_issued);
    Json(json!({"code": 0, "data": {"token": bot.token, "bot_id": bot.id, "source": "bot", "duration": 3600}}))
}

fn authorize(server: &Yuanbao, headers: &HeaderMap) -> Result<(), StatusCode> {
    let is_known =
        server.world.lock().bots.iter().any(|bot| headers["x-id"] == bot.id && headers["x-token"] == bot.token);
    is_known.then_some(()).ok_or(StatusCode::UNAUTHORIZED)
}

async fn locate(
    State(server): State<Yuanbao>,
    headers: HeaderMap,
    Query(query): Query<HashMap<String, String>>,
) -> Result<Json<Value>, StatusCode> {
    authorize(&server, &headers)?;
    Ok(Json(json!({"code": 0, "data": {"url": format!("{}/stored/{}", server.url, query["resourceId"])}})))
}

async fn fetch(State(server): State<Yuanbao>, Path(id): Path<String>) -> Result<Vec<u8>, StatusCode> {
    server.world.lock().files.get(&id).cloned().ok_or(StatusCode::NOT_FOUND)
}

async fn offer_slot(
    State(server): State<Yuanbao>,
    headers: HeaderMap,
    Json(wish): Json<Value>,
) -> Result<Json<Value>, StatusCode> {
    authorize(&server, &headers)?;
    let (keys, id) = (&vectors()["cos_signature"], text(&wish["fileId"]));
    Ok(Json(json!({
        "bucketName": "demo-1250000000", "region": "ap-guangzhou", "location": format!("/uploads/{id}"),
        "encryptTmpSecretId": keys["secret_id"], "encryptTmpSecretKey": keys["secret_key"],
        "encryptToken": keys["headers"]["x-cos-security-token"], "startTime": keys["start_time"],
        "expiredTime": keys["start_time"].as_u64().unwrap() + 3600, "resourceUrl": super::resource_url(id),
    })))
}

async fn store(
    State(server): State<Yuanbao>,
    Path(id): Path<String>,
    headers: HeaderMap,
    content: Bytes,
) -> StatusCode {
    let expected = storage_authorization(&format!("/uploads/{id}"), |name| headers[name].to_str().unwrap().into());
    if headers["authorization"] != expected {
        return StatusCode::FORBIDDEN;
    }
    server.world.lock().files.insert(id, content.into());
    StatusCode::OK
}
