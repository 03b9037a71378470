//! The dashboard: signing in, and what keeps everyone else out.

mod actions;
mod browser;
mod first_run;
mod pages;
mod setup;

use reqwest::{Method, RequestBuilder};
use talaria::http::{Access, routes};

use crate::support::dashboard::Dashboard;
use crate::support::*;

async fn status(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

async fn is_signed_in(browser: &Dashboard) -> bool {
    status(browser.request(Method::GET, "/dashboard/overview")).await == 200
}

#[tokio::test]
async fn a_link_works_once_and_briefly_and_is_not_stored() {
    let mut gw = Gateway::start().await;
    let (link, late) = (gw.link().await, gw.link().await);
    assert_eq!(Dashboard::open(&format!("{link}0")).await.err(), Some(401));
    let browser = Dashboard::open(&link).await.unwrap();
    assert_eq!(Dashboard::open(&link).await.err(), Some(401));
    let secrets = [late.split_once("code=").unwrap().1, &browser.proof, browser.cookie.split_once('=').unwrap().1];
    let stored = ["state.db", "state.db-wal"].map(|name| std::fs::read(gw.home().join(name)).unwrap()).concat();
    assert_lacks(String::from_utf8_lossy(&stored), &secrets);
    assert_lacks(gw.log(), &["code="]);

    gw.database().execute("UPDATE passes SET expires_at = expires_at - 16 * 60000", []).unwrap();
    assert_eq!(Dashboard::open(&late).await.err(), Some(401));
    assert!(is_signed_in(&browser).await);
    gw.database().execute("UPDATE passes SET expires_at = expires_at - 30 * 86400000", []).unwrap();
    assert!(!is_signed_in(&browser).await);
    gw.stop().await;
    assert_has(gw.cli(&["dashboard"]).await.text, &["is not running", "talaria run"]);
}

#[tokio::test]
async fn signing_out_ends_one_session_or_all() {
    let gw = Gateway::start().await;
    let (first, second, unused) = (gw.dashboard().await, gw.dashboard().await, gw.link().await);
    first.post("sign-out", json!({})).await;
    assert_eq!([is_signed_in(&first).await, is_signed_in(&second).await], [false, true]);
    assert!(gw.cli(&["dashboard", "--sign-out"]).await.ok);
    assert!(!is_signed_in(&second).await);
    assert_eq!(Dashboard::open(&unused).await.err(), Some(401));
}

#[tokio::test]
async fn a_stream_ends_with_its_session() {
    let gw = Gateway::start().await;
    let (leaving, staying) = (gw.dashboard().await, gw.dashboard().await);
    let chat: Value = leaving.request(Method::POST, "/v1/conversations").send().await.unwrap().json().await.unwrap();
    let chat = format!("/v1/conversations/{}", chat["id"].as_str().unwrap());
    let stream = leaving.request(Method::GET, &format!("{chat}/events")).send().await.unwrap();
    leaving.post("sign-out", json!({})).await;
    let message = staying.request(Method::POST, &format!("{chat}/messages")).json(&json!({"text": "afterwards"}));
    assert_eq!(status(message).await, 200);
    assert_lacks(stream.text().await.unwrap(), &["afterwards"]);
}

#[tokio::test]
async fn every_route_needs_the_cookie_and_its_own_proof_from_this_site() {
    let gw = Gateway::start().await;
    let (browser, other) = (gw.dashboard().await, gw.dashboard().await);
    let with = |cookie: &str, proof: &str| {
        let mut changed = browser.clone();
        (changed.cookie, changed.proof) = (cookie.into(), proof.into());
        changed
    };
    let incomplete = [with(&browser.cookie, ""), with("", &browser.proof), with(&browser.cookie, &other.proof)];
    let mut guarded = routes();
    guarded.retain(|route| ![Access::Health, Access::Signed].contains(&route.access));
    assert!(guarded.iter().any(|route| route.path == "/dashboard/setup/model"));
    for route in guarded {
        let path = route.path.replace(['{', '}', '*'], "");
        let by = |browser: &Dashboard| browser.request(route.method.clone(), &path);
        for header in
            [("host", "rebound.example"), ("origin", "http://other.example"), ("origin", "http://127.0.0.1:1")]
        {
            assert_eq!(status(by(&browser).header(header.0, header.1)).await, 403, "{path} with {header:?}");
        }
        for browser in incomplete.iter().filter(|_| route.access != Access::SignIn) {
            assert_eq!(status(by(browser)).await, 401, "{path}");
        }
    }
    assert_eq!(
        status(browser.request(Method::GET, "/dashboard/overview").header("origin", &browser.origin)).await,
        200
    );
}

#[tokio::test]
async fn the_cookie_is_kept_from_scripts_and_pages_load_only_their_own_files() {
    let gw = Gateway::start().await;
    let link = gw.link().await;
    let visitor = Dashboard::signed_out(&link);
    let response =
        visitor.sign_in(&link).header("origin", visitor.origin.replace("http:", "https:")).send().await.unwrap();
    assert_has(response.headers()["set-cookie"].to_str().unwrap(), &["HttpOnly", "SameSite=Strict", "Secure"]);

    let page = visitor.request(Method::GET, "/").send().await.unwrap();
    let policy = page.headers()["content-security-policy"].to_str().unwrap();
    assert_has(policy, &["default-src 'none'", "frame-ancestors 'none'", "require-trusted-types-for 'script'"]);
    assert_lacks(policy, &["unsafe", "http", "*"]);
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/http/dashboard/assets")).unwrap() {
        let name = file.unwrap().file_name().into_string().unwrap();
        assert_eq!(
            status(visitor.request(Method::GET, &format!("/assets/{name}"))).await,
            200,
            "{name} is not built in"
        );
    }
    assert_eq!(status(visitor.request(Method::GET, "/assets/config.yaml")).await, 404);
}
