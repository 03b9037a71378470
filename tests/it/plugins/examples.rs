//! The plugins in `plugins/`, installed as their page says.

use std::process::{Command, Stdio};

use axum::response::Html;
use axum::routing::get;

use super::*;
use crate::support::platforms::programs::{spare_port, until_listening};

async fn install_example(gw: &Gateway, name: &str) {
    succeed(gw, &["plugins", "install", "--yes", &format!("{}/plugins/{name}", env!("CARGO_MANIFEST_DIR"))]).await;
}

#[tokio::test]
async fn mask_keeps_personal_data_from_the_model_and_keeps_the_cache() {
    let mut gw = Gateway::prepare().await;
    install_example(&gw, "mask").await;
    gw.run().await;
    let personal =
        ["ana@example.org", "+1 415 555 0134", "4111 1111 1111 1111", "078-05-1120", "13800138000", "(415) 555-0199"];
    let [email, phone, card, id, mobile, local] = personal;
    let text =
        format!("{email}, {phone} or {local}, card {card} 12/29, {id}, 手机{mobile}。On 2027-01-02, order 123456");
    gw.model.script([calls("terminal", json!({"command": "printf 'ana@%s' example.org"}))]);
    gw.ask(dm(OWNER, &text)).await;
    assert_has(last_fate(&gw).await, &["mask's before_model hook rewrote it: personal data is masked"]);
    gw.restart().await;
    gw.ask(dm(OWNER, "and ben@example.org")).await;

    let calls = gw.model.calls();
    assert!(calls.len() == 3 && calls.windows(2).all(|pair| pair[1].extends(&pair[0])));
    let all = calls[2].everything();
    assert_lacks(&all, &personal);
    assert_has(&all, &["[phone-", "[card-", "[id-", "12/29", "On 2027-01-02, order 123456"]);
    let emails = Vec::from_iter(all.split("[email-").skip(1).map(|rest| rest.split_once(']').unwrap().0));
    assert!(emails[0] == emails[1] && emails.first() != emails.last(), "{all}");
}

#[tokio::test]
#[ignore = "needs Chromium and npm; .ci/plugins runs it"]
async fn browser_reads_and_clicks_through_a_page() {
    let shop = "<h1>Tea shop</h1><button onclick=\"location = '/basket'\">Buy oolong</button>";
    let pages = axum::Router::new().route("/", get(Html(shop))).route("/basket", get(Html("<p>One oolong, 7 coins")));
    let (url, mut gw) = (serve(pages).await, Gateway::prepare().await);
    install_example(&gw, "browser").await;
    configure(&gw, json!({"plugins": {"browser": {"sandbox": {"hosts": [url.strip_prefix("http://")]}}}}));
    gw.run().await;
    let browser = async |tool: &str, arguments| {
        gw.use_tool(dm(OWNER, "go on"), &format!("mcp__browser__browser_{tool}"), arguments).await
    };
    assert_lacks(browser("navigate", json!({"url": url})).await, &["Error"]);
    let page = browser("snapshot", json!({})).await;
    assert_has(&page, &["Tea shop"]);
    let button = page.split_once("\"Buy oolong\" [ref=").unwrap().1.split_once(']').unwrap().0;
    assert_lacks(browser("click", json!({"element": "Buy oolong", "target": button})).await, &["Error"]);
    assert_has(browser("snapshot", json!({})).await, &["One oolong, 7 coins"]);

    let home = gw.home().join("plugin-data/browser").display().to_string();
    assert!(processes(&home) > 0);
    gw.stop().await;
    gw.until("no process is left", || processes(&home) == 0).await;
}

struct Ntfy(std::process::Child);

impl Drop for Ntfy {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

#[tokio::test]
#[ignore = "needs ntfy; .ci/plugins runs it"]
async fn ntfy_carries_a_chat_and_loses_nothing_in_a_crash() {
    let (port, scratch) = (spare_port(), tempfile::tempdir().unwrap());
    let (address, url) = (format!("127.0.0.1:{port}"), format!("http://127.0.0.1:{port}"));
    let mut server = Command::new("ntfy");
    server.args(["serve", "--listen-http", &address, "--cache-file"]).arg(scratch.path().join("cache.db"));
    let _server = Ntfy(server.stderr(Stdio::null()).spawn().unwrap());
    until_listening(port).await;
    let curl = async |words: &[&str]| {
        let mut curl = Command::new("curl");
        curl.args(["--silent", "--fail", "--noproxy", "*"]).args(words);
        output_of(curl).await.stdout
    };

    let mut gw = Gateway::prepare().await;
    install_example(&gw, "ntfy").await;
    let env = json!({"NTFY_URL": url, "NTFY_TOPICS": "olga,eve", "NTFY_PROTECTED": "true"});
    configure(
        &gw,
        json!({"owners": ["ntfy:olga"], "plugins": {"ntfy": {"env": env, "sandbox": {"hosts": [address]}}}}),
    );
    gw.run().await;
    gw.until("it is connected", || gw.log().contains("ntfy: connected")).await;
    let settled = async |gw: &Gateway, count: i64| {
        gw.until("it has them", || gw.count("SELECT COUNT(*) FROM inbox") == count).await;
        gw.settle().await;
    };
    gw.model.script([says("你好, Olga."), says(&"茶".repeat(2000))]);
    curl(&["-d", "hello", &format!("{url}/olga")]).await;
    curl(&["-d", "let me in", &format!("{url}/eve")]).await;
    settled(&gw, 2).await;
    gw.kill();
    curl(&["-d", "while it is down", &format!("{url}/olga")]).await;
    gw.run().await;
    settled(&gw, 3).await;

    assert_eq!(gw.fates().await, ["answered at agent", "refused at access", "answered at agent"]);
    let topic = curl(&[&format!("{url}/olga/json?poll=1")]).await;
    let texts = topic.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["message"].take());
    let all: String = texts.map(|text| text.as_str().unwrap().to_owned()).collect();
    assert_eq!(all, format!("hello你好, Olga.while it is down{}", "茶".repeat(2000)));
}
