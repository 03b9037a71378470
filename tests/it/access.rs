//! Pairing, open policies, what a group can override, and linked accounts.

use crate::support::*;

/// The owner has written once, and so can be asked.
async fn with_telegram(settings: Value) -> Gateway {
    let gw = Gateway::start_with(json!({"platforms": {"telegram": settings}})).await;
    gw.ask(dm(OWNER, "hi")).await;
    gw
}

fn code_in(text: &str) -> &str {
    text.trim_end_matches('.').rsplit(' ').next().unwrap()
}

#[tokio::test]
async fn a_stranger_is_paired_by_a_button_and_can_be_revoked() {
    let mut gw = with_telegram(json!({"dm_policy": "pairing"})).await;
    let told = gw.ask(dm(STRANGER, "may-I?")).await.concat();
    assert!(code_in(&told).len() == 8 && code_in(&told).chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit()));
    assert!(gw.ask(dm(STRANGER, "well?")).await.is_empty());
    assert!(gw.ask(dm(STRANGER, &format!("/admit {}", code_in(&told)))).await.is_empty());
    assert_has(gw.ask(dm(ANA, &format!("/admit {}", code_in(&told)))).await.concat(), &["Only my owner"]);
    let question = gw.question_in(OWNER).await;
    assert_has(&question.text, &["User9999 (telegram:9999)", code_in(&told)]);
    assert_eq!(gw.telegram.count(OWNER), 2);

    gw.restart().await;
    gw.telegram.press(OWNER, &question, "Approve");
    gw.settle().await;
    assert_has(gw.telegram.last(STRANGER).text, &["let you in"]);
    assert_eq!(gw.ask(dm(STRANGER, "hi")).await, ["re: hi"]);
    assert_lacks(gw.model.last().everything(), &["may-I?"]);
    assert!(gw.cli(&["pairing", "revoke", "telegram:9999"]).await.ok);
    assert_has(gw.ask(dm(STRANGER, "hi")).await.concat(), &["pairing code"]);
}

#[tokio::test]
async fn a_code_is_approved_from_the_command_line_until_it_expires() {
    let gw = Gateway::start_with(json!({"platforms": {"telegram": {"dm_policy": "pairing"}}})).await;
    let old = gw.ask(dm(STRANGER, "hi")).await.concat();
    gw.database().execute_batch("UPDATE admissions SET asked_at = asked_at - 3600001").unwrap();
    assert_has(gw.cli(&["pairing", "approve", code_in(&old)]).await.text, &["knows no pairing"]);
    let new = gw.ask(dm(STRANGER, "hi")).await.concat();
    assert_has(gw.cli(&["why"]).await.text, &[&format!("talaria pairing approve {}", code_in(&new))]);
    assert_has(gw.cli(&["pairing", "list"]).await.text, &[code_in(&new), "waiting", "telegram:9999"]);
    assert!(gw.cli(&["pairing", "approve", &code_in(&new).to_lowercase()]).await.ok);
    gw.until("they are told", || gw.telegram.count(STRANGER) == 3).await;
    assert_eq!(gw.ask(dm(STRANGER, "hi")).await, ["re: hi"]);
}

#[tokio::test]
async fn strangers_cannot_flood_the_owner_and_a_denial_lasts() {
    let gw = with_telegram(json!({"dm_policy": "pairing"})).await;
    gw.ask(dm(STRANGER, "hi")).await;
    gw.telegram.press(OWNER, &gw.question_in(OWNER).await, "Deny");
    gw.settle().await;
    gw.database().execute_batch("UPDATE admissions SET asked_at = 0").unwrap();
    assert!(gw.ask(dm(STRANGER, "hi")).await.is_empty());
    let before = gw.telegram.count(OWNER);
    gw.telegram.post_all((0..50).map(|n| dm(50_000 + n, "hi")));
    gw.settle().await;
    assert_eq!(gw.telegram.count(OWNER) - before, 20);
    assert_has(gw.ask(dm(OWNER, "/why")).await.concat(), &["50049", "too many others", "allow_from"]);
}

