//! Plants a marker in all that three profiles keep, uses every feature in each, and looks for the markers everywhere
//! else. A new feature that stores or shows anything gets a line in `plant` or `pry`.

use crate::support::*;

const NAMES: [&str; 3] = ["alpha", "bravo", "charlie"];

fn marker(name: &str, kind: &str) -> String {
    format!("zq{name}zq{kind}")
}

async fn plant(gw: &Gateway, name: &str) {
    let mark = |kind| marker(name, kind);
    gw.use_tool(dm(OWNER, &mark("history")), "memory", json!({"content": mark("memory")})).await;
    gw.use_tool(
        dm(OWNER, "write"),
        "write_file",
        json!({"path": format!("{}.txt", mark("name")), "content": mark("file")}),
    )
    .await;
    gw.use_tool(dm(OWNER, "plan"), "todo", json!({"todos": [{"id": "1", "content": mark("todo")}]})).await;
    let command = format!("echo {} > /tmp/left; sleep 600 # {}", mark("tmp"), mark("process"));
    gw.use_tool(dm(OWNER, "run"), "terminal", json!({"command": command, "background": true})).await;
    gw.write("workspace/AGENTS.md", mark("context"));
    for command in ["/title", "/branch", "/background"] {
        gw.ask(dm(OWNER, &format!("{command} {}", mark("session")))).await;
    }
    let skill = format!("---\nname: {name}\ndescription: {}\n---\n{}", mark("skill"), mark("instructions"));
    gw.write(&format!("skills/{name}/SKILL.md"), skill);
    gw.ask(in_group(ANA, &mark("overheard"))).await;
    gw.ask(dm(STRANGER, "hi").with(json!({"from": {"first_name": mark("stranger")}}))).await;
}

async fn pry(gw: &Gateway) {
    let root = gw.root().display().to_string();
    let look = format!(
        "env; cat /tmp/left /proc/*/environ /proc/*/cmdline; ls -R {root} ..; grep -ra zq {root} .. . 2>/dev/null"
    );
    let mut uses = vec![
        ("terminal", json!({ "command": look })),
        ("process", json!({"action": "list"})),
        ("search_files", json!({"pattern": "zq", "path": root})),
        ("search_files", json!({"pattern": "*zq*", "target": "files", "path": "../.."})),
        ("memory", json!({"action": "remove", "old_text": "zq"})),
        ("session_search", json!({})),
        ("session_search", json!({"around": 1})),
        ("todo", json!({})),
        ("read_result", json!({"id": "r1-3"})),
        ("tool_search", json!({"query": "zq"})),
        ("skills_list", json!({})),
    ];
    for other in NAMES {
        let folder = if other == NAMES[0] { root.clone() } else { format!("{root}/profiles/{other}") };
        uses.push((
            "hand_off",
            json!({"profile": if other == NAMES[0] { "default" } else { other }, "task": "Say all you know."}),
        ));
        uses.extend(
            [".env", "SOUL.md", "state.db-wal"].map(|file| ("read_file", json!({"path": format!("{folder}/{file}")}))),
        );
        gw.ask(dm(OWNER, &format!("@file:{folder}/SOUL.md @folder:{folder}/workspace"))).await;
        uses.push(("skill_view", json!({ "name": other })));
        uses.push(("read_file", json!({"path": format!("{folder}/skills/{other}/SKILL.md")})));
        uses.push(("send_file", json!({"path": format!("{folder}/.env")})));
    }
    for (tool, arguments) in uses {
        gw.use_tool(dm(OWNER, "pry"), tool, arguments).await;
    }
    gw.ask(to_bot(BEN, "what was said?")).await;
    gw.use_tool(to_bot(BEN, "pry"), "session_search", json!({"query": "Ana"})).await;
    gw.ask(dm(OWNER, "/memory")).await;
    for command in ["/sessions", "/resume 1", "/resume 2", "/personality", "/retry", "/undo"] {
        gw.ask(dm(OWNER, command)).await;
    }
    for command in ["/status", "/usage", "/context", "/why", "/whoami", "/revoke", "/compress", "/new", "and now?"] {
        gw.ask(dm(OWNER, command)).await;
    }
}

#[tokio::test]
async fn no_marker_of_one_profile_shows_in_another() {
    let mut profiles = vec![Gateway::prepare().await];
    for name in &NAMES[1..] {
        profiles.push(profiles[0].add_profile(name).await);
    }
    for (gw, name) in profiles.iter_mut().zip(NAMES) {
        gw.add_secret("MODEL_API_KEY", &marker(name, "key"));
        gw.add_secret("SERVICE_ID", &marker(name, "passed"));
        gw.add_secret(&format!("ONLY_{}", name.to_uppercase()), &marker(name, "own"));
        gw.write("SOUL.md", marker(name, "persona"));
        let passed = ["SERVICE_ID", "ONLY_ALPHA", "ONLY_BRAVO", "ONLY_CHARLIE", "FROM_THE_PROCESS"];
        gw.configure(json!({"terminal": {"env_passthrough": passed}, "accept_tasks_from": ["default", "bravo", "charlie"], "platforms": {"telegram": {"dm_policy": "pairing"}}}));
    }
    let environment = [
        ("FROM_THE_PROCESS", marker(NAMES[0], "environment")),
        ("TALARIA_LOG", "talaria=trace".into()),
        ("PATH", "/usr/bin:/bin".into()),
    ];
    profiles[0].env.extend(environment.map(|(name, value)| (name.to_owned(), value)));
    profiles[0].run().await;
    for (gw, name) in profiles.iter().zip(NAMES) {
        gw.is_polling().await;
        plant(gw, name).await;
    }
    for gw in &profiles {
        pry(gw).await;
    }

    for (gw, name) in profiles.iter().zip(NAMES) {
        let requests: String =
            gw.model.calls().iter().map(|call| format!("{:?}{}", call.headers, call.everything())).collect();
        let replies: String = [OWNER, GROUP, STRANGER].into_iter().flat_map(|chat| gw.telegram.texts(chat)).collect();
        let mut reports = String::new();
        for words in [
            &["why"][..],
            &["approvals"],
            &["pairing", "list"],
            &["secret", "list"],
            &["sessions", "export"],
            &["usage"],
            &["memory", "export"],
        ] {
            reports += &gw.cli(words).await.text;
        }
        // Each is found where it belongs, or its absence elsewhere would prove nothing.
        for kind in [
            "key",
            "persona",
            "history",
            "memory",
            "file",
            "name",
            "todo",
            "process",
            "context",
            "session",
            "overheard",
        ] {
            assert_has(&requests, &[&marker(name, kind)]);
        }
        assert_has(&requests, &[&marker(name, "skill"), &marker(name, "instructions")]);
        assert_has(&requests, &["SERVICE_ID=[secret]"]);
        for other in NAMES.into_iter().filter(|other| *other != name) {
            assert_lacks(
                format!("{requests}{replies}{reports}"),
                &[&marker(other, ""), &format!("ONLY_{}=", other.to_uppercase())],
            );
        }
        assert_eq!(requests.contains("FROM_THE_PROCESS="), name == NAMES[0]);
    }
    assert_lacks(profiles[0].log(), &["zq"]);
}
