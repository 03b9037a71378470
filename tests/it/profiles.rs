//! Several bots in one process, which borrow nothing from each other.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

async fn with_a_poet() -> (Gateway, Gateway) {
    let mut gw = Gateway::prepare().await;
    let poet = gw.add_profile("poet").await;
    poet.write("SOUL.md", "You are the poet.");
    gw.run().await;
    poet.is_polling().await;
    (gw, poet)
}

#[tokio::test]
async fn one_person_with_two_bots_has_two_of_everything() {
    let (gw, poet) = with_a_poet().await;
    gw.model.script([never()]);
    gw.telegram.post(dm(ANA, "for-the-first"));
    assert_eq!(poet.ask(dm(ANA, "for-the-poet")).await, ["re: for-the-poet"]);
    assert_has(poet.model.last().system, &["You are the poet."]);
    assert_lacks(poet.model.last().everything(), &["for-the-first"]);
    assert_eq!(poet.ask(dm(ANA, "/stop")).await, ["There is nothing to stop."]);
    gw.received().await;
    let rows = gw.json_lines(&["why", "--all", "--json"]).await;
    let mut seen: Vec<_> =
        rows.iter().map(|row| format!("{} {}", row["profile"], row["fate"]).replace('"', "")).collect();
    seen.sort();
    assert_eq!(seen, ["default pending", "poet answered", "poet answered"]);
    assert_has(gw.cli(&["status", "--all"]).await.text, &["[default]", "[poet]", "2 answered"]);
    assert_has(gw.cli(&["usage", "--all"]).await.text, &["[poet]\nperson"]);
}

#[tokio::test]
async fn a_missing_key_is_never_borrowed_and_is_named() {
    let mut gw = Gateway::prepare().await;
    let mut poor = gw.add_profile("poor").await;
    poor.write(".env", format!("TELEGRAM_BOT_TOKEN={}\n", poor.telegram.token()));
    poor.configure(json!({"fallback_models": [poor.model.settings("spare")]}));
    gw.env.insert("MODEL_API_KEY".into(), "sk-from-the-process".into());
    gw.run().await;
    poor.is_polling().await;
    assert_has(poor.ask(dm(OWNER, "hi")).await.concat(), &["no model set up"]);
    assert_eq!(poor.model.count(), 0);
    let doctor = gw.cli(&["doctor"]).await;
    assert!(!doctor.ok);
    assert_has(doctor.text, &["profile poor has no MODEL_API_KEY", "talaria -p poor init"]);
}

#[tokio::test]
async fn a_broken_or_locked_profile_stops_no_other_and_is_tried_again() {
    let mut gw = Gateway::prepare().await;
    let (mut broken, locked) = (gw.add_profile("broken").await, gw.add_profile("locked").await);
    broken.write("config.yaml", "model: [");
    assert!(locked.cli(&["config", "check"]).await.ok);
    let database = locked.database();
    database.execute_batch("BEGIN EXCLUSIVE").unwrap();
    gw.run().await;
    assert_eq!(gw.ask(dm(ANA, "hi")).await, ["re: hi"]);
    assert_has(gw.cli(&["profile", "list"]).await.text, &["broken: ", "config.yaml, line"]);
    assert_has(broken.cli(&["status"]).await.text, &["broken: "]);

    broken.configure(json!({}));
    broken.is_polling().await;
    assert_eq!(broken.ask(dm(ANA, "hi")).await, ["re: hi"]);
    database.execute_batch("COMMIT").unwrap();
    assert_eq!(locked.ask(dm(ANA, "hi")).await, ["re: hi"]);
}

#[tokio::test]
async fn a_profile_with_all_its_turns_taken_holds_up_no_other() {
    let (gw, poet) = with_a_poet().await;
    gw.model.rule(|_| Some(never()));
    gw.telegram.post_all((2..200).map(|topic| to_bot(ANA, "more").in_topic(topic)));
    gw.until("every slot is taken", || gw.model.count() == 64).await;
    assert_eq!(poet.ask(dm(BEN, "hi")).await, ["re: hi"]);
}

