use crate::support::platforms::Who::*;
use crate::support::platforms::discord::*;
use crate::support::platforms::gateway::Order;
use crate::support::platforms::*;
use crate::support::{Value, assert_has, assert_lacks, calls, json, says, until};

conforms!(Discord);

const HERS: Place = Place::Private(Ana);

async fn noting() -> Trial<Discord> {
    let trial = Trial::<Discord>::start().await;
    trial.gw.model.rule(|_| Some(says("Noted.")));
    trial
}

#[tokio::test]
async fn a_session_is_resumed_after_a_kill_and_when_discord_asks() {
    let mut trial = noting().await;
    let thread = trial.server.start_thread().await;
    let posted = trial.tell(Ana.privately("my pin is swordfish")).await;
    trial.gw.kill();
    // History would show none of these, and a new process knows neither the channels nor the role.
    trial.server.recall(&posted).await;
    trial.server.post(Olga.privately("my first words")).await;
    trial.server.write(Ana, &thread, json!({"content": format!("<@&{BOT_ROLE}> hi"), "mention_roles": [BOT_ROLE]}));
    trial.run().await;
    trial.until_seen(Place::Private(Olga), "Noted.").await;
    assert_eq!(trial.until_seen(Place::Group, "Noted.").await.thread, Some(thread));

    let links = trial.links();
    trial.server.hub.order(Order::Send(json!({"op": 7, "d": null})));
    trial.until_linked_more_than(links).await;
    trial.ask(Ana.privately("what did I say?")).await;
    assert_lacks(trial.gw.model.last().everything(), &["swordfish"]);
    assert_eq!(trial.server.hub.sessions(), 1);
}

#[tokio::test]
async fn history_fills_the_gap_between_sessions_though_catching_up_is_cut_short() {
    let mut trial = Trial::<Discord>::prepare(json!({})).await;
    trial.server.post(Ana.to_bot("from before its time")).await;
    trial.gw.model.rule(|_| Some(says("Noted.")));
    trial.run().await;
    trial.ask(Ana.privately("one")).await;
    trial.gw.kill();
    trial.server.hub.expire();
    for number in 0..130 {
        trial.server.post(Olga.in_group(&format!("remark {number}."))).await;
    }
    trial.server.post(Ana.to_bot("sum it up")).await;
    trial.server.post(Writing { thread: Some(trial.server.start_thread().await), ..Ana.to_bot("aside") }).await;
    trial.server.post(Ana.privately("two")).await;

    trial.server.world.lock().pages_left = Some(3);
    trial.run().await;
    trial.gw.until("history has failed", || trial.gw.log().contains("503 Service")).await;
    trial.gw.settle().await;
    trial.gw.kill();
    trial.server.world.lock().pages_left = None;
    trial.run().await;
    trial.gw.until("all is answered", || trial.texts(Place::Group).len() == 2 && trial.texts(HERS).len() == 2).await;
    trial.gw.settle().await;
    assert_eq!((trial.gw.model.count(), trial.server.hub.sessions()), (4, 2));
    assert_eq!(trial.gw.count("SELECT COUNT(*) FROM inbox WHERE fate = 'observed'"), 130);
    let asked = Vec::from_iter(trial.gw.model.calls().iter().map(|call| call.everything())).concat();
    assert!(asked.find("remark 99.").unwrap() < asked.find("remark 129.").unwrap());
    assert_lacks(asked, &["before its time"]);
}

#[tokio::test]
async fn without_the_right_to_read_history_it_still_answers() {
    let trial = noting().await;
    trial.ask(Ana.privately("one")).await;
    trial.server.world.lock().lacks_history = true;
    let links = trial.links();
    trial.server.hub.order(Order::Close(4009));
    trial.until_linked_more_than(links).await;
    assert_eq!(trial.ask(Ana.to_bot("still there?")).await[0].text, "Noted.");
    assert_eq!(trial.server.hub.sessions(), 2);
}

