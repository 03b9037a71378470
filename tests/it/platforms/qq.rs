use crate::support::platforms::Who::*;
use crate::support::platforms::gateway::Order;
use crate::support::platforms::qq::*;
use crate::support::platforms::*;
use crate::support::{Gate, assert_has, calls, json, says, until};

conforms!(Qq);

const HERS: Place = Place::Private(Ana);

/// Has the model answer `Late.` only once the question can no longer be replied to.
async fn answer_late(trial: &Trial<Qq>) {
    let gate = Gate::shut();
    trial.gw.model.script([says("Late.").after(&gate)]);
    trial.server.post(Ana.to_bot("take your time")).await;
    trial.gw.until("the turn has begun", || trial.gw.model.count() == 1).await;
    trial.server.world.lock().windows.clear();
    gate.open();
    trial.gw.settle().await;
}

#[tokio::test]
async fn an_answer_after_the_window_goes_unasked() {
    let trial = Trial::<Qq>::start().await;
    answer_late(&trial).await;
    assert_eq!((trial.texts(Place::Group), trial.server.world.lock().unasked), (vec!["Late.".to_owned()], 1));
}

#[tokio::test]
async fn where_that_is_refused_it_goes_with_the_next_reply_even_after_a_kill() {
    let mut trial = Trial::<Qq>::start().await;
    trial.server.world.lock().refuses_unasked = true;
    answer_late(&trial).await;
    assert_eq!(trial.gw.fates().await, ["failed at delivery"]);
    assert_has(trial.gw.why().await[0].to_string(), &["unasked message is refused", "next reply"]);

    trial.gw.kill();
    trial.run().await;
    trial.gw.model.script([says("Prompt.")]);
    trial.tell(Ana.to_bot("well?")).await;
    assert_eq!(trial.texts(Place::Group), ["Late.", "Prompt."]);
    assert_eq!(trial.gw.count("SELECT COUNT(*) FROM inbox WHERE fate = 'answered'"), 2);
}

#[tokio::test]
async fn a_refusal_with_an_unknown_code_loses_no_late_answer() {
    let trial = Trial::<Qq>::start().await;
    trial.server.world.lock().refuses_unasked = true;
    trial.server.world.lock().other_refusal = Some(40_034_999);
    answer_late(&trial).await;
    assert_has(trial.gw.why().await[0].to_string(), &["40034999", "next reply"]);
    trial.gw.model.script([says("Prompt.")]);
    trial.tell(Ana.to_bot("well?")).await;
    assert_eq!(trial.texts(Place::Group), ["Late.", "Prompt."]);
}

#[tokio::test]
async fn a_question_with_a_refused_link_costs_no_other_its_buttons() {
    let trial = Trial::<Qq>::start().await;
    trial.server.world.lock().refuses_links = true;
    let asks = |question, choice| calls("clarify", json!({"question": question, "choices": [choice, "no"]}));
    trial.gw.model.script([asks("Is it https://a.example/b then?", "yes"), asks("Tea?", "please")]);
    trial.server.post(Ana.to_bot("ask me")).await;
    trial.until_seen(Place::Group, "• yes").await;
    trial.server.post(Ana.to_bot("yes")).await;
    assert_eq!(trial.until_seen(Place::Group, "Tea?").await.buttons, ["please", "no"]);
}

#[tokio::test]
async fn parts_beyond_the_ration_go_unasked() {
    let trial = Trial::<Qq>::start().await;
    trial.gw.model.script([says(&vec!["字".repeat(3000); 7].join("\n\n"))]);
    trial.tell(Ana.to_bot("tell all")).await;
    assert_eq!((trial.texts(Place::Group).len(), trial.server.world.lock().unasked), (7, 2));
}

#[tokio::test]
async fn an_expired_token_and_a_lost_session_are_replaced() {
    let trial = Trial::<Qq>::start().await;
    trial.server.world.lock().token_generation += 1;
    trial.ask(Ana.privately("one")).await;
    for (code, sessions) in [(4009, 1), (4004, 1), (4006, 2)] {
        let links = trial.links();
        trial.server.world.lock().token_generation += 1;
        trial.server.hub.order(Order::Close(code));
        trial.until_linked_more_than(links).await;
        trial.ask(Ana.privately("again")).await;
        assert_eq!(trial.server.hub.sessions(), sessions);
    }
    trial.server.hub.order(Order::Close(4915));
    let banned = "SELECT COUNT(*) FROM health WHERE NOT healthy AND detail LIKE '%banned%'";
    trial.gw.until("the ban is reported", || trial.gw.count(banned) == 1).await;
}

