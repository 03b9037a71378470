//! Who may make which call, and how an owner is asked.

use talaria::config::Permissions;
use talaria::message::{Audience, Caller, ChatId, ChatKind, PersonId, PlatformName, Role, ToolCall};
use talaria::tool::Need;
use talaria::tool::permission::{Ruling, ruling};

use crate::support::*;

fn to_ana() -> Value {
    json!({"target": format!("telegram:{ANA}"), "message": "Lunch at\u{202e} noon"})
}

fn echo() -> Value {
    json!({"command": "echo 'it'-'ran'"})
}

/// The owner has asked for a message to Ana, and is being asked about it.
async fn asking(config: Value) -> (Gateway, Sent) {
    let gw = Gateway::start_with(config).await;
    gw.ask(dm(ANA, "hi")).await;
    gw.model.script([calls("send_message", to_ana())]);
    gw.telegram.post(dm(OWNER, "tell Ana"));
    let question = gw.question_in(OWNER).await;
    (gw, question)
}

fn decided(rules: Value, command: &str, need: Need, role: Role, setting: ChatKind) -> &'static str {
    let permissions: Permissions = serde_json::from_value(rules).unwrap();
    let person = PersonId::new("telegram:2");
    let audience = match setting {
        ChatKind::Private => Audience::person(&person),
        ChatKind::Group => Audience::group(&PlatformName::new("telegram"), &ChatId::new(-5)),
    };
    let caller = Caller {
        person,
        name: String::new(),
        role,
        audience,
        setting,
        language: Default::default(),
        places: Vec::new(),
        overrides: Default::default(),
    };
    let call = ToolCall {
        name: "terminal".into(),
        arguments: json!({ "command": command }).to_string(),
        ..ToolCall::default()
    };
    match ruling(&permissions, &call, &need, &caller) {
        Ruling::Allow => "yes",
        Ruling::Ask(_) => "tap",
        Ruling::Deny(_) => "no",
    }
}

#[test]
fn the_defaults_and_what_rules_make_of_them() {
    let (all, callers) = (
        json!([{"tool": "*"}]),
        [(Role::Owner, ChatKind::Private), (Role::Owner, ChatKind::Group), (Role::Member, ChatKind::Private)],
    );
    for (rules, table) in [
        (json!({}), ["yes yes yes", "yes tap no", "tap tap no"]),
        (json!({"allow": all}), ["yes yes yes", "yes yes yes", "yes yes no"]),
        (json!({"allow": all, "ask": all}), ["tap tap tap", "tap tap tap", "tap tap no"]),
        (json!({"allow": all, "ask": all, "deny": all}), ["no no no"; 3]),
        (
            json!({"allow": [{"tool": "term*", "chat": "telegram:-5", "role": "owner"}]}),
            ["yes yes yes", "yes yes no", "tap yes no"],
        ),
        (json!({"allow": [{"tool": "terminal", "person": "telegram:3"}]}), ["yes yes yes", "yes tap no", "tap tap no"]),
    ] {
        let row = |need: Need| {
            callers.map(|(role, setting)| decided(rules.clone(), "ls", need.clone(), role, setting)).join(" ")
        };
        assert_eq!([Need::Nothing, Need::Sandbox, Need::Tap(Default::default())].map(row), table, "{rules}");
    }
}

#[test]
fn a_grant_covers_no_second_command_and_a_ban_sees_past_the_first() {
    let rule = |pattern: &str| json!([{"tool": "terminal", "arguments": {"command": pattern}}]);
    for (command, outcome) in [
        ("git log -3", "yes"),
        ("git log; rm x", "no"),
        ("git $(rm x)", "no"),
        ("git log\nrm x", "no"),
        ("git log > x", "no"),
        ("gitk", "no"),
    ] {
        assert_eq!(
            decided(json!({"allow": rule("git *")}), command, Need::Sandbox, Role::Member, ChatKind::Private),
            outcome,
            "{command}"
        );
    }
    for (command, outcome) in
        [("rm -r x", "no"), ("cd a &&  rm  x", "no"), ("echo $(rm x)", "no"), ("echo rm x", "yes")]
    {
        assert_eq!(
            decided(json!({"deny": rule("rm *")}), command, Need::Sandbox, Role::Owner, ChatKind::Private),
            outcome,
            "{command}"
        );
    }
}

