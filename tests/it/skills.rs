//! Skills: what loads, what the model sees of them, and who may change them.

mod changes;
mod curator;
mod formats;
mod install;

use std::os::unix::fs::symlink;

use crate::support::*;

fn skill(name: &str, description: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: {description}\n---\n\n{body}\n")
}

fn tea() -> String {
    skill("brew-tea", "Use when asked for tea.", "Steep at 83 degrees.")
}

async fn view(gw: &Gateway, who: i64, name: &str) -> String {
    gw.use_tool(dm(who, "look"), "skill_view", json!({ "name": name })).await
}

async fn new_prompt(gw: &Gateway, who: i64) -> String {
    gw.ask(dm(who, "/new")).await;
    gw.ask(dm(who, "hello")).await;
    gw.model.last().system
}

/// The owner asks for a change and presses a button. Returns the question.
async fn manage(gw: &Gateway, arguments: Value, button: &str) -> String {
    gw.model.script([calls("skill_manage", arguments)]);
    gw.telegram.post(dm(OWNER, "keep that"));
    let question = gw.question_in(OWNER).await;
    gw.telegram.press(OWNER, &question, button);
    gw.settle().await;
    question.text
}

async fn create(gw: &Gateway, name: &str) {
    manage(gw, json!({"action": "create", "name": name, "content": skill(name, "Does it.", "Step one.")}), "Approve")
        .await;
}

#[tokio::test]
async fn a_skill_is_read_only_when_called_and_rewrites_no_conversation() {
    let gw = Gateway::start().await;
    gw.ask(dm(OWNER, "hello")).await;
    let before = gw.model.last();
    gw.write("skills/kitchen/brew-tea/SKILL.md", tea());
    for call in [dm(OWNER, "/brew_tea for two"), dm(OWNER, "/brew-tea for two")] {
        gw.ask(call).await;
        assert_has(gw.model.last().said(), &["tea for two", "Steep at 83 degrees."]);
        assert!(gw.model.last().extends(&before));
    }
    let prompt = new_prompt(&gw, OWNER).await;
    assert_has(&prompt, &["- brew-tea: Use when asked for tea."]);
    assert_lacks(gw.model.last().everything(), &["83 degrees"]);

    gw.write("skills/kitchen/brew-tea/SKILL.md", skill("brew-tea", "For any infusion.", "Steep at 70 degrees."));
    assert_has(new_prompt(&gw, OWNER).await, &["For any infusion."]);
    gw.ask(in_group(ANA, "/brew_tea")).await;
    assert_has(gw.model.last().said(), &["70 degrees"]);
    assert_has(&gw.ask(dm(ANA, "/skills infusion")).await[0], &["/brew_tea — For any infusion."]);

    std::fs::remove_dir_all(gw.home().join("skills/kitchen/brew-tea")).unwrap();
    assert_has(&gw.ask(dm(OWNER, "/brew_tea")).await[0], &["no such command"]);
}

#[tokio::test]
async fn a_skill_that_is_called_during_a_turn_arrives_whole() {
    let (gw, gate) = (Gateway::start().await, Gate::shut());
    gw.write("skills/brew-tea/SKILL.md", tea());
    gw.model.script([calls("todo", json!({})).after(&gate)]);
    gw.telegram.post(dm(OWNER, "plan my day"));
    gw.until("the model is asked", || gw.model.count() == 1).await;
    gw.telegram.post(dm(OWNER, "/brew_tea"));
    gw.received().await;
    gate.open();
    gw.settle().await;
    assert_has(gw.model.last().said(), &["83 degrees"]);
}

