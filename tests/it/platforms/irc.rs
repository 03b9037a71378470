mod lines;

use std::time::Duration;

use crate::support::platforms::Who::*;
use crate::support::platforms::irc::{Inspircd, Ngircd, PASSWORD};
use crate::support::platforms::*;
use crate::support::{Gate, assert_has, assert_lacks, json, says};

conforms!(
    #[ignore = "needs InspIRCd and Anope"]
    Inspircd
);

const HERS: Place = Place::Private(Ana);

#[tokio::test]
#[ignore = "needs InspIRCd and Anope"]
async fn whoever_takes_a_nick_gets_none_of_its_accounts_answers_history_or_rights() {
    let mut trial = Trial::<Inspircd>::prepare(json!({"dm_policy": "open"})).await;
    trial.gw.add_secret("IRC_ALLOW_ALL_USERS", "true");
    trial.run().await;
    let (slow, server) = (Gate::shut(), &trial.server);
    trial.gw.model.script([says("Your pin is 4711.").after(&slow), says("Who are you?"), says("Welcome back.")]);
    server.post(Olga.privately("the parrot is blue; what is my pin?")).await;
    trial.gw.until("the turn has begun", || trial.gw.model.count() == 1).await;
    server.people[&Olga].exchange("QUIT", "ERROR").await;
    let other = server.connect("Olga", "olga").await;
    slow.open();
    trial.gw.settle().await;
    assert_has(trial.gw.why().await[0]["reason"].to_string(), &["their nick is now someone else's"]);

    trial.settled_after(async { other.send("PRIVMSG talaria :what did I say?") }).await;
    assert_lacks(trial.gw.model.last().everything(), &["parrot", "4711"]);
    trial.settled_after(async { other.send("PRIVMSG talaria :!model other") }).await;
    trial.gw.until("both are answered", || other.seen(false).len() >= 2).await;
    assert_lacks(other.heard().join("\n"), &["4711"]);
    let fates = trial.gw.why().await;
    assert_eq!(json!([fates[2]["sender"], fates[2]["fate"]]), json!(["olga!olga@127.0.0.1", "refused"]));

    let olga = server.connect("Olga2", "olga").await;
    server.identify(&olga, "Olga").await;
    olga.send("PRIVMSG talaria :I am back");
    trial.gw.until("the answer has waited for her", || olga.seen(false).len() == 2).await;
    assert_has(olga.heard().join("\n"), &["Your pin is 4711.", "Welcome back."]);
}

#[tokio::test]
#[ignore = "needs InspIRCd and Anope"]
async fn an_answer_follows_a_change_of_nick() {
    let (trial, slow) = (Trial::<Inspircd>::start().await, Gate::shut());
    trial.gw.model.script([says("Here.").after(&slow)]);
    trial.server.post(Ana.privately("where?")).await;
    trial.gw.until("the turn has begun", || trial.gw.model.count() == 1).await;
    trial.server.people[&Ana].exchange("NICK Ana_away", " NICK ").await;
    let other = trial.server.connect("Ana", "ana").await;
    slow.open();
    trial.until_seen(HERS, "Here.").await;
    assert!(other.seen(false).is_empty());
}

#[tokio::test]
#[ignore = "needs InspIRCd and Anope"]
async fn a_taken_nick_is_regained_and_a_channels_refusals_are_told() {
    let mut trial = Trial::<Inspircd>::prepare(json!({})).await;
    let holder = trial.server.connect("talaria", "other").await;
    holder.exchange("JOIN #shut\r\nMODE #shut +i", "+i").await;
    let olga = &trial.server.people[&Olga];
    olga.exchange("JOIN #quiet\r\nMODE #quiet +m", "+m").await;
    trial.gw.add_secret("IRC_CHANNEL", "\"#tea,#shut,#quiet\"");
    trial.gw.configure(json!({"platforms": {"irc": {"group_allow_from": ["#quiet"]}}}));
    trial.run().await;
    trial.gw.until("it warns", || trial.gw.log().contains("cannot join #shut")).await;
    assert_has(trial.gw.log(), &["connected as talaria_"]);

    holder.exchange("QUIT", "ERROR").await;
    let olga = &trial.server.people[&Olga];
    trial.gw.until("it has its nick", || olga.heard().iter().any(|line| line.ends_with("NICK :talaria"))).await;
    trial.settled_after(async { olga.send("PRIVMSG #quiet :talaria: hello") }).await;
    assert_eq!(trial.gw.fates().await, ["failed at delivery"]);
}

#[tokio::test]
#[ignore = "needs InspIRCd and Anope"]
async fn sasl_works_within_tls() {
    let mut trial = Trial::<Inspircd>::prepare(json!({})).await;
    trial.gw.add_secret("IRC_USE_TLS", "true");
    trial.gw.add_secret("IRC_PORT", &trial.server.tls_port.to_string());
    // The system's own store, this time.
    trial.gw.env.insert("SSL_CERT_FILE".into(), trial.server.yard.path("ca.pem"));
    trial.run().await;
    trial.ask(Ana.privately("hello")).await;
    trial.server.people[&Ana].exchange("WHOIS talaria", " 330 Ana talaria talaria ").await;
}

