//! Several profiles, each with a bot of its own, in one group.

use crate::support::platforms::Who::*;
use crate::support::platforms::yuanbao::Yuanbao;
use crate::support::platforms::*;
use crate::support::{Gateway, Value, assert_has, assert_lacks, json, says};

const NAMES: [&str; 3] = ["poet", "cook", "judge"];

struct Persona {
    name: &'static str,
    gw: Gateway,
    bot: Yuanbao,
}

/// With the daemon's own profile, which has no platform.
async fn start(settings: impl Fn(&str) -> Value) -> (Gateway, Vec<Persona>) {
    let (mut daemon, server, mut personas) = (Gateway::prepare().await, Yuanbao::start().await, Vec::new());
    for name in NAMES {
        let (mut gw, bot) = (daemon.add_profile(name).await, server.add_bot(name));
        gw.write(".env", format!("MODEL_API_KEY=sk-key-of-the-{name}\n"));
        gw.write("SOUL.md", format!("You are the {name}."));
        gw.configure(json!({"owners": ["yuanbao:u_mira"], "platforms": {"telegram": null}}));
        gw.join(&bot, settings(name));
        personas.push(Persona { name, gw, bot });
    }
    daemon.run().await;
    daemon.until("all have connected", || daemon.log().matches("yuanbao: connected as").count() == 3).await;
    (daemon, personas)
}

/// Waits until each profile has settled this many messages from people, and from the other bots.
async fn until_heard(personas: &[Persona], from_people: i64, from_bots: [i64; 3]) {
    for (Persona { gw, .. }, from_bots) in personas.iter().zip(from_bots) {
        gw.until("it has heard all", || gw.count("SELECT COUNT(*) FROM inbox") == from_people + from_bots).await;
        gw.settle().await;
    }
}

#[tokio::test]
async fn each_answers_only_its_own_mention_and_all_observe_the_rest() {
    let (_daemon, personas) =
        start(|name| json!({"allow_bots": if name == "judge" { vec!["b_poet"] } else { vec![] }})).await;
    personas[0].bot.post(Olga.in_group("the ferry leaves at nine")).await;
    for (Persona { name, gw, bot }, (asked, answered)) in
        personas.iter().zip([(2, [0, 1, 1]), (3, [1, 1, 2]), (4, [2, 2, 2])])
    {
        gw.model.script([says(&format!("So says the {name}."))]);
        bot.post(Ana.to_bot(&format!("question-for-{name}"))).await;
        until_heard(&personas, asked, answered).await;
    }

    for (place, Persona { name, gw, bot }) in personas.iter().enumerate() {
        assert_eq!(
            Vec::from_iter(bot.seen(Place::Group).into_iter().map(|seen| seen.text)),
            [format!("So says the {name}.")]
        );
        let (call, others) = (gw.model.last(), NAMES.into_iter().filter(|other| other != name));
        assert_eq!((gw.model.count(), &call.key), (1, &format!("sk-key-of-the-{name}")));
        assert_has(&call.system, &[&format!("You are the {name}.")]);
        others.for_each(|other| assert_lacks(call.everything(), &[&format!("You are the {other}.")]));
        assert_has(call.everything(), &["the ferry leaves at nine", &format!("question-for-{name}")]);
        NAMES[..place]
            .iter()
            .for_each(|other| assert_has(call.everything(), &[&format!("@{other} question-for-{other}")]));

        let fates = gw.why().await.into_iter().filter(|row| row["sender"].as_str().unwrap().starts_with("u_"));
        let mut expected = ["observed"; 4];
        expected[place + 1] = "answered";
        assert_eq!(Vec::from_iter(fates.map(|row| row["fate"].clone())), expected);
    }
    // A bot's words are heard only where that bot is listed.
    assert_has(personas[2].gw.model.last().everything(), &["So says the poet."]);
    assert_lacks(personas[2].gw.model.last().everything(), &["So says the cook."]);
}

#[tokio::test]
async fn a_mention_outranks_a_quote_and_an_unlisted_bots_mention_starts_no_turn() {
    let (_daemon, personas) = start(|_| json!({})).await;
    let [poet, cook, judge] = &personas[..] else { unreachable!() };
    cook.gw.model.script([says("@judge what do you think?")]);
    let mut message = cook.bot.message(&Ana.to_bot("is that so?"));
    message["cloud_custom_data"] = json!({"quote": {"desc": "Roses.", "sender_id": "b_poet"}}).to_string().into();
    cook.bot.deliver(&message);
    until_heard(&personas, 1, [1, 0, 1]).await;
    assert_eq!([poet, cook, judge].map(|persona| persona.gw.model.count()), [0, 1, 0]);
    assert_has(cook.bot.heard("send_group_message")[0].data.to_string(), &["TIMCustomElem", "b_judge"]);
    assert_has(judge.gw.why().await[1].to_string(), &["ignored", "add b_cook to platforms.yuanbao.allow_bots"]);
}

#[tokio::test]
async fn a_wrong_group_policy_is_named_with_the_line_to_change() {
    let (daemon, mut personas) =
        start(|name| json!({"group_policy": if name == "cook" { "disabled" } else { "allowlist" }})).await;
    personas[1].bot.post(Ana.to_bot("what is for dinner?")).await;
    until_heard(&personas, 1, [0; 3]).await;
    let rows = daemon.json_lines(&["why", "--all", "--json"]).await;
    let mut fates = Vec::from_iter(
        rows.iter().map(|row| format!("{} {} {}", row["profile"], row["fate"], row["stage"]).replace('"', "")),
    );
    fates.sort();
    assert_eq!(fates, ["cook refused access", "judge observed mention", "poet observed mention"]);
    let Persona { gw, bot, .. } = &mut personas[1];
    let line = "set platforms.yuanbao.group_policy to allowlist in config.yaml";
    assert_has(gw.cli(&["why"]).await.text, &["access", "group_policy is disabled", line]);

    gw.reconfigure(json!({"platforms": {"yuanbao": {"group_policy": "allowlist"}}})).await;
    bot.post(Ana.to_bot("and now?")).await;
    gw.until("the cook answers", || bot.seen(Place::Group).len() == 1).await;
}