#[tokio::test]
async fn the_index_is_bounded_and_the_rest_are_found_by_search() {
    let gw = Gateway::start().await;
    let index = |prompt: String| prompt.split_once("\n\nSkills.").unwrap().1.to_owned();
    let shipped = index(new_prompt(&gw, OWNER).await);
    assert_eq!(shipped.matches("\n- ").count(), 7);
    assert!(shipped.len() < 790, "{shipped}");
    let tools = gw.model.last().body["tools"].as_array().unwrap().clone();
    let offered: Vec<_> = tools.iter().map(Value::to_string).filter(|tool| tool.contains(r#""name":"skill"#)).collect();
    assert!(offered.len() == 1 && offered[0].len() <= 250, "{offered:?}");

    for n in 0..500 {
        let text = skill(&format!("s{n:03}"), &format!("topic{n:03} {}", "长".repeat(900)), "Do it.");
        gw.write(&format!("skills/s{n:03}/SKILL.md"), text);
    }
    let full = index(new_prompt(&gw, OWNER).await);
    assert!(full.len() < 3200 && full.contains("skills_list") && !full.contains("s499"), "{full}");
    let found = gw.use_tool(dm(OWNER, "find"), "skills_list", json!({"query": "topic499"})).await;
    assert!(found.starts_with("s499: ") && found.lines().count() == 1, "{found}");
    view(&gw, OWNER, "s499").await;
    assert_has(new_prompt(&gw, OWNER).await, &["- s499: "]);
}

#[tokio::test]
async fn scripts_run_in_the_sandbox_with_only_the_variables_that_the_owner_named() {
    let mut gw = Gateway::prepare().await;
    gw.add_secret("NAMED_ID", "named-value");
    gw.add_secret("UNNAMED_ID", "unnamed-value");
    gw.configure(json!({"terminal": {"env_passthrough": ["NAMED_ID"]}}));
    let needs = "Runs.\nrequired_environment_variables:\n  - name: NAMED_ID\n  - {name: UNNAMED_ID, prompt: An id}";
    gw.write("skills/runner/SKILL.md", skill("runner", needs, "sh ${HERMES_SKILL_DIR}/scripts/run.sh"));
    gw.write("skills/runner/scripts/run.sh", "echo \"ran:${NAMED_ID:+given}:${UNNAMED_ID:+given}:\"; echo x >> \"$0\"");
    gw.run().await;

    let page = view(&gw, OWNER, "runner").await;
    assert_has(&page, &["[UNNAMED_ID is missing", "terminal.env_passthrough", "file_path: scripts/run.sh"]);
    assert_lacks(&page, &["[NAMED_ID"]);
    let ran = gw.use_tool(dm(OWNER, "run"), "terminal", json!({"command": page.lines().next()})).await;
    assert_has(ran, &["ran:given::", "Read-only file system"]);
    assert_has(view(&gw, ANA, "runner").await, &["[NAMED_ID is missing"]);
}

#[tokio::test]
async fn no_path_or_link_leads_out_of_a_skill() {
    let gw = Gateway::start().await;
    gw.write("private.txt", "not for skills");
    gw.write("skills/brew-tea/SKILL.md", tea());
    gw.write("skills/brew-tea/references/kinds.md", "Oolong.");
    symlink(gw.home(), gw.home().join("skills/brew-tea/up")).unwrap();
    let absolute = gw.home().join("private.txt").display().to_string();
    for (path, outcome) in [
        ("references/kinds.md", "Oolong."),
        ("../../private.txt", "outside the skill"),
        (&absolute, "outside the skill"),
        ("up/private.txt", "links are not followed"),
    ] {
        let arguments = json!({"name": "brew-tea", "file_path": path});
        assert_has(gw.use_tool(dm(ANA, "read"), "skill_view", arguments).await, &[outcome]);
    }
}

#[tokio::test]
async fn shared_folders_load_only_once_trusted_and_a_workspace_only_for_its_audience() {
    let mut gw = Gateway::prepare().await;
    let user = tempfile::tempdir().unwrap();
    std::fs::create_dir_all(user.path().join(".agents/skills/users")).unwrap();
    std::fs::write(user.path().join(".agents/skills/users/SKILL.md"), skill("users", "From home.", "Go.")).unwrap();
    gw.env.insert("HOME".into(), user.path().display().to_string());
    gw.write("workspace/.agents/skills/project/SKILL.md", skill("project", "From the project.", "Build it."));
    gw.write("elsewhere/skills/hidden/SKILL.md", skill("hidden", "From elsewhere.", "Secret."));
    let (shared, hidden) = (gw.home().join("workspace/.agents"), gw.home().join("elsewhere/skills/hidden"));
    symlink(&hidden, shared.join("skills/folder")).unwrap();
    std::fs::create_dir(shared.join("skills/file")).unwrap();
    symlink(hidden.join("SKILL.md"), shared.join("skills/file/SKILL.md")).unwrap();
    gw.run().await;
    assert_lacks(new_prompt(&gw, OWNER).await, &["From "]);
    assert_has(gw.cli(&["skills", "list"]).await.text, &["trust_user: true", "trust_workspaces: [\"telegram:1001\"]"]);

    gw.reconfigure(json!({"skills": {"trust_user": true, "trust_workspaces": ["*"]}})).await;
    let prompt = new_prompt(&gw, OWNER).await;
    assert_has(&prompt, &["From home.", "From the project."]);
    assert_lacks(&prompt, &["From elsewhere."]);
    assert_lacks(new_prompt(&gw, ANA).await, &["From the project."]);
    assert_has(view(&gw, ANA, "project").await, &["there is no skill"]);

    std::fs::remove_dir_all(&shared).unwrap();
    symlink(gw.home().join("elsewhere"), &shared).unwrap();
    assert_has(view(&gw, OWNER, "hidden").await, &["there is no skill"]);
}