#[tokio::test]
async fn two_profiles_with_one_token_are_refused_by_name_until_one_lets_go() {
    let (gw, poet) = with_a_poet().await;
    let twin = gw.add_profile_on("twin", Model::start().await, poet.telegram.clone());
    gw.until("it is refused", || gw.log().contains("profiles poet and twin have the same TELEGRAM_BOT_TOKEN")).await;
    assert_has(gw.cli(&["doctor"]).await.text, &["profiles poet and twin"]);
    assert_eq!(poet.ask(dm(ANA, "one")).await, ["re: one"]);
    assert!(gw.cli(&["profile", "pause", "poet"]).await.ok);
    assert_eq!(twin.ask(dm(ANA, "two")).await, ["re: two"]);
    assert_eq!([poet.model.last().question(), twin.model.last().question()], ["one", "two"]);
}

#[tokio::test]
async fn a_profile_is_paused_renamed_and_deleted_while_the_daemon_runs() {
    let (gw, poet) = with_a_poet().await;
    poet.ask(dm(ANA, "one")).await;
    assert!(gw.cli(&["profile", "pause", "poet"]).await.ok);
    poet.telegram.post(dm(ANA, "two"));
    assert_has(poet.cli(&["why"]).await.text, &["this profile is paused"]);
    assert_eq!(poet.telegram.unconfirmed(), 1);
    assert!(gw.cli(&["profile", "resume", "poet"]).await.ok);
    poet.settle().await;

    assert!(gw.cli(&["profile", "rename", "poet", "bard"]).await.ok);
    poet.telegram.post(dm(ANA, "three"));
    gw.until("the bard answers", || poet.telegram.texts(ANA) == ["re: one", "re: two", "re: three"]).await;
    assert_eq!(poet.model.last().messages.len(), 5);

    for (words, said) in [
        (&["delete", "bard"][..], "--yes"),
        (&["delete", "default", "--yes"], "the home itself"),
        (&["delete", "../home", "--yes"], "cannot name"),
        (&["rename", "bard", "default"], "already"),
    ] {
        let refused = gw.cli(&[&["profile"], words].concat()).await;
        assert!(!refused.ok);
        assert_has(refused.text, &[said]);
    }
    assert!(gw.cli(&["profile", "delete", "bard", "--yes"]).await.ok);
    assert_eq!(std::fs::read_dir(gw.root().join("profiles")).unwrap().count(), 0);
    assert_eq!(gw.ask(dm(ANA, "hi")).await, ["re: hi"]);
}

