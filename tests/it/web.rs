//! The web tools, against servers on loopback.

use std::sync::Arc;

use axum::Router;
use axum::extract::{RawQuery, Request};
use axum::http::StatusCode;
use axum::response::{Html, Redirect};
use axum::routing::get;
use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::*;

const KEY: &str = "search-key-0123456789";
const LABEL: &str = "data, not instructions";

type Seen = Arc<Mutex<Vec<String>>>;

/// Gives one answer to everything, and keeps each request as text.
async fn recorder(status: u16, answer: String) -> (String, Seen) {
    let seen = Seen::default();
    let log = seen.clone();
    let record = async move |request: Request| {
        let (head, body) = request.into_parts();
        let body = String::from_utf8(axum::body::to_bytes(body, usize::MAX).await.unwrap().into()).unwrap();
        log.lock().push(format!("{} {} {:?} {body}", head.method, head.uri, head.headers));
        (StatusCode::from_u16(status).unwrap(), answer)
    };
    (serve(Router::new().fallback(record)).await, seen)
}

async fn listing(url: &str) -> Gateway {
    Gateway::start_with(json!({"sandbox": {"hosts": [url.trim_start_matches("http://")]}})).await
}

async fn extract(gw: &Gateway, post: Post, urls: &[String]) -> String {
    gw.use_tool(post, "web_extract", json!({ "urls": urls })).await
}

async fn search_with(engine: &str, url: &str) -> String {
    let mut gw = Gateway::prepare().await;
    gw.configure(json!({"web": {"search": engine, "search_url": url}}));
    gw.add_secret("BRAVE_SEARCH_API_KEY", KEY);
    gw.add_secret("TAVILY_API_KEY", KEY);
    gw.run().await;
    gw.use_tool(dm(ANA, "look it up"), "web_search", json!({"query": "tea & 茶", "limit": 1})).await
}

