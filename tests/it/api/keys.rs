//! Who gets in, and what each sees.

use talaria::http::{Access, Route, routes};

use super::*;

/// A path that the route matches.
fn path_of(route: &Route) -> String {
    route.path.split('/').map(|part| if part.starts_with('{') { "x" } else { part }).collect::<Vec<_>>().join("/")
}

#[tokio::test]
async fn every_route_but_health_refuses_a_missing_or_wrong_key() {
    let gw = Gateway::start().await;
    let (owner, revoked) = (gw.owners_api().await, gw.api(&["gone", "--role", "owner"]).await);
    let (member, monitor) = (gw.api(&["ana"]).await, gw.api(&["prometheus", "--role", "monitor"]).await);
    assert!(gw.cli(&["key", "revoke", "gone"]).await.ok);
    let wrong = [&revoked.key, &format!("{}0", owner.key), &owner.key.replace("default", "other"), "", "tlr--"];
    let mut open = Vec::new();
    for route in routes() {
        let (method, path) = (&route.method, &path_of(&route));
        let status = async |request: reqwest::RequestBuilder| request.send().await.unwrap().status().as_u16();
        let admitted = match route.access {
            Access::Health => {
                open.push(route.path);
                continue;
            }
            Access::Signed => {
                assert!(["/webhooks/", "/platforms/"].iter().any(|start| path.starts_with(start)), "{path}");
                assert!(status(owner.request(method.clone(), path)).await >= 400, "{path} takes a key for a signature");
                continue;
            }
            Access::SignIn => None,
            Access::Monitor => Some([true, false, true]),
            Access::Member => Some([true, true, false]),
            Access::Owner => Some([true, false, false]),
            Access::Session => Some([false; 3]),
        };
        for (name, value) in [("host", "rebound.example"), ("origin", "https://elsewhere.example"), ("origin", "null")]
        {
            assert_eq!(status(owner.request(method.clone(), path).header(name, value)).await, 403, "{path} {name}");
        }
        let Some(admitted) = admitted else {
            // The sign-in page and its files are the same for everyone, and signing in takes a pass.
            let (bare, keyed) = (owner.keyless(method.clone(), path), owner.request(method.clone(), path));
            let answer = response_to(bare).await;
            assert!(answer == response_to(keyed).await && (answer.0 >= 400 || answer.1.is_string()), "{path}");
            continue;
        };
        assert_eq!(status(owner.keyless(method.clone(), path)).await, 401, "{method} {path}");
        for key in wrong {
            assert_eq!(
                status(owner.keyless(method.clone(), path).bearer_auth(key)).await,
                401,
                "{method} {path} {key}"
            );
        }
        for (api, is_admitted) in [&owner, &member, &monitor].into_iter().zip(admitted) {
            let status = status(api.request(method.clone(), path)).await;
            assert!(status != 401 && (status != 403) == is_admitted, "{method} {path} gave {status}");
        }
    }
    assert_eq!(open, ["/healthz", "/readyz"]);
}

#[tokio::test]
async fn a_key_is_shown_once_and_kept_as_a_digest() {
    let gw = Gateway::start().await;
    let api = gw.api(&["ana", "--allow", "10.0.0.0/8,127.0.0.1"]).await;
    assert_eq!(api.get("/v1/models").await.0, 200);
    let listed = gw.cli(&["key", "list"]).await.text;
    assert_has(&listed, &["ana", "member", "10.0.0.0/8, 127.0.0.1/32"]);
    let stored = ["state.db", "state.db-wal"].map(|name| std::fs::read(gw.home().join(name)).unwrap()).concat();
    assert_lacks(listed + &gw.log() + &String::from_utf8_lossy(&stored), &[api.key.rsplit('-').next().unwrap()]);
    for (words, fault) in [
        (&["create", "ana"][..], "already"),
        (&["create", "local"], "the owner's"),
        (&["create", "A b"], "small letters"),
        (&["create", "b", "--allow", "nearby"], "10.0.0.0/8"),
        (&["revoke", "b"], "no key named b"),
    ] {
        let output = gw.cli(&[&["key"], words].concat()).await;
        assert!(!output.ok);
        assert_has(output.text, &[fault]);
    }
}

#[tokio::test]
async fn addresses_and_host_names_must_be_listed() {
    let mut gw = Gateway::start().await;
    let (far, near) = (gw.api(&["far", "--allow", "10.0.0.0/8"]).await, gw.api(&["near"]).await);
    let claiming = far.request(Method::GET, "/v1/models").header("x-forwarded-for", "10.0.0.1");
    let (status, refusal) = response_to(claiming).await;
    assert_eq!((status, &refusal["error"]["message"]), (403, &json!("this key may not be used from 127.0.0.1")));
    let named = || {
        near.request(Method::GET, "/v1/models").header("host", "Bot.example").header("origin", "https://bot.example")
    };
    assert_has(response_to(named()).await.1.to_string(), &["http.hosts"]);
    gw.reconfigure(json!({"http": {"hosts": ["bot.example"]}})).await;
    assert_eq!(response_to(named()).await.0, 200);
}