#[tokio::test]
async fn the_owner_is_asked_once_about_a_group_that_adds_or_mentions_the_bot() {
    let gw = with_telegram(json!({})).await;
    let added = json!({"chat": {"id": -7, "type": "group", "title": "Choir"}, "from": user(BEN), "old_chat_member": {"status": "left"}, "new_chat_member": {"status": "member"}});
    gw.telegram.push(json!({ "my_chat_member": added }));
    let question = gw.question_in(OWNER).await;
    assert_has(&question.text, &["Ben wants me in the group Choir (-7)"]);
    gw.telegram.post_all([
        to_bot(BEN, "hi").in_chat(-7),
        in_group(BEN, "chatter").in_chat(-8),
        to_bot(BEN, "hi").in_chat(-9),
        to_bot(BEN, "hi").in_chat(-9),
    ]);
    gw.settle().await;
    assert_eq!([OWNER, -7, -8, -9].map(|chat| gw.telegram.count(chat)), [3, 0, 0, 0]);

    gw.telegram.press(OWNER, &question, "Approve");
    gw.settle().await;
    gw.ask(in_group(BEN, "").in_chat(-7).with(json!({"migrate_to_chat_id": -1007}))).await;
    assert_eq!(gw.ask(to_bot(STRANGER, "hi").in_chat(-1007)).await, ["re: User9999: hi"]);
    assert!(gw.ask(to_bot(BEN, "hi").in_chat(-9)).await.is_empty());
}

#[tokio::test]
async fn under_pairing_a_group_is_given_its_code() {
    let gw = with_telegram(json!({"group_policy": "pairing"})).await;
    let told = gw.ask(to_bot(BEN, "hi").in_chat(-9)).await.concat();
    assert_eq!(gw.ask(dm(OWNER, &format!("/admit {}", code_in(&told)))).await, ["Admitted."]);
    assert_eq!(gw.ask(to_bot(BEN, "hi").in_chat(-9)).await, ["re: Ben: hi"]);
}

#[tokio::test]
async fn open_needs_its_second_switch_in_the_profiles_own_scope() {
    let mut gw = Gateway::prepare().await;
    let mut other = gw.add_profile("other").await;
    let open = json!({"platforms": {"telegram": {"dm_policy": "open", "group_policy": "open"}}});
    gw.configure(open.clone());
    other.configure(open);
    gw.env.insert("TELEGRAM_ALLOW_ALL_USERS".into(), "True".into());
    gw.run().await;
    other.is_polling().await;
    assert_eq!(
        [gw.ask(dm(STRANGER, "hi")).await.len(), gw.ask(to_bot(STRANGER, "hi").in_chat(-9)).await.len()],
        [1, 1]
    );
    assert_eq!([other.ask(dm(STRANGER, "hi")).await.len(), other.ask(dm(ANA, "hi")).await.len()], [0, 1]);
    for said in
        [gw.log(), other.cli(&["why"]).await.text, other.cli(&["status"]).await.text, other.cli(&["doctor"]).await.text]
    {
        assert_has(said, &["second switch", "TELEGRAM_ALLOW_ALL_USERS=true"]);
    }
}

