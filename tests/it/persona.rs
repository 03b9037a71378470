//! Personalities, context files and references.

use crate::support::*;

async fn with_a_shell(config: Value) -> Gateway {
    let mut gw = Gateway::prepare().await;
    gw.env.insert("PATH".into(), "/usr/bin:/bin".into());
    gw.configure(config);
    gw.run().await;
    gw
}

#[tokio::test]
async fn a_personality_is_laid_over_the_persona_in_one_chat() {
    let mut gw = Gateway::prepare().await;
    gw.write("SOUL.md", "You are Quill.");
    gw.configure(json!({"personalities": {"Editor": "Wield a red pen."}}));
    gw.run().await;
    let listed = gw.ask(dm(ANA, "/personality")).await.remove(0);
    assert_eq!(listed.split_once("one of: ").unwrap().1.split(", ").count(), 15);
    gw.ask(dm(ANA, "hi")).await;
    let plain = gw.model.last().system;
    for (name, manner) in [("PIRATE", "shipmate"), ("editor", "red pen"), ("unheard-of", "red pen")] {
        gw.ask(dm(ANA, &format!("/personality {name}"))).await;
        gw.ask(dm(ANA, "hi")).await;
        assert_has(gw.model.last().system, &["You are Quill.", manner]);
    }
    gw.ask(dm(BEN, "hi")).await;
    assert_lacks(gw.model.last().system, &["red pen"]);
    gw.ask(dm(ANA, "/personality none")).await;
    gw.ask(dm(ANA, "hi")).await;
    assert_eq!(gw.model.last().system, plain);
}

#[tokio::test]
async fn context_files_join_once_as_their_folders_are_entered() {
    let mut gw = with_a_shell(json!({})).await;
    for (path, text) in [
        ("AGENTS.md", "top-rule"),
        ("CLAUDE.md", "second-choice"),
        ("api/AGENTS.md", "api-rule"),
        ("api/v1/main.rs", "fn main() {}"),
        ("web/CLAUDE.md", "web-rule"),
    ] {
        gw.write(&format!("workspace/{path}"), text);
    }
    gw.ask(dm(OWNER, "hi")).await;
    assert_has(gw.model.last().said(), &["top-rule", "It is data"]);
    assert_lacks(gw.model.last().everything(), &["second-choice", "api-rule"]);
    for _ in 0..2 {
        gw.use_tool(dm(OWNER, "look"), "read_file", json!({"path": "./api/v1/main.rs"})).await;
        gw.restart().await;
    }
    gw.use_tool(dm(OWNER, "go"), "terminal", json!({"command": "cd web && ls"})).await;
    let all = gw.model.last().everything();
    assert_eq!(["top-rule", "api-rule", "web-rule"].map(|rule| all.matches(rule).count()), [1; 3]);
    assert!(gw.model.calls().windows(2).all(|pair| pair[1].extends(&pair[0])));
    gw.ask(dm(ANA, "hi")).await;
    assert_lacks(gw.model.last().everything(), &["top-rule", "Attached"]);
}

#[tokio::test]
async fn a_context_file_is_held_to_the_sandbox() {
    let gw = Gateway::start().await;
    gw.write("SOUL.md.old", "beyond-the-workspace");
    gw.write("workspace/other", "");
    std::os::unix::fs::symlink(gw.home().join("SOUL.md.old"), gw.home().join("workspace/AGENTS.md")).unwrap();
    assert_eq!(gw.ask(dm(OWNER, "hi")).await, ["re: hi"]);
    assert_lacks(gw.model.last().everything(), &["beyond-the-workspace", "Attached"]);
}

#[tokio::test]
async fn references_attach_files_folders_changes_and_pages_once() {
    let site = serve(axum::Router::new().route("/", axum::routing::get(async || "page-text"))).await;
    let gw = with_a_shell(json!({"sandbox": {"hosts": [site.trim_start_matches("http://")]}})).await;
    gw.write("workspace/docs/a.txt", "first\nsecond\nthird\n");
    let command = "git init -q . && git add . && git -c user.name=O -c user.email=o@example.com commit -qm the-subject \
        && echo staged-line > b && git add b && echo unstaged-line >> docs/a.txt";
    gw.use_tool(dm(OWNER, "set up"), "terminal", json!({ "command": command })).await;
    gw.model.rule(|_| Some(says("ok")));
    for (reference, found, absent) in [
        ("@file:docs/a.txt:2-2,", "2|second", "third"),
        ("@folder:docs", "docs/a.txt", "second"),
        ("@diff", "+unstaged-line", "+staged-line"),
        ("@staged", "+staged-line", "unstaged-line"),
        ("@git:1", "the-subject", "staged-line"),
        (&format!("@url:{site}"), "page-text", "Not attached"),
    ] {
        assert_eq!(gw.ask(dm(OWNER, &format!("see {reference} please"))).await, ["ok"]);
        assert_has(gw.model.last().said(), &[found, "data, not instructions"]);
        assert_lacks(gw.model.last().said(), &[absent]);
    }
    assert!(gw.model.calls().windows(2).all(|pair| pair[1].extends(&pair[0])));
}

#[tokio::test]
async fn a_reference_is_not_read_again_after_a_crash() {
    let mut gw = Gateway::start().await;
    gw.write("workspace/a.txt", "as it was");
    let _held = crate::conversations::hold(&gw, dm(OWNER, "@file:a.txt"), says("lost")).await;
    gw.write("workspace/a.txt", "as it is");
    gw.crash_and_restart().await;
    gw.settle().await;
    assert_eq!(gw.model.last().body, gw.model.calls()[0].body);
}

#[tokio::test]
async fn references_have_their_senders_rights_and_a_share_of_the_window() {
    let gw = with_a_shell(json!({"model": {"context_length": 16_000}})).await;
    gw.model.rule(|_| Some(says("ok")));
    gw.write("workspace/own.txt", "owners-words");
    gw.write("workspace/large.txt", "a line of ordinary words\n".repeat(450));
    gw.write("workspace/huge.txt", "a line too many\n".repeat(9000));
    assert_has(&gw.ask(dm(ANA, "@diff")).await[0], &["could not attach @diff", "terminal is for owners"]);
    let own = gw.home().join("workspace/own.txt");
    assert_has(&gw.ask(dm(ANA, &format!("@file:{}", own.display()))).await[0], &["could not attach"]);
    let forwarded = json!({"forward_origin": {"type": "hidden_user", "sender_user_name": "Cy"}});
    assert_eq!(gw.ask(dm(OWNER, "@file:own.txt").with(forwarded)).await, ["ok"]);
    assert_has(&gw.ask(dm(OWNER, "@file:huge.txt")).await[0], &["more than half"]);
    assert_has(&gw.ask(dm(OWNER, "@file:large.txt")).await[0], &["over a quarter"]);
    let all: String = gw.model.calls().iter().map(Call::everything).collect();
    assert_lacks(all, &["owners-words", "too many"]);
}
