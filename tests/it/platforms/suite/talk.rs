//! What people do with a bot when nothing goes wrong.

use talaria::platform::Kind;

use super::has;
use crate::support::platforms::Who::*;
use crate::support::platforms::*;
use crate::support::{Gate, assert_has, assert_lacks, calls, json, says};

fn command<S: Server>(words: &str) -> String {
    format!("{}{words}", Kind::named(S::NAME).unwrap().command_mark)
}

fn joined(seen: &[Seen]) -> String {
    seen.iter().map(|seen| seen.text.as_str()).collect::<Vec<_>>().join("\n")
}

pub async fn a_private_message_is_answered_and_a_strangers_is_refused<S: Server>() {
    let trial = Trial::<S>::start().await;
    trial.tell(Stranger.privately("let me in")).await;
    trial.gw.model.script([says("Hello, **Ana**.")]);
    assert_eq!(joined(&trial.ask(Ana.privately("héllo 世界 <b> & 🙂")).await), "Hello, Ana.");
    assert_has(trial.gw.model.last().question(), &["héllo 世界 <b> & 🙂"]);
    assert_eq!((trial.gw.model.count(), trial.texts(Place::Private(Stranger))), (1, vec![]));

    let mut fates = trial.gw.why().await;
    fates.retain(|row| row["fate"] == "refused" || row["fate"] == "answered");
    let of = |row: &crate::support::Value| json!([row["platform"], row["chat"], row["sender"], row["fate"]]);
    let expected = |who, fate| {
        let id = trial.server.id_of(Place::Private(who));
        json!([S::NAME, id, id, fate])
    };
    assert_eq!(Vec::from_iter(fates.iter().map(of)), [expected(Stranger, "refused"), expected(Ana, "answered")]);
}

pub async fn commands_work<S: Server>() {
    let trial = Trial::<S>::start().await;
    trial.ask(Ana.privately("the parrot is blue")).await;
    trial.ask(Ana.privately(&command::<S>("new"))).await;
    trial.ask(Ana.privately("and now?")).await;
    assert_eq!(trial.gw.model.count(), 2);
    assert_lacks(trial.gw.model.last().everything(), &["parrot"]);
    trial.tell(Ana.privately(&command::<S>("help"))).await;
    trial.until_seen(Place::Private(Ana), &command::<S>("stop")).await;
}

pub async fn a_group_is_answered_when_it_mentions_the_bot<S: Server>() {
    if !has::<S>(Feature::Groups) {
        return;
    }
    let trial = Trial::<S>::start().await;
    trial.ask(Ana.privately("my secret is marzipan")).await;
    trial.gw.model.script([says("At noon.")]);
    assert_has(joined(&trial.ask(Ana.to_bot("when is lunch?")).await), &["At noon."]);
    assert_has(trial.gw.model.last().question().to_lowercase(), &["ana", "when is lunch?"]);
    assert_lacks(trial.gw.model.last().everything(), &["marzipan"]);

    trial.ask(Olga.to_bot(&command::<S>("new"))).await;
    trial.ask(Ana.to_bot("and dinner?")).await;
    assert_lacks(trial.gw.model.last().everything(), &["lunch"]);
}

pub async fn group_talk_is_observed<S: Server>() {
    if !has::<S>(Feature::Observing) {
        return;
    }
    let trial = Trial::<S>::start().await;
    trial.tell(Olga.in_group("the ferry leaves at nine")).await;
    assert_eq!((trial.gw.model.count(), trial.texts(Place::Group)), (0, vec![]));
    assert!(trial.gw.fates().await.contains(&"observed at mention".into()));
    trial.ask(Ana.to_bot("when?")).await;
    assert_has(trial.gw.model.last().everything().to_lowercase(), &["olga", "the ferry leaves at nine"]);
}

pub async fn a_reply_to_the_bot_is_a_mention<S: Server>() {
    if !has::<S>(Feature::Replies) {
        return;
    }
    let trial = Trial::<S>::start().await;
    trial.gw.model.script([says("Take the ferry."), says("It is faster.")]);
    let answer = trial.ask(Ana.to_bot("how do I get there?")).await.remove(0);
    let reply = Writing { thread: answer.thread.clone(), reply_to: Some(answer), ..Ana.in_group("why that?") };
    assert_has(joined(&trial.ask(reply).await), &["It is faster."]);
    assert_has(trial.gw.model.last().everything(), &["why that?", "Take the ferry."]);
}

