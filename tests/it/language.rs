//! The language of the bot's own words, and commands as Chinese keyboards type them.

use talaria::message::Language;

use crate::support::*;

fn speaking(tag: &str, post: Post) -> Post {
    post.with(json!({"from": {"language_code": tag}}))
}

fn zh(from: i64, text: &str) -> Post {
    speaking("zh-hans", dm(from, text))
}

fn labels(question: &Sent) -> Vec<&str> {
    question.buttons().map(|button| button["text"].as_str().unwrap()).collect()
}

fn full_width(text: &str) -> String {
    text.chars().map(|c| if c == ' ' { '\u{3000}' } else { char::from_u32(c as u32 + 0xfee0).unwrap() }).collect()
}

fn to_ana() -> Value {
    json!({"target": "telegram:1002", "message": "Hello"})
}

#[test]
fn a_tag_is_read_by_its_first_part() {
    for tag in ["zh", "zh-CN", "zh_cn", "zh-Hans", "ZH-hant-TW", " zh "] {
        assert_eq!(Language::from_tag(tag), Some(Language::Chinese), "{tag}");
    }
    assert_eq!(Language::from_tag("en-US"), Some(Language::English));
    assert_eq!(["", "de", "zha", "-zh", "中文"].map(Language::from_tag), [None; 5]);
}

#[tokio::test]
async fn a_reply_is_in_the_senders_language_or_else_the_profiles() {
    let (english, chinese) = (["There is nothing to stop."], ["没有正在进行的回答。"]);
    let mut gw = Gateway::start().await;
    assert_eq!(gw.ask(zh(ANA, "/stop")).await, chinese);
    assert_eq!(gw.ask(speaking("de", dm(ANA, "/stop"))).await, english);
    gw.reconfigure(json!({"language": "zh-CN"})).await;
    assert_eq!(gw.ask(dm(ANA, "/stop")).await, chinese);
    assert_eq!(gw.ask(speaking("de", dm(ANA, "/stop"))).await, chinese);
    assert_eq!(gw.ask(speaking("en-US", in_group(ANA, "/stop"))).await, english);

    let refused = gw.cli(&["config", "set", "language", "klingon"]).await;
    assert!(!refused.ok);
    assert_has(refused.text, &["klingon", "en, zh"]);
}

#[tokio::test]
async fn every_command_answers_in_chinese() {
    let gw = Gateway::start_with(json!({"language": "zh"})).await;
    gw.ask(dm(OWNER, "hi")).await;
    let help = gw.ask(dm(OWNER, "/help")).await.concat();
    let commands: Vec<_> = help.lines().filter_map(|line| line.split_once(" — ")).collect();
    assert_eq!(commands.len(), talaria::conversation::command::names().count());
    let is_chinese = |text: &str| text.chars().any(|c| ('一'..='鿿').contains(&c));
    for (command, does) in commands {
        // Ana has nothing to retry, and a skill that is found describes itself.
        let typed = command.replace("/skills", "/skills nothing-has-this");
        let reply = gw.ask(dm(if command == "/retry" { ANA } else { OWNER }, &typed)).await.concat();
        assert!(is_chinese(does) && is_chinese(&reply), "{command} — {does}: {reply}");
    }
    assert_eq!(gw.ask(dm(ANA, "/stpo")).await, ["没有这个命令。你是想用 /stop 吗？"]);
    assert_eq!(gw.ask(dm(ANA, "/why")).await, ["在这里只有我的主人可以使用 /why。"]);
}

#[tokio::test]
async fn the_menu_is_set_in_each_language_and_the_profiles_is_its_default() {
    let gw = Gateway::start_with(json!({"language": "zh"})).await;
    gw.until("the menus are set", || gw.telegram.calls("setMyCommands").len() == 3).await;
    let first = |(call, _): &(Value, _)| json!([call["language_code"], call["commands"][0]["description"]]);
    assert_eq!(
        Value::from_iter(gw.telegram.calls("setMyCommands").iter().map(first)),
        json!([["", "开始新对话"], ["en", "Start a new conversation"], ["zh", "开始新对话"]])
    );
}

