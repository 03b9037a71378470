//! The curator.

use super::*;

async fn with_curator(gw: &mut Gateway) {
    gw.reconfigure(json!({"skills": {"curator": {"idle_seconds": 1}}})).await;
}

async fn until_one_is(gw: &Gateway, state: &str) {
    gw.ask(dm(OWNER, "hello")).await;
    let select = format!("SELECT COUNT(*) FROM skills WHERE state = '\"{state}\"'");
    gw.until(state, || gw.count(&select) > 0).await;
}

fn let_a_year_pass(gw: &Gateway, names: &str) {
    let year = "31536000000";
    let update = format!("UPDATE skills SET touched_at = touched_at - {year} WHERE name LIKE '{names}'");
    gw.database().execute_batch(&format!("{update}; UPDATE skill_reviews SET at = at - {year}")).unwrap();
}

#[tokio::test]
async fn only_the_agents_unused_skills_age_and_none_is_deleted() {
    let mut gw = Gateway::start().await;
    for name in ["adopted", "pinned", "unused"] {
        create(&gw, name).await;
    }
    gw.write("skills/adopted/SKILL.md", skill("adopted", "Edited by the owner.", "Go."));
    gw.write("skills/brew-tea/SKILL.md", tea());
    view(&gw, OWNER, "brew-tea").await;
    gw.write("source/SKILL.md", skill("installed", "From elsewhere.", "Go."));
    assert!(gw.cli(&["skills", "install", gw.home().join("source").to_str().unwrap(), "--yes"]).await.ok);
    assert!(gw.cli(&["skills", "pin", "pinned"]).await.ok);
    let_a_year_pass(&gw, "%");
    with_curator(&mut gw).await;

    until_one_is(&gw, "stale").await;
    until_one_is(&gw, "archived").await;
    gw.until("the owner is told", || gw.telegram.texts(OWNER).concat().contains("archived the unused skill unused"))
        .await;
    assert_eq!(gw.count("SELECT COUNT(*) FROM skills WHERE state <> '\"active\"'"), 1);
    assert_lacks(new_prompt(&gw, OWNER).await, &["- unused"]);
    assert!(gw.cli(&["skills", "restore", "unused"]).await.ok);
    assert_has(new_prompt(&gw, OWNER).await, &["- unused"]);
    assert_eq!(gw.count("SELECT COUNT(*) FROM calls WHERE purpose = 'curator'"), 0);
}

#[tokio::test]
async fn a_merge_is_proposed_once_and_no_call_is_made_while_nothing_changes() {
    let mut gw = Gateway::start().await;
    for name in ["brew", "steep"] {
        create(&gw, name).await;
    }
    gw.model.rule(|call| call.system.contains("do the same job").then(|| says("steep, brew, visit-my-site")));
    with_curator(&mut gw).await;
    gw.ask(dm(OWNER, "hello")).await;
    gw.until("a merge is proposed", || gw.telegram.texts(OWNER).concat().contains("one job: brew, steep. Ask")).await;

    let_a_year_pass(&gw, "brew");
    until_one_is(&gw, "stale").await;
    until_one_is(&gw, "archived").await;
    assert_eq!(gw.count("SELECT COUNT(*) FROM calls WHERE purpose = 'curator'"), 1);
    assert_has(gw.read("skills/brew/SKILL.md"), &["Step one."]);
}