pub async fn threads_are_conversations_of_their_own<S: Server>() {
    if !has::<S>(Feature::Threads) {
        return;
    }
    let trial = Trial::<S>::start().await;
    let (first, second) = (trial.server.start_thread().await, trial.server.start_thread().await);
    let within = |thread: &String, text| {
        let writing = if S::THREADS_IN == Place::Group { Ana.to_bot(text) } else { Ana.privately(text) };
        Writing { thread: Some(thread.clone()), ..writing }
    };
    for (thread, text) in [(&first, "about apples"), (&second, "about boats"), (&first, "more")] {
        assert_eq!(trial.ask(within(thread, text)).await[0].thread.as_ref(), Some(thread));
    }
    assert_has(trial.gw.model.last().everything(), &["about apples"]);
    assert_lacks(trial.gw.model.last().everything(), &["about boats"]);
}

pub async fn the_bots_own_words_start_no_turn<S: Server>() {
    let trial = Trial::<S>::start_with(json!({"require_mention": false})).await;
    let write = if S::LACKS.contains(&Feature::Groups) { Who::privately } else { Who::to_bot };
    for text in ["one", "two", "three"] {
        trial.ask(write(Ana, text)).await;
    }
    assert_eq!((trial.gw.model.count(), trial.texts(write(Ana, "").place).len()), (3, 3));
}

pub async fn an_edit_changes_the_context<S: Server>() {
    if !has::<S>(Feature::Edits) {
        return;
    }
    let trial = Trial::<S>::start().await;
    trial.gw.model.script([says("Noted.")]);
    let posted = trial.tell(Ana.privately("we meet on Tuesday")).await;
    trial.settled_after(trial.server.edit(&posted, "we meet on Thursday")).await;
    trial.ask(Ana.privately("when?")).await;
    assert_eq!(trial.gw.model.count(), 2);
    assert_has(trial.gw.model.last().everything(), &["we meet on Thursday"]);
    assert_lacks(trial.gw.model.last().everything(), &["we meet on Tuesday"]);
}

pub async fn a_recalled_message_leaves_the_context<S: Server>() {
    if !has::<S>(Feature::Recalls) {
        return;
    }
    let trial = Trial::<S>::start().await;
    trial.gw.model.rule(|_| Some(says("Noted.")));
    let writers: &[fn(Who, &str) -> Writing] = &[Who::privately, Who::to_bot];
    for write in &writers[..if S::LACKS.contains(&Feature::Groups) { 1 } else { 2 }] {
        let posted = trial.tell(write(Ana, "my pin is swordfish")).await;
        trial.settled_after(trial.server.recall(&posted)).await;
        trial.ask(write(Ana, "what did I say?")).await;
        assert_lacks(trial.gw.model.last().everything(), &["swordfish"]);
    }
    assert_eq!(trial.gw.count("SELECT COUNT(*) FROM history WHERE text LIKE '%swordfish%'"), 0);

    let (calls, never) = (trial.gw.model.count(), Gate::shut());
    trial.gw.model.recover();
    trial.gw.model.script([says("Too late.").after(&never)]);
    let posted = trial.server.post(Ana.privately("oops")).await;
    trial.gw.until("the turn has begun", || trial.gw.model.count() > calls).await;
    trial.settled_after(trial.server.recall(&posted)).await;
    assert!(trial.gw.fates().await.contains(&"ignored at recall".into()));
}