#[tokio::test]
async fn a_group_has_its_own_persona_model_tools_and_speakers() {
    let kitchen = json!({"id": -5, "require_mention": false, "allow_from": [ANA], "persona": "You are a cook.", "model": "small", "tools": ["web_*"]});
    let gw = with_telegram(json!({"groups": [kitchen]})).await;
    assert!(gw.ask(to_bot(BEN, "bens-remark").in_chat(-5)).await.is_empty());
    assert!(gw.ask(in_group(BEN, "/help").in_chat(-5)).await.is_empty());
    assert_has(
        gw.use_tool(in_group(ANA, "note it").in_chat(-5), "memory", json!({"content": "x"})).await,
        &["not among this group's `tools`"],
    );
    let asked = gw.model.last();
    assert!(asked.system.starts_with("You are a cook.") && asked.model == "small");
    assert_eq!(asked.tools, ["web_extract", "web_search", "tool_search", "tool_call"]);
    assert_has(asked.said(), &["bens-remark"]);
    assert_has(
        gw.ask(in_group(OWNER, "/whoami").in_chat(-5)).await.concat(),
        &["telegram:1001, an owner", "telegram:-5"],
    );
    assert_has(gw.ask(in_group(OWNER, "/why").in_chat(-5)).await.concat(), &["may not speak", "add 1003"]);

    gw.ask(to_bot(BEN, "hi")).await;
    assert!(gw.model.last().model == "first" && gw.model.last().tools.contains(&"memory".to_owned()));
}

#[tokio::test]
async fn two_accounts_share_one_memory_only_once_both_have_said_so() {
    let mut gw = Gateway::start().await;
    gw.use_tool(dm(OWNER, "note"), "memory", json!({"content": "Owns a boat."})).await;
    gw.use_tool(dm(ANA, "note"), "memory", json!({"content": "Likes tea."})).await;
    let confirms = async |from: i64, other: i64| {
        assert_has(gw.ask(dm(from, &format!("/link telegram:{other}"))).await.concat(), &["will be able to read all"]);
        gw.telegram.press(from, &gw.telegram.last(from), "It is mine");
        gw.settle().await;
        gw.telegram.last(from).text
    };
    assert_has(confirms(BEN, OWNER).await, &["Now send /link telegram:1003"]);
    assert_has(confirms(ANA, OWNER).await, &["Now send"]);
    assert_has(gw.ask(to_bot(OWNER, "/link telegram:1002 yes")).await.concat(), &["private chat"]);
    assert_has(confirms(OWNER, ANA).await, &["Linked."]);

    gw.restart().await;
    let knows = async |person: i64| {
        gw.ask(dm(person, "what do you know?")).await;
        ["boat", "tea"].map(|fact| gw.model.last().system.contains(fact))
    };
    assert_eq!([knows(OWNER).await, knows(ANA).await, knows(BEN).await], [[true, true], [true, true], [false, false]]);
    assert_has(gw.ask(dm(ANA, "/whoami")).await.concat(), &["a member", "Linked with telegram:1001"]);
    gw.ask(dm(ANA, "/link off")).await;
    assert_eq!([knows(OWNER).await, knows(ANA).await], [[true, true], [false, false]]);
}

#[tokio::test]
async fn doctor_finds_what_would_keep_a_bot_silent() {
    let mut gw = Gateway::prepare().await;
    for (fault, said) in [
        ("Conflict: terminated by other getUpdates request", "stop the other program"),
        ("Conflict: can't use getUpdates method while webhook is active", "has a webhook"),
    ] {
        gw.telegram.fail_once("getUpdates", Fault::refuse(409, fault));
        let doctor = gw.cli(&["doctor"]).await;
        assert!(!doctor.ok);
        assert_has(doctor.text, &[said]);
    }
    gw.configure(json!({"accept_tasks_from": "ghost", "platforms": {"telegram": {"dm_policy": "disabled", "group_allow_from": null}}}));
    assert_has(gw.cli(&["doctor"]).await.text, &["admit no one", "no profile ghost"]);
}

#[tokio::test]
async fn a_link_to_an_id_too_long_for_a_button_is_confirmed_in_words() {
    let gw = Gateway::start().await;
    let command = format!("/link matrix:@{}:example.org", "a".repeat(200));
    assert_has(gw.ask(dm(ANA, &command)).await.concat(), &[&format!("It is mine: {command} yes")]);
    assert_eq!(gw.telegram.last(ANA).buttons().count(), 0);
    assert_has(gw.ask(dm(ANA, &format!("{command} yes"))).await.concat(), &["Now send"]);
}