#[tokio::test]
async fn slash_commands_are_registered_run_and_acknowledged() {
    let trial = noting().await;
    trial.gw.until("there are commands", || !trial.server.world.lock().commands.is_null()).await;
    trial.server.use_command(Ana, Place::Group, "queue", "name a fruit");
    trial.until_seen(Place::Group, "Noted.").await;
    assert_has(trial.gw.model.last().question(), &["name a fruit"]);
    trial.server.use_command(Ana, HERS, "whoami", "");
    trial.until_seen(HERS, &trial.server.id_of(HERS)).await;

    trial.gw.until("both are acknowledged", || trial.server.world.lock().receipts.len() == 2).await;
    let is_private = |receipt: &Value| receipt["data"]["flags"].as_u64().unwrap() & 64 != 0;
    assert!(trial.server.world.lock().receipts.iter().all(is_private));
}

#[tokio::test]
async fn a_button_says_its_label_which_is_no_command() {
    let trial = Trial::<Discord>::start().await;
    trial.gw.model.script([calls("clarify", json!({"question": "Which?", "choices": ["tea", "/new"]})), says("Fine.")]);
    trial.server.post(Ana.privately("ask me")).await;
    let question = trial.until_seen(HERS, "Which?").await;
    trial.server.press(Ana, HERS, &question, "/new").await;
    trial.until_seen(HERS, "Fine.").await;
    assert_has(trial.gw.model.last().everything(), &["ask me", "/new"]);
    trial.gw.until("the press is acknowledged", || trial.server.world.lock().receipts == [json!({"type": 6})]).await;
}

#[tokio::test]
async fn a_missing_content_intent_is_named_and_mentions_still_work() {
    let mut trial = Trial::<Discord>::prepare(json!({})).await;
    trial.server.world.lock().lacks_content_intent = true;
    let invite = format!("https://discord.com/oauth2/authorize?client_id={APPLICATION}&scope=bot");
    let (init, doctor) = (trial.gw.cli(&["init", "--platform", "discord"]).await, trial.gw.cli(&["doctor"]).await);
    assert!(init.ok && !doctor.ok);
    [init.text, doctor.text].iter().for_each(|text| assert_has(text, &["turn on Message Content Intent", &invite]));

    trial.run().await;
    trial.tell(Olga.in_group("unseen")).await;
    assert_has(trial.gw.why().await[0]["reason"].to_string(), &["Message Content intent"]);
    trial.ask(Ana.to_bot("hello")).await;

    // Resuming would keep the old session's intents.
    trial.gw.kill();
    trial.server.world.lock().lacks_content_intent = false;
    trial.run().await;
    trial.tell(Olga.in_group("the ferry leaves at nine")).await;
    assert!(trial.gw.fates().await.contains(&"observed at mention".into()));
}

#[tokio::test]
async fn odd_events_cost_only_themselves_and_tags_are_spelt_out() {
    let trial = noting().await;
    trial.server.hub.order(Order::Send(json!(["no frame"])));
    trial.server.hub.dispatch("MESSAGE_CREATE", json!({"id": 7, "author": "nobody"}));
    trial.server.write(Olga, CHANNEL, json!({"type": 6}));
    let olga = user(Olga);
    let content = format!("ask <@!{}> in <#{CHANNEL}> <:wave:12> if 1 <2", olga["id"].as_str().unwrap());
    let mut message = trial.server.write(Ana, &channel_of(HERS), json!({"content": content, "mentions": [olga]}));
    trial.until_seen(HERS, "Noted.").await;
    assert_has(trial.gw.model.last().question(), &["ask @Olga in #general :wave: if 1 <2"]);

    message["embeds"] = json!([{"title": "a preview"}]);
    trial.server.announce("MESSAGE_UPDATE", message);
    let private = trial.server.add_thread(12);
    trial.tell(Writing { thread: Some(private), ..Ana.to_bot("between us") }).await;
    assert_eq!(trial.gw.fates().await[..2], ["ignored at decode", "ignored at decode"]);
    assert_eq!(trial.gw.fates().await[3..], ["refused at access"]);
}