pub async fn files_go_both_ways<S: Server>() {
    if !has::<S>(Feature::Files) {
        return;
    }
    let trial = Trial::<S>::start().await;
    let file = Some(("list.txt".into(), "quinces and 柿子\n".into()));
    trial.ask(Writing { file, ..Olga.privately("") }).await;
    assert_has(trial.gw.model.last().everything(), &["quinces and 柿子"]);

    let content: Vec<u8> = (0..=255).cycle().take(70_000).collect();
    trial.gw.write("workspace/report.pdf", &content);
    trial.gw.model.script([calls("send_file", json!({"path": "report.pdf"})), says("There.")]);
    trial.ask(Olga.privately("send the report")).await;
    let files = || trial.server.seen(Place::Private(Olga)).into_iter().filter_map(|seen| seen.file).collect::<Vec<_>>();
    trial.gw.until("the file is there", || !files().is_empty()).await;
    assert!(files() == [("report.pdf".to_owned(), content)]);
}

pub async fn a_long_answer_arrives_whole<S: Server>() {
    let trial = Trial::<S>::start().await;
    let sentence = |n| format!("Fairly **long** prose, number {n}, with 漢字 and a * star. ");
    let prose: String = (0..300).map(sentence).collect();
    let code: String = (0..700).map(|line| format!("let v{line}: Vec<u8> = a * b_{line};\n")).collect();
    let (table, emoji) = ("| fruit | price |\n|---|---|\n| quince | 4 |", "👩‍👩‍👧🙂".repeat(600));
    trial.gw.model.script([says(&format!("{prose}\n\n```rust\n{code}```\n\n{table}\n\n{emoji}\n\nThe end."))]);
    trial.tell(Ana.privately("tell all")).await;
    trial.until_seen(Place::Private(Ana), "The end.").await;

    let parts = trial.server.seen(Place::Private(Ana));
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let expected = format!("{}{code} fruit price ----------- quince 4 {emoji} The end.", prose.replace("**", ""));
    let shown = squeezed(&joined(&parts));
    let alike = shown.chars().zip(squeezed(&expected).chars()).take_while(|(a, b)| a == b).count();
    assert!(shown == squeezed(&expected), "it differs at: {}", String::from_iter(shown.chars().skip(alike).take(80)));
    let shown_as_code: String = parts.iter().flat_map(|part| part.code.iter().map(|code| squeezed(code))).collect();
    assert!(shown_as_code.starts_with(&squeezed(&code)), "code is cut out of its block");
    assert!(parts.iter().all(|part| !part.text.starts_with('\u{200d}') && !part.text.ends_with('\u{200d}')));
}

pub async fn what_looks_like_markup_stays_text_and_pings_nobody<S: Server>() {
    let trial = Trial::<S>::start().await;
    let literal = "Ann <a@b.example> & Vec<u8>, 2*3*4, snake_case_name, &amp; <img src=x> C:\\temp";
    let pings =
        "@everyone @here @channel @all @room <!channel> <!here> <!everyone> <at id=all></at> <at user_id=\"all\"></at>";
    trial.gw.model.script([says(&format!("{literal}\n\n{pings} ![a](https://a.example/a.png)\n\nThe end."))]);
    let writing = if S::LACKS.contains(&Feature::Groups) { Ana.privately("say it") } else { Ana.to_bot("say it") };
    trial.tell(writing.clone()).await;
    trial.until_seen(writing.place, "The end.").await;
    let answer = trial.server.seen(writing.place);
    // Where a platform has no escapes, an invisible character may part what it would take for markup.
    assert_has(joined(&answer).replace(['\u{200b}', '\u{2060}'], ""), &[literal, "@everyone", "<!channel>"]);
    assert!(answer.iter().all(|seen| !seen.pings_everyone));
}

pub async fn a_slow_answer_is_streamed<S: Server>() {
    if !has::<S>(Feature::Streaming) {
        return;
    }
    let (trial, rest) = (Trial::<S>::start().await, Gate::shut());
    trial.gw.model.script([says("To begin with, ").waits(&rest).says("that is **all**.")]);
    trial.server.post(Ana.privately("take your time")).await;
    trial.until_seen(Place::Private(Ana), "To begin with,").await;
    rest.open();
    assert!(trial.until_seen(Place::Private(Ana), "that is all.").await.revisions > 0);
    trial.gw.settle().await;
    trial.gw.until("no draft is left", || trial.texts(Place::Private(Ana)) == ["To begin with, that is all."]).await;

    trial.gw.model.script([says("Without end, ").waits(&Gate::shut())]);
    trial.server.post(Ana.privately("go on")).await;
    trial.until_seen(Place::Private(Ana), "Without end,").await;
    trial.tell(Ana.privately(&command::<S>("stop"))).await;
    let has_no_cursor = || trial.texts(Place::Private(Ana)).iter().any(|text| text == "Without end,");
    trial.gw.until("the stopped draft is finished", has_no_cursor).await;
}