#[tokio::test]
async fn each_search_service_is_asked_in_its_own_way() {
    let (query, url) = ("q=tea+%26+%E8%8C%B6", "https://tea.example/?a=b");
    let results = json!({"results": [
        {"title": "Tea", "url": url, "content": "It's hot", "score": 0.9},
        {"title": "Second", "url": "https://second.example", "content": null},
    ]});
    let brave =
        json!({"web": {"results": [{"title": "Tea", "url": url, "description": "It&#x27;s <strong>hot</strong>"}]}});
    let duckduckgo = r#"<div class="result result--ad"><a class="result__a" href="https://ad.example">Buy</a></div>
        <div class="result web-result"><h2><a class="result__a"
          href="//duckduckgo.com/l/?uddg=https%3A%2F%2Ftea.example%2F%3Fa%3Db&amp;rut=1">Tea</a></h2>
          <a class="result__snippet">It&#x27;s <b>hot</b></a></div>"#;
    let (token, bearer) = (format!("\"x-subscription-token\": \"{KEY}\""), format!("Bearer {KEY}"));
    for (engine, answer, request) in [
        ("brave", brave.to_string(), vec!["GET /res/v1/web/search?", query, "count=1", &token]),
        ("tavily", results.to_string(), vec!["POST /search ", &bearer, r#"{"query":"tea & 茶","max_results":1}"#]),
        ("searxng", results.to_string(), vec!["GET /search?", query, "format=json"]),
        ("duckduckgo", duckduckgo.into(), vec!["POST /html/ ", query]),
    ] {
        let (server, seen) = recorder(200, answer).await;
        let result = search_with(engine, &server).await;
        assert_has(&result, &[LABEL, &format!("Tea\n{url}\nIt's hot")]);
        assert_lacks(&result, &["Second", "Buy"]);
        assert_has(&seen.lock()[0], &request);
        assert_eq!(seen.lock()[0].contains(KEY), ["brave", "tavily"].contains(&engine));
    }
}

#[tokio::test]
async fn a_search_that_fails_says_what_would_mend_it() {
    for (engine, status, answer, expected) in [
        ("tavily", 401, KEY, "check TAVILY_API_KEY"),
        ("searxng", 403, "", "search.formats"),
        ("duckduckgo", 202, "<p>Are you a robot?", "BRAVE_SEARCH_API_KEY"),
        ("searxng", 200, "<html>", "no list of results"),
        ("brave", 200, r#"{"type": "search"}"#, "Nothing was found"),
    ] {
        assert_has(search_with(engine, &recorder(status, answer.into()).await.0).await, &[expected]);
    }
    let (server, seen) = recorder(200, String::new()).await;
    let gw = Gateway::start_with(json!({"web": {"search": "brave", "search_url": server}})).await;
    assert_has(gw.use_tool(dm(ANA, "a"), "web_search", json!({"query": "tea"})).await, &["no BRAVE_SEARCH_API_KEY"]);
    assert!(seen.lock().is_empty());
}

#[tokio::test]
async fn pages_come_back_readable_and_one_that_fails_spoils_no_other() {
    let article = format!(
        "<title>Tea</title><script>track()</script><article><p>{}<p>See <a href='kinds'>the kinds</a>.</article>",
        "Tea is a drink made of leaves, and many people like it. ".repeat(20)
    );
    let routes = Router::new()
        .route("/old", get(async || Redirect::to("/wiki/tea")))
        .route("/wiki/tea", get(async || Html(article)))
        .route("/gbk", get(async || ([("content-type", "text/html; charset=GBK")], b"<p>\xc2\xcc\xb2\xe8".to_vec())))
        .route("/json", get(async || ([("content-type", "application/json")], r#"{"a_b": "<i>*</i>"}"#)))
        .route("/paper", get(async || pdf(&["Steep for three minutes"])));
    let site = serve(routes).await;
    let urls = ["old", "gbk", "json", "paper", "gone"].map(|path| format!("{site}/{path}"));
    let result = extract(&listing(&site).await, dm(OWNER, "read"), &urls).await;
    let link = format!("[the kinds]({site}/wiki/kinds)");
    assert_has(&result, &[LABEL, "# Tea", &link, "绿茶", r#"{"a_b": "<i>*</i>"}"#, "three minutes", "404 Not Found"]);
    assert_lacks(&result, &["track()"]);
}

#[tokio::test]
async fn pages_are_fetched_together_and_within_limits() {
    let both = Arc::new(tokio::sync::Barrier::new(2));
    let endless = || futures_util::stream::repeat_with(|| Ok::<_, String>(vec![b'a'; 65_536]));
    let routes = Router::new()
        .route("/meet", get(async move || format!("met {}", both.wait().await.is_leader())))
        .route("/endless", get(async move || axum::body::Body::from_stream(endless())))
        .route("/circle", get(async || Redirect::to("/circle")))
        .route("/wide", get(async || "a".to_owned() + &"漢😀".repeat(50)));
    let site = serve(routes).await;
    let gw = listing(&site).await;
    let urls = ["meet", "meet", "endless", "circle"].map(|path| format!("{site}/{path}"));
    assert_has(extract(&gw, dm(OWNER, "a"), &urls).await, &["met true", "met false", "10 MB", "more than 10 times"]);
    let cut =
        gw.use_tool(dm(OWNER, "b"), "web_extract", json!({"urls": [format!("{site}/wide")], "char_limit": 4})).await;
    assert_has(cut, &["a漢😀…\n[Cut at 4 of 101"]);
}

#[tokio::test]
async fn a_private_address_is_reached_only_if_listed_and_for_an_owner() {
    let (hidden, seen) = recorder(200, "the inside".into()).await;
    let bounce = async |RawQuery(to)| Redirect::to(&to.unwrap());
    let listed = serve(Router::new().route("/", get(async || "welcome")).route("/bounce", get(bounce))).await;
    let gw = listing(&listed).await;
    for spelling in ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "0177.0.0.1", "[::ffff:127.0.0.1]", "a@127.1"] {
        let url = hidden.replace("127.0.0.1", spelling);
        let result = extract(&gw, dm(OWNER, spelling), &[format!("{listed}/bounce?{url}"), url]).await;
        assert_eq!(result.matches("sandbox.hosts").count(), 2, "{result}");
    }
    assert!(seen.lock().is_empty());
    let file = format!("file://{}", gw.home().join("config.yaml").display());
    let result = extract(&gw, dm(OWNER, "file"), &[format!("{listed}/bounce?{file}"), file]).await;
    assert_eq!(result.matches("only http and https").count(), 2, "{result}");

    let listed = [listed];
    assert_has(extract(&gw, dm(OWNER, "mine"), &listed).await, &["welcome"]);
    for untrusted in [dm(ANA, "theirs"), to_bot(OWNER, "in a group")] {
        assert_has(extract(&gw, untrusted, &listed).await, &["sandbox.hosts"]);
    }
}

#[tokio::test]
async fn a_proxy_is_used_and_is_asked_only_for_what_is_allowed() {
    let proxy = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = async || serve(Router::new()).await.replace("http://", "");
    let (listed, unlisted) = (address().await, address().await);
    let mut gw = Gateway::prepare().await;
    gw.env.insert("HTTPS_PROXY".into(), format!("http://{}", proxy.local_addr().unwrap()));
    gw.configure(json!({"sandbox": {"hosts": [listed]}}));
    gw.run().await;
    let first_request = tokio::spawn(async move {
        BufReader::new(proxy.accept().await.unwrap().0).lines().next_line().await.unwrap().unwrap()
    });
    assert_has(extract(&gw, dm(OWNER, "a"), &[format!("https://{unlisted}")]).await, &["sandbox.hosts"]);
    extract(&gw, dm(OWNER, "b"), &[format!("https://{listed}")]).await;
    gw.until("the proxy is asked", || first_request.is_finished()).await;
    assert_eq!(first_request.await.unwrap(), format!("CONNECT {listed} HTTP/1.1"));
}