#[tokio::test]
async fn addresses_and_fences_survive_and_nothing_is_previewed() {
    let trial = Trial::<Discord>::start().await;
    let literal = "https://a.example/x_y_z C:\\漢 ||no spoiler||";
    trial.gw.model.script([says(&format!("{literal}\n\n````\n```rust\n**x**\n```\n````"))]);
    let answer = trial.ask(Ana.privately("show me")).await.remove(0);
    assert_has(&answer.text, &[literal]);
    assert_eq!(answer.code.concat().replace('\u{200b}', "").trim(), "```rust\n**x**\n```");
    assert!(!trial.server.shows_previews());
}

#[tokio::test]
async fn someone_who_has_never_written_can_be_written_to() {
    let trial = Trial::<Discord>::start().await;
    for place in [Place::Private(Olga), HERS, Place::Group] {
        let to = format!("discord:{}", trial.server.id_of(place));
        assert!(trial.gw.cli(&["send", "--to", &to, "ahoy"]).await.ok);
        trial.until_seen(place, "ahoy").await;
    }
}

#[tokio::test]
async fn a_thread_is_written_to_only_under_its_own_channel() {
    let trial = Trial::<Discord>::start().await;
    let (thread, id) = (trial.server.start_thread().await, |place| trial.server.id_of(place));
    for (chat, text) in [(Place::Private(Olga), "for her alone"), (Place::Group, "for all")] {
        assert!(trial.gw.cli(&["send", "--to", &format!("discord:{}:{thread}", id(chat)), text]).await.ok);
    }
    assert_eq!(trial.until_seen(Place::Group, "for all").await.thread, Some(thread));
    trial.gw.settle().await;
    assert_eq!(trial.texts(Place::Group), ["for all"]);
    assert_has(trial.gw.log(), &["no such thread"]);
}

#[tokio::test]
#[ignore = "needs discord.py; run .ci/platforms.d/discord"]
async fn discord_py_accepts_the_stand_in() {
    let server = Discord::start().await;
    let _bot = super::bots::start("DISCORD_PYTHON", "discord_bot.py", &[&server.url, TOKEN]);
    let said = async |place, text: &str| {
        until(text, || server.seen(place).last().is_some_and(|seen| seen.text == text)).await;
        server.seen(place).pop().unwrap()
    };
    until("it has connected", || server.hub.sessions() == 1).await;
    server.post(Ana.to_bot("hello")).await;
    let answer = said(Place::Group, "Ana said @Talaria hello, number 0").await;
    server.press(Olga, Place::Group, &answer, "Again").await;
    said(Place::Group, "Olga pressed again").await;

    let thread = Some(server.start_thread().await);
    server.post(Writing { thread: thread.clone(), ..Ana.in_group("aside") }).await;
    assert_eq!(said(Place::Group, "Ana said aside, number 0").await.thread, thread);

    server.hub.order(Order::Send(json!({"op": 7, "d": null})));
    server.post(Writing { file: Some(("a.txt".into(), b"quince".into())), ..Ana.privately("") }).await;
    assert_eq!(said(HERS, "a copy").await.file, Some(("copy.txt".into(), b"quince".into())));
    assert_eq!(server.hub.sessions(), 1);
}

#[tokio::test]
async fn a_deletion_follows_its_message_to_the_profile_that_its_sender_is_bound_to() {
    let mut trial = Trial::<Discord>::prepare(json!({})).await;
    let [ana, group] = [Place::Private(Ana), Place::Group].map(|place| trial.server.id_of(place));
    let mut poet = trial.gw.add_profile("poet").await;
    poet.configure(json!({"platforms": {"discord": {"via": "default", "group_allow_from": [group]}}}));
    trial.gw.configure(json!({"platforms": {"discord": {"bindings": [{"profile": "poet", "sender": ana}]}}}));
    trial.run().await;
    let posted = trial.server.post(Ana.to_bot("my pin is swordfish")).await;
    trial.until_seen(Place::Group, "re:").await;
    let kept = || poet.count("SELECT COUNT(*) FROM history WHERE person IS NOT NULL AND text LIKE '%swordfish%'");
    assert_eq!(kept(), 1);
    trial.server.recall(&posted).await;
    poet.until("it is erased", || kept() == 0).await;
}