#[tokio::test]
async fn refused_markdown_and_links_do_not_cost_the_answer() {
    let trial = Trial::<Qq>::start().await;
    trial.gw.model.script([says("**See** [this](https://a.example/b). <qqbot-at-everyone />"), says("**Bold**")]);
    trial.server.world.lock().refuses_links = true;
    let answer = trial.ask(Ana.to_bot("where?")).await.remove(0);
    assert!(answer.text.starts_with("See this ([URL]).") && !answer.pings_everyone, "{answer:?}");
    trial.server.world.lock().lacks_markdown = true;
    assert_eq!(trial.ask(Ana.to_bot("and?")).await[0].text, "Bold");
}

#[tokio::test]
async fn a_press_is_answered_as_a_reply_and_refused_buttons_are_spelt_out() {
    let trial = Trial::<Qq>::start().await;
    trial.server.world.lock().refuses_unasked = true;
    let asks = |question| calls("clarify", json!({"question": question, "choices": ["tea", "coffee"]}));
    trial.gw.model.script([asks("Which?"), asks("And later?")]);
    trial.server.post(Ana.to_bot("ask me")).await;
    let question = trial.until_seen(Place::Group, "Which?").await;
    trial.server.world.lock().lacks_buttons = true;
    trial.server.press(Ana, Place::Group, &question, "tea").await;
    assert_has(trial.until_seen(Place::Group, "And later?").await.text, &["• tea"]);
    trial.gw.until("the press is acknowledged", || trial.server.world.lock().answered_presses == 1).await;
}

#[tokio::test]
async fn a_stream_holds_back_what_may_turn_out_to_be_markup() {
    let trial = Trial::<Qq>::start().await;
    let unfinished = [
        ("Take **th", "is** one."),
        ("Run:\n\n```sh\nls\n\ncd", " ..\n```"),
        ("So:\n\n|a|b|\n|-|-|\n|1|2|\n", "|333|4|"),
    ];
    for (count, (start, end)) in unfinished.into_iter().enumerate() {
        let rest = Gate::shut();
        trial.gw.model.script([says(start).waits(&rest).says(end)]);
        trial.server.post(Ana.privately("go on")).await;
        trial.gw.until("it streams", || trial.texts(HERS).len() > count).await;
        rest.open();
        trial.gw.settle().await;
        assert_eq!(
            Vec::from_iter(trial.server.seen(HERS).iter().map(|seen| seen.revisions > 0)),
            vec![true; count + 1]
        );
    }

    trial.gw.model.script([says("Without end").waits(&Gate::shut())]);
    trial.server.post(Ana.privately("go on")).await;
    trial.until_seen(HERS, "Without end").await;
    trial.tell(Ana.privately("/stop")).await;
    assert!(trial.server.world.lock().open_streams.is_empty());
}

#[tokio::test]
async fn voice_faces_and_mentions_are_read_and_an_odd_event_costs_only_itself() {
    let trial = Trial::<Qq>::start().await;
    trial.server.hub.dispatch("C2C_MESSAGE_CREATE", json!({"id": 7}));
    let mentions = json!([{"id": "B0", "is_you": true, "bot": true}, {"id": "A1", "username": "Olga"}]);
    let voice = json!([{"content_type": "voice", "url": "//a.example/a.silk", "asr_refer_text": "几点开船"}]);
    let writing = Ana.in_group("<@B0> ask <@A1> <faceType=1,faceId=\"14\",ext=\"eyJ0ZXh0Ijoic21pbGUifQ==\">");
    trial.server.write(writing, json!({"mentions": mentions, "attachments": voice}));
    trial.gw.until("there is an answer", || !trial.texts(Place::Group).is_empty()).await;
    assert_has(trial.gw.model.last().question(), &["ask @Olga [smile]", "几点开船"]);
    assert_eq!(trial.gw.fates().await[0], "ignored at decode");
}

#[tokio::test]
#[ignore = "needs qq-botpy; run .ci/platforms.d/qq"]
async fn qq_botpy_accepts_the_stand_in() {
    let server = Qq::start().await;
    server.world.lock().refuses_unasked = true;
    let _bot = super::bots::start("QQ_PYTHON", "qq_bot.py", &[&server.url, APP_ID, SECRET]);
    until("it has connected", || server.hub.sessions() == 1).await;
    for writing in [Ana.privately("hello"), Ana.to_bot("hello")] {
        let place = server.post(writing).await.writing.place;
        until("there is an answer", || !server.seen(place).is_empty()).await;
        assert_eq!(server.seen(place)[0].text, format!("{} said hello", server.id_of(HERS)));
        server.hub.order(Order::Close(4009));
    }
    assert_eq!(server.hub.sessions(), 1);
}
