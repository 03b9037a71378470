//! Whatever was said can be found by words that it holds, in any script, and only by its audience.

use crate::support::*;

async fn search(gw: &Gateway, post: Post, query: &str) -> String {
    gw.use_tool(post, "session_search", json!({ "query": query })).await
}

#[tokio::test]
async fn text_in_any_script_is_found_and_no_query_is_syntax() {
    let gw = Gateway::start().await;
    let cases: &[(&str, &[&str])] = &[
        ("明天下午开会讨论预算", &["预算", "下午开会", "算"]),
        ("東京タワーでＡＰＩの話をした", &["ﾀﾜｰ", "api", "東京"]),
        ("내일 서울에서 회의가 있어요", &["서울", "회의"]),
        ("พรุ่งนี้ไปประชุมที่เชียงใหม่", &["ประชุม", "เชียงใหม่"]),
        ("Café Müller, Hauptstraße, МОСКВА 🎂", &["CAFE muller", "hauptstrasse", "москва", "🎂"]),
        ("The builds were failing", &["build", "Why did it fail on Sunday, do you know?"]),
        ("follow-up on v1.2 in C++", &["follow-up", "v1.2", "C++", "NEAR(follow*) ^ -"]),
        ("what's a:b AND \"open", &["what's", "a:b", "\"open", "AND"]),
    ];
    gw.telegram.post_all(cases.iter().map(|(text, _)| in_group(ANA, text)));
    gw.settle().await;
    for (text, queries) in cases {
        for query in *queries {
            assert_has(search(&gw, to_bot(BEN, "errand"), query).await, &[&format!("Ana: {text}")]);
        }
    }
    for query in ["\"", "*", "\0", "(", "zebra"] {
        assert_eq!(search(&gw, to_bot(BEN, "zebra?"), query).await.contains("Nothing found"), query != "zebra");
    }
    assert_eq!(search(&gw, dm(ANA, "预算?"), "预算").await, "Nothing found.");
}

#[tokio::test]
async fn hits_come_dated_among_their_neighbours_and_can_be_filtered() {
    let gw = Gateway::start().await;
    gw.model.script([says("Noted, platform nine.")]);
    let long = format!("{} the night train to Vienna {}", "before ".repeat(300), "after ".repeat(200));
    gw.ask(dm(ANA, &long)).await;
    gw.database().execute("UPDATE history SET at = 1772366400000", []).unwrap();
    gw.ask(dm(ANA, "/new")).await;
    let find = async |arguments| gw.use_tool(dm(ANA, "errand"), "session_search", arguments).await;
    let found = find(json!({"query": "trains", "since": "2026-03-01", "before": "2026-03-02"})).await;
    assert_has(&found, &["#1 2026-03-01 12:00 (user): …", "night train to Vienna", "(you): Noted, platform nine."]);
    assert!(found.len() < 800);
    assert_eq!(find(json!({"query": "trains", "since": "2026-03-02"})).await, "Nothing found.");
    assert_eq!(find(json!({"query": "trains", "before": "2026-03-01T12:00:00Z"})).await, "Nothing found.");
    assert_eq!(find(json!({"query": "trains", "role_filter": "assistant"})).await, "Nothing found.");
    assert_has(find(json!({"before": "2026-04-01"})).await, &["platform nine"]);
    assert_has(find(json!({"around_message_id": 1, "window": 0})).await, &[long.trim().replace("  ", " ").as_str()]);
    assert_has(find(json!({"since": "last week"})).await, &["not a date"]);
    assert_eq!(gw.use_tool(dm(BEN, "errand"), "session_search", json!({"around": 1})).await, "Nothing found.");

    let tools: String = gw.database().query_row("SELECT specs FROM tool_lists", [], |row| row.get(0)).unwrap();
    let tools: Vec<Value> = serde_json::from_str(&tools).unwrap();
    let spec = tools.iter().find(|tool| tool["name"] == "session_search").unwrap();
    assert!(spec.to_string().len() <= 450, "{spec}");
}

#[tokio::test]
async fn an_old_message_is_found_by_words_that_are_each_common() {
    let gw = Gateway::start().await;
    gw.ask(in_group(ANA, "the red lorry")).await;
    gw.telegram
        .post_all((0..1100).flat_map(|n| [format!("red {n}"), format!("lorry {n}")]).map(|text| in_group(BEN, &text)));
    gw.settle().await;
    assert_has(search(&gw, to_bot(BEN, "errand"), "red lorries").await, &["Ana: the red lorry"]);
}

#[tokio::test]
async fn the_index_follows_rewritten_and_deleted_events() {
    let gw = Gateway::start().await;
    gw.model.script([says("fine")]);
    gw.ask(dm(ANA, "meet at the harbour")).await;
    gw.ask(dm(ANA, "/new")).await;
    assert_has(search(&gw, dm(ANA, "errand"), "harbour").await, &["meet at the harbour"]);
    gw.database()
        .execute("UPDATE events SET body = replace(body, 'harbour', 'station') WHERE conversation = 1", [])
        .unwrap();
    assert_eq!(search(&gw, dm(ANA, "errand"), "harbour").await, "Nothing found.");
    assert_has(search(&gw, dm(ANA, "errand"), "station").await, &["meet at the station"]);
    gw.database().execute("DELETE FROM events WHERE conversation = 1", []).unwrap();
    assert_eq!(search(&gw, dm(ANA, "errand"), "station").await, "Nothing found.");
}

#[tokio::test]
async fn linked_accounts_search_what_each_had_indexed() {
    let gw = Gateway::start().await;
    for (person, text) in [(ANA, "my otter is Pip"), (BEN, "my otter is Moss")] {
        gw.use_tool(dm(person, text), "memory", json!({"content": text.replace("otter", "heron")})).await;
        assert_has(search(&gw, dm(person, "errand"), "otter heron").await, &[text]);
    }
    gw.ask(dm(ANA, &format!("/link telegram:{BEN} yes"))).await;
    gw.ask(dm(BEN, &format!("/link telegram:{ANA} yes"))).await;
    let found = search(&gw, dm(BEN, "errand"), "otter heron").await;
    assert_has(found, &["otter is Pip", "otter is Moss", "heron is Pip", "heron is Moss"]);
}

#[tokio::test]
async fn what_is_forgotten_recalled_or_edited_leaves_earlier_results() {
    let mut gw = Gateway::start().await;
    gw.use_tool(dm(ANA, "errand"), "memory", json!({"content": "door code 4417"})).await;
    gw.model.script([says("ok"), says("ok")]);
    let mut posts = Vec::new();
    for text in ["safe word quince", "hiding place attic"] {
        posts.push(gw.telegram.post(dm(ANA, text)));
        gw.settle().await;
    }
    for (query, secret) in [("door", "code 4417"), ("safe", "quince"), ("hiding", "attic")] {
        gw.ask(dm(ANA, "/new")).await;
        assert_has(search(&gw, dm(ANA, "errand"), query).await, &[secret]);
        match query {
            "door" => drop(gw.ask(dm(ANA, "/forget door code")).await),
            "safe" => crate::amendments::recall(&mut gw, &posts[0]).await,
            _ => crate::amendments::edit(&gw, &posts[1], dm(ANA, "nothing")),
        }
        gw.settle().await;
        gw.ask(dm(ANA, "and now?")).await;
        assert_lacks(gw.model.last().everything(), &[secret]);
    }
}