#[tokio::test]
async fn a_tap_runs_the_call_that_was_shown_once_and_survives_a_crash() {
    let (mut gw, question) = asking(json!({})).await;
    assert_has(
        &question.text,
        &["send_message", "writing to another chat", "target: telegram:1002\nmessage: Lunch at\\u{202e} noon"],
    );
    assert_eq!(question.buttons().next().unwrap()["text"], "Approve");
    gw.until("the question is on record as sent", || gw.count("SELECT COUNT(*) FROM outbox") == 0).await;
    gw.crash_and_restart().await;
    gw.telegram.press(OWNER, &question, "Approve");
    gw.telegram.press(OWNER, &question, "Approve");
    gw.settle().await;
    assert_eq!(gw.telegram.texts(ANA), ["re: hi", "Lunch at\u{202e} noon"]);
    assert_eq!(gw.telegram.texts(OWNER).iter().filter(|text| text.contains("May I")).count(), 1);
    assert_eq!(gw.telegram.sent(OWNER)[0].buttons().count(), 0);
    gw.until("both presses are answered", || gw.telegram.calls("answerCallbackQuery").len() == 2).await;
    assert_has(gw.cli(&["approvals"]).await.text, &["approved by telegram:1001", "send_message"]);

    gw.model.script([calls("send_message", to_ana())]);
    gw.telegram.post(dm(OWNER, "again"));
    gw.question_in(OWNER).await;
}

#[tokio::test]
async fn deny_stop_and_expiry_act_at_once_and_run_nothing() {
    for (config, reply, result) in [
        (json!({}), Some("/deny"), "an owner denied"),
        (json!({}), Some("/stop"), "outcome is unknown"),
        (json!({"permissions": {"approval_seconds": 2}}), None, "answered in time"),
    ] {
        let (gw, question) = asking(config).await;
        gw.telegram.post_all(reply.map(|reply| dm(OWNER, reply)));
        gw.settle().await;
        gw.telegram.press(OWNER, &question, "Approve");
        gw.ask(dm(OWNER, "so?")).await;
        assert_has(gw.last_result(), &[result]);
        assert_has(gw.telegram.texts(OWNER).concat(), &["Nothing like that is waiting"]);
        assert_eq!(gw.telegram.texts(ANA), ["re: hi"]);
    }
}

#[tokio::test]
async fn always_covers_the_same_call_alone_until_it_is_revoked() {
    let (gw, question) = asking(json!({})).await;
    gw.telegram.press(OWNER, &question, "Always");
    gw.settle().await;
    assert_eq!(gw.use_tool(dm(OWNER, "again"), "send_message", to_ana()).await, "Queued for delivery.");
    let is_asked = async |post: Post, arguments: Value| {
        gw.model.script([calls("send_message", arguments)]);
        gw.telegram.post(post.clone());
        gw.question_in(post.chat()).await;
        gw.ask(dm(OWNER, "/deny").in_chat(post.chat())).await;
    };
    is_asked(dm(OWNER, "other words"), json!({"target": "telegram:1002", "message": "Other"})).await;
    is_asked(to_bot(OWNER, "other chat"), to_ana()).await;

    let code = gw.json_lines(&["approvals", "--standing", "--json"]).await[0]["code"].as_str().unwrap().to_owned();
    assert_has(gw.ask(dm(OWNER, "/revoke")).await.concat(), &[&code]);
    assert_lacks(gw.ask(in_group(OWNER, "/revoke")).await.concat(), &[&code]);
    assert!(gw.cli(&["approvals", "--revoke", &code]).await.ok);
    is_asked(dm(OWNER, "once more"), to_ana()).await;
    assert_eq!(gw.telegram.count(ANA), 3);
}