#[tokio::test]
async fn each_side_of_a_pairing_has_their_own_language_across_a_restart() {
    let mut gw = Gateway::start_with(json!({"platforms": {"telegram": {"dm_policy": "pairing"}}})).await;
    gw.ask(zh(OWNER, "hi")).await;
    // Telegram does not name the language in every update.
    gw.ask(dm(OWNER, "hi")).await;
    gw.restart().await;
    let told = gw.ask(dm(STRANGER, "hi")).await.concat();
    let code = told.strip_prefix("My owner has to let you in first. Your pairing code is ").unwrap().trim_matches('.');
    let question = gw.question_in(OWNER).await;
    assert_eq!(question.text, format!("User9999（telegram:9999）想和我聊天。配对码是 {code}。"));
    assert_eq!(labels(&question), ["批准", "拒绝"]);
    assert_eq!(gw.ask(zh(OWNER, &full_width(&format!("/admit {code}")))).await, ["已同意。"]);
    assert_has(gw.telegram.last(STRANGER).text, &["let you in"]);

    gw.ask(speaking("en", dm(OWNER, "hi"))).await;
    assert_has(gw.ask(zh(7777, "你好")).await.concat(), &["你的配对码是"]);
    gw.telegram.press(OWNER, &gw.question_in(OWNER).await, "Approve");
    gw.settle().await;
    assert_eq!(gw.telegram.last(7777).text, "我的主人已经同意了，请把刚才的消息再发一次。");
}

#[tokio::test]
async fn an_approval_is_asked_in_chinese_and_answered_in_either_language() {
    let gw = Gateway::start().await;
    gw.ask(dm(ANA, "hi")).await;
    for (typed, result) in [
        ("批准: /approve CODE", "Queued"),
        ("Deny: /deny CODE", "an owner denied"),
        ("／拒绝", "an owner denied"),
        ("／ａｐｐｒｏｖｅ\u{3000}WIDE", "Queued"),
        ("/批准 CODE 始终允许", "Queued"),
    ] {
        gw.model.script([calls("send_message", to_ana())]);
        gw.telegram.post(zh(OWNER, "tell Ana"));
        let question = gw.question_in(OWNER).await;
        assert_has(&question.text, &["可以为 Olga 运行 send_message 吗？需要批准的原因：要向其他聊天发消息。"]);
        assert_eq!(labels(&question), ["批准", "拒绝", "始终允许"]);
        let command = question.buttons().next().unwrap()["callback_data"].as_str().unwrap();
        let code = command.strip_prefix("/approve ").unwrap();
        gw.ask(zh(OWNER, &typed.replace("CODE", code).replace("WIDE", &full_width(code)))).await;
        assert_has(gw.last_result(), &[result]);
    }
    let standing = gw.json_lines(&["approvals", "--standing", "--json"]).await;
    assert_eq!((standing.len(), &standing[0]["reason"]), (1, &json!("writing to another chat")));
}

#[tokio::test]
async fn an_owner_is_asked_in_their_language_about_a_members_call() {
    let gw = Gateway::start_with(json!({"permissions": {"ask": [{"tool": "memory"}]}})).await;
    gw.ask(zh(OWNER, "hi")).await;
    gw.model.script([calls("memory", json!({"content": "Likes tea."}))]);
    gw.telegram.post(dm(ANA, "I like tea"));
    let question = gw.question_in(OWNER).await;
    assert_has(&question.text, &["可以为 Ana 运行 memory 吗"]);
    gw.telegram.press(OWNER, &question, "批准");
    gw.settle().await;
    assert_has(gw.telegram.texts(ANA).concat(), &["📝 Remembered: Likes tea."]);
}

#[tokio::test]
async fn the_chat_hears_chinese_while_the_model_and_the_operator_get_english() {
    let gw = Gateway::start_with(json!({"language": "zh", "timezone": "Asia/Shanghai"})).await;
    let job = json!({"action": "create", "name": "tea", "schedule": "2097-01-01 09:00", "message": "喝茶"});
    assert_has(gw.use_tool(dm(ANA, "remind me"), "cronjob", job).await, &["Saved", "Tue 1 Jan 2097 at 09:00"]);
    assert_has(gw.telegram.texts(ANA).concat(), &["⏰ 已保存“tea”", "2097年1月1日 周二 09:00（Asia/Shanghai）"]);
    assert_has(gw.cli(&["cron", "list"]).await.text, &["once, next on Tue 1 Jan 2097"]);
    assert_has(gw.ask(dm(ANA, "/cron remind 2001-01-01 9:00 x")).await.concat(), &["未做任何更改：", "已经过去了。"]);
    gw.use_tool(dm(ANA, "note"), "memory", json!({"content": "喜欢喝茶"})).await;
    assert_has(gw.telegram.texts(ANA).concat(), &["📝 已记住：喜欢喝茶"]);

    let file = gw.telegram.hold(" ", json!({"file_name": "a.txt", "mime_type": "text/plain"}));
    assert_has(gw.ask(dm(ANA, "read").attached("document", file)).await.concat(), &["无法读取文件“a.txt”：它是空的。"]);
    assert_has(gw.model.last().everything(), &["I can't read a.txt: it is empty."]);

    gw.model.rule(|_| Some(blank()));
    assert_eq!(gw.ask(dm(BEN, "hi")).await, ["模型连续两次返回了空回答，请再试一次，或换个说法。"]);
    assert!(gw.why().await.iter().all(|row| row.to_string().is_ascii()));
}

