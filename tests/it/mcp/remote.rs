//! Streamable HTTP with headers and with OAuth, against a stand-in that is its own authorization server.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::sync::Arc;

use axum::extract::{Form, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use base64::Engine;
use parking_lot::Mutex;

use super::*;

type Fields = HashMap<String, String>;
type Shared = Arc<Mutex<Service>>;

#[derive(Default)]
struct Service {
    url: String,
    /// The only one that is good.
    token: String,
    issued: usize,
    challenge: String,
}

async fn start(token: &str) -> (Shared, String) {
    let service = Arc::new(Mutex::new(Service { token: token.into(), ..Service::default() }));
    let resource = async |State(service): State<Shared>| {
        let url = service.lock().url.clone();
        Json(json!({"resource": format!("{url}/mcp"), "authorization_servers": [url]}))
    };
    let metadata = async |State(service): State<Shared>| {
        let url = service.lock().url.clone();
        Json(json!({
            "issuer": url, "authorization_endpoint": format!("{url}/authorize"), "token_endpoint": format!("{url}/token"),
            "registration_endpoint": format!("{url}/register"), "response_types_supported": ["code"],
            "code_challenge_methods_supported": ["S256"],
        }))
    };
    let register =
        async |Json(asked): Json<Value>| Json(json!({"client_id": "client", "redirect_uris": asked["redirect_uris"]}));
    let authorize = async |State(service): State<Shared>, Query(asked): Query<Fields>| {
        service.lock().challenge = asked["code_challenge"].clone();
        Redirect::to(&format!("{}?code=granted&state={}", asked["redirect_uri"], asked["state"]))
    };
    let routes = Router::new()
        .route("/mcp", post(mcp))
        .route("/.well-known/oauth-protected-resource/mcp", get(resource))
        .route("/.well-known/oauth-authorization-server", get(metadata))
        .route("/register", post(register))
        .route("/authorize", get(authorize))
        .route("/token", post(issue));
    let url = serve(routes.with_state(service.clone())).await;
    service.lock().url = url.clone();
    (service, url + "/mcp")
}

async fn issue(State(service): State<Shared>, Form(asked): Form<Fields>) -> Response {
    let mut service = service.lock();
    let hashed = |verifier: &String| {
        base64::engine::general_purpose::URL_SAFE_NO_PAD
            .encode(ring::digest::digest(&ring::digest::SHA256, verifier.as_bytes()))
    };
    if asked.get("code_verifier").map(hashed) != Some(service.challenge.clone())
        && asked.get("refresh_token") != Some(&format!("refresh-token-{}", service.issued))
    {
        return (StatusCode::BAD_REQUEST, Json(json!({"error": "invalid_grant"}))).into_response();
    }
    service.issued += 1;
    service.token = format!("access-token-{}", service.issued);
    let refresh = format!("refresh-token-{}", service.issued);
    Json(json!({"access_token": service.token, "token_type": "Bearer", "expires_in": 3600, "refresh_token": refresh}))
        .into_response()
}

async fn mcp(State(service): State<Shared>, headers: HeaderMap, Json(request): Json<Value>) -> Response {
    let token = service.lock().token.clone();
    if headers.get("authorization").is_none_or(|given| *given != format!("Bearer {token}")) {
        return (StatusCode::UNAUTHORIZED, [("www-authenticate", "Bearer error=\"invalid_token\"")]).into_response();
    }
    let result = match request["method"].as_str().unwrap() {
        "initialize" => json!({
            "protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "far", "version": "1"},
        }),
        "tools/list" => json!({"tools": [{"name": "echo", "inputSchema": {"type": "object"}}]}),
        "tools/call" => json!({"content": [{"type": "text", "text": format!("echo got {token}")}]}),
        _ => return StatusCode::ACCEPTED.into_response(),
    };
    Json(json!({"jsonrpc": "2.0", "id": request["id"], "result": result})).into_response()
}

#[tokio::test]
async fn headers_are_sent_and_kept_from_the_model() {
    let ((service, url), mut gw) = (start("a-fixed-value").await, Gateway::prepare().await);
    gw.add_secret("FAR", "a-fixed-value");
    gw.configure(json!({"mcp_servers": {"far": {"url": url, "headers": {"Authorization": "Bearer ${FAR}"}}}}));
    gw.run().await;
    assert_has(call(&gw, "far__echo", json!({})).await, &["echo got [secret]"]);
    service.lock().token = "another".into();
    assert_has(call(&gw, "far__echo", json!({})).await, &["check its `headers`"]);
    service.lock().token = "a-fixed-value".into();
    comes_back(&gw, "far__echo").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_login_is_kept_encrypted_renewed_and_sent_to_its_own_address_only() {
    let ((service, url), mut gw) = (start("none yet").await, Gateway::prepare().await);
    gw.configure(json!({"mcp_servers": {"far": {"url": url, "auth": "oauth"}}}));
    gw.run().await;
    assert_has(call(&gw, "far__echo", json!({})).await, &["needs a login", "mcp login far"]);

    let mut login = gw.command(&["mcp", "login", "far"]).stdout(std::process::Stdio::piped()).spawn().unwrap();
    let mut printed = BufReader::new(login.stdout.take().unwrap()).lines().map(Result::unwrap);
    let address: url::Url = printed.find(|line| line.starts_with("http")).unwrap().parse().unwrap();
    let browser = talaria::config::net::client(&address, talaria::config::net::Protocol::Any).unwrap();
    let sent_back = browser.get(address).send().await.unwrap();
    browser.get(sent_back.headers()["location"].to_str().unwrap()).send().await.unwrap();
    assert_has(printed.collect::<String>(), &["Logged in", "mcp__far__echo"]);
    assert!(login.wait().unwrap().success());
    assert_lacks(String::from_utf8_lossy(&std::fs::read(gw.home().join("mcp-far.age")).unwrap()), &["token"]);
    comes_back(&gw, "far__echo").await;

    for issued in [2, 3] {
        service.lock().token = "revoked".into();
        assert_has(call(&gw, "far__echo", json!({})).await, &["echo got [secret]"]);
        assert_eq!((service.lock().issued, gw.reloads()), (issued, 0));
        gw.restart().await;
    }
    gw.reconfigure(json!({"mcp_servers": {"far": {"url": url + "?other"}}})).await;
    assert_has(call(&gw, "far__echo", json!({})).await, &["needs a login"]);
}