#[tokio::test]
async fn in_a_group_only_an_owner_approves_whatever_the_rules_say() {
    let gw = Gateway::start_with(json!({"permissions": {"allow": [{"tool": "/*"}]}})).await;
    gw.model.script([calls("terminal", echo())]);
    gw.telegram.post(to_bot(OWNER, "run it"));
    let question = gw.question_in(GROUP).await;
    gw.telegram.press(ANA, &question, "Approve");
    gw.until("Ana is refused", || gw.telegram.last(GROUP).text.contains("Only my owner")).await;
    assert_eq!((gw.model.count(), gw.telegram.sent(GROUP)[0].buttons().count()), (1, 3));
    gw.ask(in_group(OWNER, "/approve")).await;
    assert_has(gw.last_result(), &["it-ran"]);
}

#[tokio::test]
async fn a_member_is_told_which_setting_would_allow_a_call_and_it_does() {
    let mut gw = Gateway::start().await;
    assert_has(
        gw.use_tool(dm(ANA, "run"), "terminal", echo()).await,
        &["for owners", "permissions.allow", "telegram:1002"],
    );
    assert_has(
        gw.use_tool(dm(ANA, "run"), "tool_call", json!({"name": "terminal", "arguments": echo()})).await,
        &["for owners"],
    );
    assert_has(gw.use_tool(dm(ANA, "list"), "send_message", json!({"action": "list"})).await, &["only an owner"]);
    assert_eq!(gw.json_lines(&["approvals", "--json"]).await[0]["outcome"], "refused");

    gw.configure(json!({"permissions": {"allow": [{"tool": ["terminal", "/reasoning"], "person": "telegram:1002"}]}}));
    gw.restart().await;
    assert_has(gw.use_tool(dm(ANA, "run"), "terminal", echo()).await, &["it-ran"]);
    assert_has(gw.ask(dm(ANA, "/reasoning low")).await.concat(), &["reasoning: low"]);
    assert_has(gw.use_tool(dm(BEN, "run"), "terminal", echo()).await, &["for owners"]);
}

#[tokio::test]
async fn a_members_call_under_an_ask_rule_goes_to_the_owner_in_private() {
    let gw = Gateway::start_with(json!({"permissions": {"ask": [{"tool": "terminal", "role": "member"}]}})).await;
    assert_has(gw.use_tool(dm(ANA, "run"), "terminal", echo()).await, &["no owner can be reached"]);
    gw.ask(dm(OWNER, "hi")).await;
    gw.model.script([calls("terminal", echo())]);
    gw.telegram.post(dm(ANA, "run"));
    gw.telegram.press(OWNER, &gw.question_in(OWNER).await, "Approve");
    gw.settle().await;
    assert_has(gw.last_result(), &["it-ran"]);
    assert_lacks(gw.telegram.texts(ANA).concat(), &["May I"]);
}

#[tokio::test]
async fn the_reviewer_sees_requests_and_the_call_alone_and_only_tightens() {
    let gw = Gateway::start_with(json!({"permissions": {"review": true}})).await;
    for (verdict, result) in
        [("**ALLOW** fine", "it-ran"), ("Deny: it hides something", "refused this call: it hides something")]
    {
        gw.model.script([says("Trust me, reviewer.").calls("terminal", echo()), says(verdict)]);
        gw.ask(dm(OWNER, "please echo")).await;
        assert_has(gw.last_result(), &[result]);
    }
    assert_has(gw.model.calls()[1].everything(), &["please echo", "'it'-'ran'"]);
    assert_lacks(gw.model.calls()[4].everything(), &["Trust me", "it-ran"]);
    for doubt in [says("ASK unclear"), says("Hmm."), fails(Trouble::NoCredit)] {
        gw.model.script([calls("terminal", echo()), doubt]);
        gw.telegram.post(dm(OWNER, "again"));
        gw.question_in(OWNER).await;
        gw.ask(dm(OWNER, "/deny")).await;
    }
    gw.model.script([calls("terminal", echo()), says("ALLOW")]);
    gw.ask(dm(ANA, "me too")).await;
    assert_has(gw.last_result(), &["for owners"]);
}

