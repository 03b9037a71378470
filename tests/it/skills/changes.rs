//! The agent's changes to skills, and undoing them.

use super::*;

const FILE: &str = "skills/brew-tea/SKILL.md";

#[tokio::test]
async fn an_owner_approves_the_diff_and_every_version_comes_back() {
    let gw = Gateway::start().await;
    gw.write(FILE, tea());
    let patch = json!({"action": "patch", "name": "brew-tea", "old_string": "83", "new_string": "9\u{202e}0"});
    assert_has(gw.use_tool(dm(ANA, "mend"), "skill_manage", patch.clone()).await, &["only an owner"]);
    let question = manage(&gw, patch.clone(), "Deny").await;
    assert_has(question, &["every chat can read", "\n-Steep at 83 degrees.\n+Steep at 9\\u{202e}0 degrees."]);
    assert_eq!(gw.read(FILE), tea());

    manage(&gw, patch, "Approve").await;
    let patched = gw.read(FILE);
    assert_eq!(patched, tea().replace("83", "9\u{202e}0"));
    let script = json!({"action": "write_file", "name": "brew-tea", "file_path": "scripts/a.sh", "file_content": "ls"});
    assert_has(manage(&gw, script, "Approve").await, &["+++ brew-tea/scripts/a.sh", "+ls"]);
    manage(&gw, json!({"action": "delete", "name": "brew-tea"}), "Approve").await;
    assert!(!gw.home().join("skills/brew-tea").exists());

    assert!(gw.cli(&["skills", "restore", "brew-tea"]).await.ok);
    assert_eq!([gw.read(FILE), gw.read("skills/brew-tea/scripts/a.sh")], [patched, "ls".into()]);
    assert_has(gw.cli(&["skills", "history", "brew-tea"]).await.text, &["as it was found", "restored version 3"]);
    assert!(gw.cli(&["skills", "restore", "brew-tea", "1"]).await.ok);
    assert!(gw.read(FILE) == tea() && !gw.home().join("skills/brew-tea/scripts").exists());
}

#[tokio::test]
async fn what_is_written_follows_the_specification_and_keeps_its_meaning() {
    let gw = Gateway::start().await;
    let content = skill("keyed", "Use when: asked\nversion: 1.10\nrequired_environment_variables: [A_KEY]", "Go.");
    manage(&gw, json!({"action": "create", "name": "keyed", "category": "ops", "content": content}), "Approve").await;
    assert_has(gw.read("skills/ops/keyed/SKILL.md"), &["'Use when: asked'\nmetadata:\n  version: '1.10'\n"]);
    assert_has(view(&gw, OWNER, "keyed").await, &["Go.", "A_KEY is missing"]);

    let patch = json!({"action": "patch", "name": "catch-up", "old_string": "a minute", "new_string": "an hour"});
    manage(&gw, patch, "Approve").await;
    assert_has(view(&gw, OWNER, "catch-up").await, &["an hour"]);
    assert!(gw.cli(&["skills", "remove", "catch-up"]).await.ok);
    assert_has(view(&gw, OWNER, "catch-up").await, &["a minute"]);
}

#[tokio::test]
async fn a_change_that_cannot_work_troubles_no_owner() {
    let gw = Gateway::start().await;
    gw.write(FILE, tea());
    let file = |path: &str| json!({"action": "write_file", "name": "brew-tea", "file_path": path, "file_content": "x"});
    let inside = json!({"action": "create", "name": "a", "category": "brew-tea", "content": skill("a", "B", "C")});
    for (arguments, fault) in [
        (file("../../SOUL.md"), "not a path within the skill"),
        (file("SKILL.md/x"), "clashes"),
        (file("SKILL.md"), "must begin with front matter"),
        (inside, "would overlap"),
        (json!({"action": "create", "name": "../up", "content": tea()}), "will not do as a name"),
        (json!({"action": "create", "name": "brew-tea", "content": tea()}), "exists"),
        (json!({"action": "create", "name": "coffee", "content": tea()}), "must name it `coffee`"),
        (json!({"action": "patch", "name": "brew-tea", "old_string": "tea", "new_string": "x"}), "2 times"),
        (json!({"action": "remove_file", "name": "brew-tea", "file_path": "SKILL.md"}), "needs its SKILL.md"),
        (json!({"action": "edit", "name": "absent", "content": tea()}), "there is no skill"),
        (json!({"action": "delete", "name": "research"}), "skills.disabled"),
    ] {
        assert_has(gw.use_tool(dm(OWNER, "change"), "skill_manage", arguments).await, &[fault]);
    }
    assert_eq!(gw.count("SELECT COUNT(*) FROM decisions"), 0);
}