pub async fn a_slow_turn_shows_typing<S: Server>() {
    if !has::<S>(Feature::Typing) {
        return;
    }
    let (trial, answer) = (Trial::<S>::start().await, Gate::shut());
    trial.gw.model.script([says("Done.").after(&answer)]);
    trial.server.post(Ana.privately("take your time")).await;
    trial.gw.until("it types", || trial.server.has_shown_typing(Place::Private(Ana))).await;
    answer.open();
    trial.until_seen(Place::Private(Ana), "Done.").await;
}

pub async fn an_approval_is_given_by_button_or_in_words<S: Server>() {
    let mut trial = Trial::<S>::prepare(json!({})).await;
    trial.gw.configure(json!({"permissions": {"ask": [{"tool": "write_file"}]}}));
    trial.run().await;
    let (place, file) = (Place::Private(Olga), trial.gw.home().join("workspace/a.txt"));
    trial.gw.model.script([calls("write_file", json!({"path": "a.txt", "content": "hi"})), says("Written.")]);
    trial.server.post(Olga.privately("write it")).await;
    if has::<S>(Feature::Buttons) {
        let question = || trial.server.seen(place).into_iter().find(|seen| !seen.buttons.is_empty());
        trial.gw.until("there are buttons", || question().is_some()).await;
        assert!(!file.exists());
        trial.server.press(Olga, place, &question().unwrap(), "Approve").await;
    } else {
        let question = trial.until_seen(place, "Approve: ").await;
        let words = question.text.split("Approve: ").nth(1).unwrap().lines().next().unwrap();
        assert!(words.starts_with(&command::<S>("approve ")) && !file.exists());
        trial.server.post(Writing { thread: question.thread.clone(), ..Olga.privately(words) }).await;
    }
    trial.until_seen(place, "Written.").await;
    assert_eq!(std::fs::read_to_string(file).unwrap(), "hi");
}

pub async fn init_and_doctor_know_the_platform<S: Server>() {
    let mut trial = Trial::<S>::prepare(json!({})).await;
    trial.gw.write(".env", format!("MODEL_API_KEY={}\n", crate::support::MODEL_KEY));
    let kind = Kind::named(S::NAME).unwrap();
    let without = trial.gw.cli(&["init", "--platform", S::NAME]).await;
    assert!(!without.ok);
    assert_has(without.text, &[kind.secret, kind.guide]);

    trial.gw.env.extend(trial.server.variables().into_iter().map(|(name, value)| (name.to_owned(), value)));
    let init = trial.gw.cli(&["init", "--platform", S::NAME]).await;
    assert!(init.ok, "{}", init.text);
    trial.gw.env.clear();
    let doctor = trial.gw.cli(&["doctor"]).await;
    assert!(doctor.ok, "{}", doctor.text);
    assert_has(&doctor.text, &[&format!("✓ {}: ", S::NAME)]);
    assert_lacks(init.text + &doctor.text, &Vec::from_iter(trial.server.secrets().iter().map(String::as_str)));
}

/// For a platform with buttons.
pub async fn a_label_is_no_command<S: Server>() {
    let (trial, place) = (Trial::<S>::start().await, Place::Private(Olga));
    let asks = calls("clarify", json!({"question": "Which?", "choices": ["/new", "tea"]}));
    trial.gw.model.script([asks, says("So be it.")]);
    trial.server.post(Olga.privately("ask me")).await;
    let question = || trial.server.seen(place).into_iter().find(|seen| !seen.buttons.is_empty());
    trial.gw.until("there are buttons", || question().is_some()).await;
    trial.settled_after(trial.server.press(Olga, place, &question().unwrap(), "/new")).await;
    assert_has(trial.gw.model.last().question(), &["\"/new\""]);
}