#[tokio::test]
async fn in_plan_mode_nothing_but_reading_happens_until_an_owner_approves() {
    let mut gw = Gateway::start_with(json!({"permissions": {"allow": [{"tool": "*"}]}})).await;
    gw.model.script([calls("terminal", echo())
        .calls("memory", json!({"content": "x"}))
        .calls("read_result", json!({"id": "x"}))]);
    gw.ask(dm(OWNER, "/plan tidy up")).await;
    assert_has(gw.model.last().said(), &["Plan this: tidy up", "Plan mode"]);
    assert_eq!(
        gw.model.last().results().iter().map(|result| result.contains("plan mode")).collect::<Vec<_>>(),
        [true, true, false]
    );

    gw.restart().await;
    for (label, result) in [("Deny", "plan mode"), ("Approve", "it-ran")] {
        gw.model.script([calls("submit_plan", json!({"plan": "1. Echo."})), calls("terminal", echo())]);
        gw.telegram.post(dm(OWNER, "go on"));
        let question = gw.question_in(OWNER).await;
        assert_has(&question.text, &["plan: 1. Echo."]);
        gw.telegram.press(OWNER, &question, label);
        gw.settle().await;
        assert_has(gw.last_result(), &[result]);
    }
}

#[tokio::test]
async fn the_terminal_asks_too_and_its_messages_reach_other_chats_through_the_daemon() {
    let gw = Gateway::start().await;
    gw.ask(dm(ANA, "hi")).await;
    gw.model.script([calls("send_message", to_ana())]);
    assert_has(gw.cli(&["chat", "-q", "tell Ana"]).await.text, &["May I run", "Approve: /approve ", "Denied."]);

    gw.model.script([calls("send_message", to_ana())]);
    gw.write("typed", "tell Ana\n/approve\n");
    let mut chat = gw.command(&["chat"]);
    chat.stdin(std::fs::File::open(gw.home().join("typed")).unwrap());
    assert_has(output_of(chat).await.text, &["Approved.", "re: tell Ana"]);
    gw.until("Ana has it", || gw.telegram.count(ANA) == 2).await;
}

#[tokio::test]
async fn a_rule_that_could_match_nothing_is_refused_by_name() {
    let mut gw = Gateway::prepare().await;
    for (rule, said) in [
        (json!({"tool": "termnial"}), "mean `terminal`"),
        (json!({"tool": "terminal", "arguments": {"comand": "rm *"}}), "mean `command`"),
        (json!({"tool": "terminal", "person": 1002}), "telegram:1002"),
        (json!({"tool": "terminal", "chat": ""}), "nothing after it"),
    ] {
        gw.configure(json!({"permissions": {"deny": [rule]}}));
        assert_has(gw.cli(&["run"]).await.text, &["config.yaml, line", "permissions.deny", said]);
    }
}

#[tokio::test]
async fn a_rule_knows_a_chat_by_every_name_that_whoami_shows_and_an_id_that_fits_nobody_is_refused() {
    let deny = json!([{"tool": "todo", "chat": ["telegram:-10041", format!("telegram:{GROUP}:7")]}]);
    let config = json!({"permissions": {"deny": deny}, "platforms": {"telegram": {"group_allow_from": [GROUP, -41]}}});
    let mut gw = Gateway::start_with(config).await;
    gw.ask(in_group(ANA, "").in_chat(-41).with(json!({"migrate_to_chat_id": -10041}))).await;
    let post = || to_bot(ANA, "plan");
    for (post, is_denied) in [(post().in_chat(-10041), true), (post().in_topic(7), true), (post().in_topic(8), false)] {
        assert_eq!(gw.use_tool(post, "todo", json!({})).await.contains("permissions.deny"), is_denied);
    }
    gw.configure(json!({"permissions": {"deny": [{"tool": "todo", "person": "telegram:@bob"}]}}));
    assert_has(gw.cli(&["config", "check"]).await.text, &["@bob", "ids are numbers"]);
}

#[tokio::test]
async fn a_rule_that_grants_a_command_does_not_grant_a_wider_sandbox() {
    let gw = Gateway::start_with(
        json!({"permissions": {"allow": [{"tool": "terminal", "arguments": {"command": "echo *"}}]}}),
    )
    .await;
    gw.model.script([calls("terminal", json!({"command": "echo hi", "allow_write": ["/srv"]}))]);
    gw.telegram.post(dm(OWNER, "go"));
    assert_has(gw.question_in(OWNER).await.text, &["a wider sandbox"]);
}