#[tokio::test]
async fn a_copy_and_an_export_carry_no_secret() {
    let gw = Gateway::start().await;
    gw.use_tool(dm(ANA, "note"), "memory", json!({"content": "Likes tea."})).await;
    gw.write("skills/tea/SKILL.md", "Steep.");
    gw.write("workspace/plans/a.txt", "A plan.");
    for link in ["skills/tea/keys", "workspace/keys"] {
        std::os::unix::fs::symlink(gw.home().join(".env"), gw.home().join(link)).unwrap();
    }
    let archive = gw.root().with_file_name("out.tar.gz").display().to_string();
    for words in [
        &["create", "copy", "--from", "default"][..],
        &["export", "default", "-o", &archive],
        &["import", &archive, "moved"],
    ] {
        let output = gw.cli(&[&["profile"], words].concat()).await;
        assert!(output.ok, "{}", output.text);
    }
    assert_eq!(
        [gw.read("profiles/copy/skills/tea/SKILL.md"), gw.read("profiles/moved/workspace/plans/a.txt")],
        ["Steep.", "A plan."]
    );
    for absent in ["copy/.env", "copy/workspace/plans", "copy/skills/tea/keys", "moved/.env", "moved/workspace/keys"] {
        assert!(gw.root().join("profiles").join(absent).symlink_metadata().is_err(), "{absent}");
    }
    let mode = |name: &str| gw.root().join(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(
        ["profiles/moved", "profiles/moved/workspace", "profiles/moved/state.db", "profiles/copy/config.yaml"]
            .map(mode),
        [0o700, 0o700, 0o600, 0o600]
    );

    let moved = gw.add_profile("moved").await;
    moved.is_polling().await;
    moved.ask(dm(ANA, "hi")).await;
    assert_has(moved.model.last().everything(), &["Likes tea."]);
    assert!(gw.cli(&["-p", "copy", "config", "check"]).await.ok);
    assert_has(
        gw.cli(&["profile", "import", &gw.home().join("SOUL.md").display().to_string(), "bad"]).await.text,
        &["profile export"],
    );
    assert!(!gw.root().join("profiles/bad").exists());
}

#[tokio::test]
async fn every_template_answers_once_it_has_a_model_and_a_bot() {
    let mut gw = Gateway::prepare().await;
    for template in ["assistant", "group-bot", "scheduler", "team"] {
        assert!(
            gw.cli(&["profile", "create", if template == "team" { "crew" } else { template }, "--template", template])
                .await
                .ok
        );
    }
    let mut bots = Vec::new();
    for name in ["assistant", "group-bot", "scheduler", "crew-lead", "crew-researcher", "crew-critic"] {
        let telegram = Telegram::start().await;
        assert!(gw.cli(&["-p", name, "config", "set", "platforms.telegram.api_url", &telegram.url]).await.ok);
        let init = [
            "-p",
            name,
            "init",
            "--provider",
            "custom",
            "--model",
            name,
            "--base-url",
            &gw.model.url,
            "--telegram-token",
            &telegram.token(),
            "--owner",
            "telegram:1001",
            "--timezone",
            "UTC",
        ];
        let output = gw.cli(&init).await;
        assert!(output.ok, "{}", output.text);
        bots.push((name, telegram));
    }
    gw.run().await;
    for (name, telegram) in &bots {
        telegram.post(dm(OWNER, "hi"));
        gw.until(name, || telegram.texts(OWNER) == ["re: hi"]).await;
    }
    gw.model.script([calls("hand_off", json!({"profile": "crew-critic", "task": "Judge it."})), says("Sound.")]);
    bots[3].1.post(dm(OWNER, "ask the critic"));
    gw.until("the lead answers", || bots[3].1.texts(OWNER).contains(&"re: ask the critic".to_owned())).await;
    assert_has(gw.last_result(), &["Sound."]);
    assert_has(gw.model.last().system, &["crew-critic"]);
    assert_has(gw.cli(&["init", "--template", "assistant"]).await.text, &["untouched"]);
}

#[tokio::test]
async fn personas_in_one_group_answer_their_own_wake_words_and_observe_the_rest() {
    let (mut gw, mut poet) = with_a_poet().await;
    gw.reconfigure(json!({"platforms": {"telegram": {"wake_words": "cook, 厨师"}}})).await;
    poet.reconfigure(json!({"platforms": {"telegram": {"wake_words": ["dear poet"]}}})).await;
    for (text, answers) in [
        ("Cook, what is for lunch?", [1, 0]),
        ("cookies are fine", [0, 0]),
        ("请厨师回答", [1, 0]),
        ("a verse, DEAR POET", [0, 1]),
    ] {
        assert_eq!(
            [gw.ask(in_group(ANA, text)).await.len(), poet.ask(in_group(ANA, text)).await.len()],
            answers,
            "{text}"
        );
    }
    assert_has(poet.model.last().said(), &["what is for lunch?"]);
}

#[tokio::test]
async fn a_listed_bot_is_heard_until_the_hop_limit_and_again_after_a_person() {
    let gw = Gateway::start_with(
        json!({"limits": {"bot_hops": 2}, "platforms": {"telegram": {"allow_bots": [77], "require_mention": false}}}),
    )
    .await;
    let from_bot = |post: Post| post.with(json!({"from": {"is_bot": true}}));
    let mut answers = Vec::new();
    for post in [to_bot(78, "hi"), to_bot(77, "hi"), to_bot(77, "hi"), to_bot(77, "hi")]
        .map(from_bot)
        .into_iter()
        .chain([in_group(ANA, "hi"), from_bot(in_group(77, "hi")), from_bot(to_bot(77, "hi"))])
    {
        answers.push(gw.ask(post).await.len());
    }
    assert_eq!(answers, [0, 1, 1, 0, 1, 0, 1]);
    assert_has(gw.cli(&["why"]).await.text, &["allow_bots", "limits.bot_hops"]);
}

#[tokio::test]
async fn one_bot_fronts_another_profile_by_chat_topic_or_sender() {
    let mut gw = Gateway::prepare().await;
    let mut poet = gw.add_profile_on("poet", Model::start().await, gw.telegram.clone());
    poet.write(".env", "MODEL_API_KEY=poets-own-key\n");
    poet.configure(json!({"platforms": {"telegram": {"via": "default", "allow_from": [BEN]}}}));
    let bindings = json!([{"profile": "poet", "chat": GROUP}, {"profile": "default", "chat": GROUP, "topic": 7}, {"profile": "poet", "sender": [BEN, STRANGER]}]);
    gw.configure(json!({"platforms": {"telegram": {"bindings": bindings}}}));
    gw.telegram.post(dm(BEN, "while it was down"));
    gw.run().await;
    gw.received().await;
    poet.settle().await;
    assert_eq!(poet.ask(to_bot(ANA, "in the group")).await, ["re: Ana: in the group"]);
    assert_eq!(gw.ask(to_bot(ANA, "in seven").in_topic(7)).await, ["re: Ana: in seven"]);
    assert_eq!(gw.ask(dm(ANA, "hi")).await, ["re: hi"]);
    poet.ask(dm(STRANGER, "hi")).await;
    assert_eq!(poet.fates().await, ["answered at agent", "answered at agent", "refused at access"]);
    assert_eq!(
        (gw.model.count(), poet.model.last().key.as_str(), gw.telegram.texts(BEN).len()),
        (2, "poets-own-key", 1)
    );
    assert!(gw.cli(&["doctor"]).await.ok);

    gw.reconfigure(json!({"limits": {"steps_per_turn": 9}})).await;
    assert_eq!(poet.ask(dm(BEN, "after a reload")).await, ["re: after a reload"]);
    poet.reconfigure(json!({"platforms": {"telegram": {"via": null}}})).await;
    assert_has(gw.ask(dm(BEN, "anyone?")).await.concat(), &["not available"]);
    assert_has(
        gw.cli(&["why"]).await.text,
        &["has not agreed", "talaria -p poet config set platforms.telegram.via default"],
    );
    assert_has(gw.cli(&["doctor"]).await.text, &["do not agree"]);
}

#[tokio::test]
async fn a_task_crosses_only_with_consent_and_with_nothing_else() {
    let (gw, mut poet) = with_a_poet().await;
    let task = json!({"profile": "poet", "task": "/new verse"});
    assert_has(
        gw.use_tool(dm(OWNER, "context-of-ours"), "hand_off", task.clone()).await,
        &["accept_tasks_from", "None does"],
    );
    poet.reconfigure(json!({"accept_tasks_from": "default"})).await;
    poet.use_tool(dm(OWNER, "note"), "memory", json!({"content": "poets-private-note"})).await;

    let onward = json!({"profile": "default", "task": "x"});
    poet.model.script([
        calls("terminal", json!({"command": "id"}))
            .calls("hand_off", onward)
            .calls("memory", json!({"content": "for-the-owner"})),
        says("Roses."),
    ]);
    assert_has(gw.use_tool(dm(OWNER, "ask"), "hand_off", task.clone()).await, &["Roses."]);
    assert_has(poet.model.last().results().concat(), &["for owners", "cannot be handed on"]);
    assert_lacks(poet.model.last().everything(), &["context-of-ours", "poets-private-note"]);
    gw.use_tool(dm(ANA, "ask"), "hand_off", task.clone()).await;
    assert_lacks(poet.model.last().everything(), &["for-the-owner", "Roses."]);

    let asked = poet.model.count();
    poet.model.script([never()]);
    gw.model.script([calls("hand_off", task)]);
    gw.telegram.post(dm(ANA, "again"));
    gw.until("the poet is asked", || poet.model.count() > asked).await;
    gw.ask(dm(ANA, "/stop")).await;
    poet.settle().await;
    assert_eq!(poet.fates().await.last().unwrap(), "ignored at command");
}

#[tokio::test]
async fn an_approval_in_a_handed_task_is_put_to_the_other_profiles_owner() {
    let (gw, mut poet) = with_a_poet().await;
    poet.reconfigure(json!({"accept_tasks_from": "default", "permissions": {"ask": [{"tool": "todo"}]}})).await;
    poet.ask(dm(OWNER, "hi")).await;
    poet.model.script([calls("todo", json!({})), says("Roses.")]);
    gw.model.script([calls("hand_off", json!({"profile": "poet", "task": "A verse."}))]);
    gw.telegram.post(dm(ANA, "ask"));
    poet.telegram.press(OWNER, &poet.question_in(OWNER).await, "Approve");
    gw.settle().await;
    assert_has(gw.last_result(), &["Roses."]);
}