#[tokio::test]
#[ignore = "needs ngIRCd"]
async fn tls_hides_the_password_and_takes_only_a_trusted_certificate_for_that_name() {
    let mut trial = Trial::<Ngircd>::prepare(json!({})).await;
    let wire = Wire::to(&format!("127.0.0.1:{}", trial.server.tls_port)).await;
    trial.gw.add_secret("IRC_USE_TLS", "true");
    trial.gw.add_secret("IRC_PORT", &wire.address.port().to_string());
    assert_has(trial.gw.cli(&["doctor"]).await.text, &["✗ irc", "UnknownIssuer", "ca_file"]);

    trial.gw.configure(json!({"platforms": {"irc": {"ca_file": trial.server.yard.path("ca.pem")}}}));
    trial.gw.add_secret("IRC_SERVER", "localhost");
    assert_has(trial.gw.cli(&["doctor"]).await.text, &["✗ irc", "not valid for name"]);

    trial.gw.add_secret("IRC_SERVER", "127.0.0.1");
    trial.run().await;
    trial.ask(Ana.privately("hello")).await;
    assert_eq!(wire.passed(true, PASSWORD), None);
}

#[tokio::test]
#[ignore = "needs ngIRCd"]
async fn a_wrong_server_password_and_a_lack_of_sasl_are_named() {
    let trial = Trial::<Ngircd>::prepare(json!({})).await;
    trial.gw.add_secret("IRC_NICKSERV_PASSWORD", "the-accounts-password");
    assert_has(trial.gw.cli(&["doctor"]).await.text, &["✗ irc", "does not offer SASL"]);
    trial.gw.add_secret("IRC_SERVER_PASSWORD", "not-the-right-one");
    assert_has(trial.gw.cli(&["doctor"]).await.text, &["✗ irc", "correct IRC_SERVER_PASSWORD"]);
}

#[tokio::test]
#[ignore = "needs ngIRCd"]
async fn without_accounts_people_are_answered_and_nobody_is_an_owner() {
    let trial =
        Trial::<Ngircd>::start_with(json!({"allow_from": ["ana!~ana@127.0.0.1", "olga!~olga@127.0.0.1"]})).await;
    assert_has(trial.gw.log(), &["everyone is anonymous"]);
    let ana = &trial.server.people[&Ana];
    trial.settled_after(async { ana.send(&b"PRIVMSG talaria :\x034,12caf\xe9\x03 \x02now"[..]) }).await;
    assert_has(trial.gw.model.last().question(), &["café now"]);
    ana.send("NOTICE talaria :never answer this");
    trial.settled_after(async { ana.send("PRIVMSG talaria :\x01VERSION\x01") }).await;
    trial.ask(Olga.privately("!model other")).await;
    assert_eq!(trial.gw.fates().await, ["answered at agent", "ignored at decode", "refused at command"]);
    assert_has(trial.gw.why().await[2]["fix"].to_string(), &["never an owner"]);
}

#[tokio::test]
#[ignore = "needs ngIRCd"]
async fn an_anonymous_answer_waits_while_its_nick_is_free_or_anothers() {
    let (trial, [first, second]) = (Trial::<Ngircd>::start().await, [Gate::shut(), Gate::shut()]);
    trial.gw.model.script([says("One.").after(&first), says("Two.").after(&second)]);
    let (ana, stranger) = (&trial.server.people[&Ana], &trial.server.people[&Stranger]);
    for (turn, slow) in [(1, first), (2, second)] {
        trial.server.post(Ana.privately("well?")).await;
        trial.gw.until("the turn has begun", || trial.gw.model.count() == turn).await;
        ana.exchange("NICK Away", "NICK :Away").await;
        if turn == 2 {
            stranger.exchange("NICK Ana", "NICK :Ana").await;
        }
        slow.open();
        trial.gw.settle().await;
        if turn == 1 {
            ana.exchange("NICK Ana", "NICK :Ana").await;
        }
    }
    assert_eq!(trial.gw.fates().await, ["failed at delivery"; 2]);
    assert_eq!((ana.seen(false).len(), stranger.seen(false).len(), trial.links()), (0, 0, 1));
}

#[tokio::test]
#[ignore = "needs ngIRCd"]
async fn an_answer_is_only_ever_text_and_is_cut_by_bytes() {
    let trial = Trial::<Ngircd>::start().await;
    let wide = "漢🙂".repeat(130);
    let answer = format!("one\rQUIT :a&#13;QUIT :b\n\n\x01DCC SEND x\x01\0\n\n!kick Olga\n\n{wide}\n\nThe end.");
    trial.gw.model.script([says(&answer)]);
    trial.tell(Ana.to_bot("say it")).await;
    trial.until_seen(Place::Group, "The end.").await;
    let lines = trial.texts(Place::Group);
    assert_has(lines.concat(), &["Ana: one", "QUIT :a", "QUIT :b", "DCC SEND x", "\u{200b}!kick Olga", &wide]);
    assert_eq!(trial.links(), 1);
}

#[tokio::test]
#[ignore = "needs ngIRCd"]
async fn lines_are_paced_one_by_one() {
    let trial = Trial::<Ngircd>::start_with(json!({"sends_per_second": 1})).await;
    trial.gw.model.script([says(&Vec::from_iter((1..=7).map(|n| format!("line-{n}"))).join("\n\n"))]);
    trial.tell(Ana.to_bot("count")).await;
    let [first, last] = ["line-1", "line-7"].map(|line| trial.server.wire.passed(true, line).unwrap());
    // A busy machine can only make it longer.
    assert!(last - first > Duration::from_secs(4));
}