#[tokio::test]
async fn each_member_is_an_audience_and_an_owners_key_is_the_first_owner() {
    let gw = Gateway::start().await;
    let (owner, ana, ben) = (gw.owners_api().await, gw.api(&["ana"]).await, gw.api(&["ben"]).await);
    gw.use_tool(dm(OWNER, "note it"), "memory", json!({"content": "The owner keeps bees"})).await;
    let anas = ana.conversation().await;
    gw.model.script([note("Ana keeps goats"), says("Noted.")]);
    let attached = json!({"text": "note it", "attachments": [{"name": "a.txt", "data": base64("goats")}]});
    let posted = ana.post(&format!("{anas}/messages"), attached).await.1;
    let done = ana.events(&anas, &json!(0)).await.through("done").await.pop().unwrap();
    assert_eq!([&done["fate"], &done["reason"]], [&json!("answered"), &Value::Null]);

    for (api, own, others) in
        [(&owner, &["bees"][..], &["goats"][..]), (&ana, &["goats"], &["bees"]), (&ben, &[], &["bees", "goats"])]
    {
        api.complete(&[by("user", "what do I keep?")]).await;
        assert_has(gw.model.last().everything(), own);
        assert_lacks(gw.model.last().everything(), others);
    }
    let file = format!("/files/{}", posted["files"][0]["id"].as_str().unwrap());
    assert_eq!(ana.get(&format!("{anas}{file}")).await, (200, json!("goats")));
    for other in [&owner, &ben] {
        for (method, rest) in [
            ("GET", ""),
            ("GET", "/events"),
            ("GET", &file),
            ("POST", "/messages"),
            ("POST", "/fork"),
            ("POST", "/interrupt"),
        ] {
            let request = other.request(method.parse().unwrap(), &format!("{anas}{rest}")).json(&json!({"text": "hi"}));
            assert_eq!(response_to(request).await.0, 404, "{rest}");
        }
        assert_eq!(other.get(&format!("{}{file}", other.conversation().await)).await.0, 404);
        assert_lacks(other.get("/v1/conversations").await.1.to_string(), &[anas.rsplit('/').next().unwrap()]);
    }
    assert_eq!(ana.ask(&anas, "/model other").await.pop().unwrap()["fate"], "refused");
    gw.model.script([calls("terminal", json!({"command": "true"}))]);
    assert_eq!(ana.ask(&anas, "run it").await[1]["is_error"], true);
}

#[tokio::test]
async fn the_same_history_under_another_key_reaches_nothing_of_the_first() {
    let gw = Gateway::start().await;
    let (ana, ben) = (gw.api(&["ana"]).await, gw.api(&["ben"]).await);
    gw.model.script([note("Ana keeps goats"), says("Noted.")]);
    ana.complete(&[by("user", "note it")]).await;
    ben.complete(&[by("user", "note it"), by("assistant", "Noted."), by("user", "what?")]).await;
    assert_lacks(gw.model.last().everything(), &["goats"]);
}

#[tokio::test]
async fn a_key_reaches_its_own_profile_and_no_other() {
    let mut gw = Gateway::prepare().await;
    let poet = gw.add_profile("night-poet").await;
    gw.run().await;
    poet.is_polling().await;
    let (default, poets) = (gw.owners_api().await, poet.owners_api().await);
    let asking = |model: &str| json!({"model": model, "messages": [by("user", "hello")]});
    assert_eq!(poets.post("/v1/chat/completions", asking("night-poet")).await.0, 200);
    assert_eq!(poets.post("/v1/chat/completions?profile=default", asking("default")).await.0, 404);
    assert_eq!((gw.model.count(), poet.model.count()), (0, 1));
    assert_eq!(poets.get("/v1/models").await.1["data"].as_array().unwrap().len(), 1);
    assert_eq!(default.get(&poets.conversation().await).await.0, 404);
    assert_lacks(default.get("/metrics").await.1.to_string(), &["poet"]);
    let moved = default.keyless(Method::GET, "/v1/models").bearer_auth(poets.key.replace("night-poet", "default"));
    assert_eq!(response_to(moved).await.0, 401);
}

#[tokio::test]
async fn revoking_a_key_ends_its_streams_and_refuses_its_jobs() {
    let gw = Gateway::start().await;
    let ana = gw.api(&["ana"]).await;
    let conversation = ana.conversation().await;
    gw.model
        .script([calls("cronjob", json!({"action": "create", "schedule": "every 2h", "message": "Feed the goats"}))]);
    let last = ana.ask(&conversation, "remind me").await.pop().unwrap();
    let mut events = ana.events(&conversation, &last["id"]).await;
    let job: String = gw.database().query_row("SELECT id FROM jobs", [], |row| row.get(0)).unwrap();
    assert!(gw.cli(&["cron", "run", &job]).await.ok);
    assert_has(events.next().await.unwrap().to_string(), &["Feed the goats"]);

    let gate = Gate::shut();
    gw.model.script([note("late").after(&gate)]);
    ana.say(&conversation, "one more").await;
    events.through("message").await;
    assert!(gw.cli(&["key", "revoke", "ana"]).await.ok);
    gate.open();
    assert_eq!(events.next().await, None);
    assert!(gw.cli(&["cron", "run", &job]).await.ok);
    gw.until("the run is refused", || gw.count("SELECT COUNT(*) FROM inbox WHERE reason LIKE '%revoked'") == 1).await;
}

#[tokio::test]
async fn a_member_can_be_granted_a_command_and_has_a_budget() {
    let gw = Gateway::start_with(json!({
        "model": {"price": {"input": 1, "output": 1}},
        "budgets": {"person_per_day": 0.5},
        "permissions": {"allow": [{"tool": "/model", "person": "web:ana"}]},
    }))
    .await;
    let ana = gw.api(&["ana"]).await;
    assert_eq!(ana.ask(&ana.conversation().await, "/model").await.pop().unwrap()["fate"], "answered");
    gw.model.script([says("dear").using(600_000, 0, 1)]);
    ana.complete(&[by("user", "hello")]).await;
    for text in ["again", "### Task:\nA title\n<chat_history></chat_history>"] {
        let (status, refusal) =
            ana.post("/v1/chat/completions", json!({"model": "default", "messages": [by("user", text)]})).await;
        assert_eq!((status, gw.model.count()), (502, 1));
        assert_has(refusal.to_string(), &["budget"]);
    }
}