#[tokio::test]
async fn delivery_words_its_own_notices_for_the_person_who_asked() {
    let (gw, gate) = (Gateway::start().await, Gate::shut());
    gw.write("workspace/big.bin", "big");
    gw.telegram.fail_once("sendDocument", Fault::refuse(413, "Request Entity Too Large"));
    gw.model.script([calls("send_file", json!({"path": "big.bin"})), says("There.")]);
    assert_eq!(gw.ask(zh(OWNER, "send it")).await, ["没能把 big.bin 发到这个聊天。", "There."]);

    let steps = (0..8).map(|step| calls("tool_search", json!({"query": format!("tasks {step}")})));
    gw.model.script(steps.chain([says("Done.").after(&gate)]));
    gw.telegram.post(zh(ANA, "work"));
    gw.until("the steps are shown", || gw.telegram.texts(ANA).concat().starts_with("… 此前还有 2 步\n⚙")).await;
    gate.open();
}

#[tokio::test]
async fn a_spent_budget_is_told_to_the_member_and_the_owner_in_their_languages() {
    let gw = Gateway::start_with(json!({"budgets": {"person_per_day": 0.0001}})).await;
    gw.ask(speaking("en", dm(OWNER, "hi"))).await;
    assert_has(gw.ask(zh(ANA, "hi")).await.concat(), &["我暂时无法回答，因为你的每日预算", "日 00:00"]);
    assert_has(gw.telegram.last(OWNER).text, &["budgets.person_per_day is too low for another call"]);
}

#[tokio::test]
async fn a_job_speaks_the_language_that_its_creator_last_had() {
    let gw = Gateway::start().await;
    for (name, field) in [("tea", "message"), ("news", "prompt")] {
        let job = json!({"action": "create", "name": name, "schedule": "2097-01-01 09:00", field: "text"});
        gw.use_tool(speaking("en", dm(ANA, "later")), "cronjob", job).await;
    }
    gw.ask(zh(ANA, "你好")).await;
    gw.cli(&["cron", "run", "tea"]).await;
    let reminder = gw.question_in(ANA).await;
    assert_eq!(labels(&reminder), ["稍后提醒", "完成"]);
    gw.until("the run is closed", || gw.count("SELECT COUNT(*) FROM runs WHERE outcome IS NULL") == 0).await;
    assert_has(gw.ask(zh(ANA, "/cron runs tea")).await.concat(), &["消息：text", "：已送达"]);
    gw.telegram.press(ANA, &reminder, "稍后提醒");
    gw.settle().await;
    assert_has(gw.cli(&["cron", "list", "--json"]).await.text, &["10m"]);

    gw.model.rule(|_| Some(blank()));
    gw.cli(&["cron", "run", "news"]).await;
    gw.until("the failure is told", || gw.telegram.last(ANA).text.contains("news")).await;
    assert_has(gw.telegram.last(ANA).text, &["任务“news”", "失败了。模型连续两次返回了空回答"]);
}

#[tokio::test]
async fn full_width_forms_are_understood_and_reach_the_model_as_typed() {
    let gw = Gateway::start_with(json!({"platforms": {"telegram": {"wake_words": ["dear poet", "@小白"]}}})).await;
    for typed in ["／stop", "／ＳＴＯＰ", "\u{3000}/stop\u{a0}", &format!("／stop{}", full_width(BOT))] {
        assert_eq!(gw.ask(dm(ANA, typed)).await, ["There is nothing to stop."], "{typed}");
    }
    assert_eq!(gw.ask(in_group(OWNER, &format!("{BOT} \u{2005}／stop"))).await, ["There is nothing to stop."]);
    assert!(gw.ask(in_group(OWNER, "／stop＠other_bot")).await.is_empty());
    assert_eq!(gw.ask(dm(ANA, "／queue\u{3000}ＡＢ，１２")).await, ["re: ＡＢ，１２"]);
    for chat in ["／etc／hosts 是什么", "／你好", "Done: it is in /tmp", "批准"] {
        assert_eq!(gw.ask(dm(ANA, chat)).await, [format!("re: {chat}")]);
    }
    assert_has(gw.ask(dm(ANA, "／undo\u{3000}２")).await.concat(), &["Undid 2 turns"]);

    assert!(gw.ask(in_group(BEN, "ｄｅａｒ\u{3000}ｐｏｅｔｒｙ")).await.is_empty());
    for typed in ["Ｄｅａｒ\u{3000}ｐｏｅｔ，写诗", "＠小白 你好", &format!("{} 在吗", full_width(BOT))]
    {
        assert_has(gw.ask(in_group(BEN, typed)).await.concat(), &[typed]);
    }
}
