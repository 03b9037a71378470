mod parsing;

use crate::support::platforms::Who::*;
use crate::support::platforms::email::{BOT, Mail, PASSWORD, VOUCHED, attached};
use crate::support::platforms::*;
use crate::support::{Value, assert_has, assert_lacks, json, says};

conforms!(
    #[ignore = "needs Dovecot and aiosmtpd"]
    Mail
);

const HERS: Place = Place::Private(Ana);

/// `rest` is further headers, and the body.
fn from_ana(rest: &str) -> String {
    format!("{VOUCHED}\nFrom: Ana <Ana@People.test>\nTo: {BOT}\n{rest}\n")
}

async fn receive(trial: &Trial<Mail>, mail: &str) {
    trial.settled_after(async { trial.server.deliver(mail) }).await;
}

fn last_sent(trial: &Trial<Mail>) -> Value {
    trial.server.sent().pop().unwrap()
}

#[tokio::test]
#[ignore = "needs Dovecot and aiosmtpd"]
async fn an_answer_is_one_mail_in_its_thread_for_the_sender_alone() {
    let trial = Trial::<Mail>::start().await;
    trial
        .gw
        .model
        .script([says(&format!("**Yes**, see [this](https://a.example).\n\n.\n\n..{}", "long ".repeat(5000)))]);
    let others = "Cc: ben@people.test\nReply-To: other@elsewhere.test";
    let subject = "Subject: =?utf-8?q?=E8=8C=B6=0D=0ABcc:_x@elsewhere.test?=";
    receive(&trial, &from_ana(&format!("{others}\n{subject}\nMessage-ID: <1@people.test>\n\nIs there tea?"))).await;
    assert_has(trial.gw.model.last().everything(), &["Subject: 茶", "Is there tea?"]);
    let (answer, count) = (last_sent(&trial), trial.server.sent().len());
    let headers = &answer["headers"];
    assert_eq!(
        json!([count, answer["recipients"], headers["subject"], headers["bcc"], headers["auto-submitted"]]),
        json!([1, ["ana@people.test"], "Re: 茶 Bcc: x@elsewhere.test", null, "auto-replied"])
    );
    assert_eq!([&headers["in-reply-to"], &headers["references"]], ["<1@people.test>"; 2]);
    assert_has(answer["plain"].as_str().unwrap(), &["Yes, see this (https://a.example).\n\n.\n\n..long"]);

    let html = "<div>Green, please.</div><div>On 1 Jan 2027, Bot wrote:</div><blockquote>old words</blockquote>";
    let answered = headers["message-id"].as_str().unwrap();
    receive(&trial, &from_ana(&format!("In-Reply-To: {answered}\nContent-Type: text/html\n\n{html}"))).await;
    assert_has(trial.gw.model.last().everything(), &["Is there tea?", "Green, please."]);
    assert_lacks(trial.gw.model.last().everything(), &["old words", "Bot wrote", "<div>"]);

    receive(&trial, &from_ana("Subject: Boats\nMessage-ID: <3@people.test>\n\nSomething new.")).await;
    assert_lacks(trial.gw.model.last().everything(), &["Is there tea?"]);
}

#[tokio::test]
#[ignore = "needs Dovecot and aiosmtpd"]
async fn a_sender_who_is_not_vouched_for_is_refused_unanswered() {
    let trial = Trial::<Mail>::start_with(json!({"dm_policy": "pairing"})).await;
    let genuine = from_ana("Message-ID: <1@people.test>\n\nmarzipan");
    let another = |number: &str| genuine.replace("<1@", number);
    for mail in [
        format!("Authentication-Results: mx.mail.test; dmarc=fail header.from=people.test\n{genuine}"),
        another("<2@").replace(&format!("{VOUCHED}\n"), ""),
        another("<3@").replace("mx.mail.test", "mx.elsewhere.test"),
        another("<4@").replace("header.from=people.test", "header.from=elsewhere.test"),
        another("<5@").replace(BOT, "ben@people.test"),
        another("<6@").replace("To: ", "To: ben@people.test\nCc: "),
        another("<7@").replace("To: ", "To: ben@people.test\nTo: "),
    ] {
        receive(&trial, &mail).await;
    }
    receive(&trial, &genuine.replace("To: ", "From: olga@people.test\nTo: ")).await;
    assert_eq!(trial.gw.fates().await, [&["refused at access"; 7][..], &["ignored at decode"]].concat());
    assert_eq!((trial.gw.model.count(), trial.server.sent().len()), (0, 0));
    assert_eq!(trial.gw.count("SELECT COUNT(*) FROM inbox WHERE payload LIKE '%marzipan%'"), 0);

    receive(&trial, &genuine).await;
    assert_eq!(trial.texts(HERS).len(), 1);
}

#[tokio::test]
#[ignore = "needs Dovecot and aiosmtpd"]
async fn machines_are_not_answered() {
    let trial = Trial::<Mail>::start().await;
    for header in [
        "Auto-Submitted: auto-replied",
        "Precedence: bulk",
        "List-Id: <news.people.test>",
        "X-Autoreply: yes",
        "Return-Path: <>",
        "Content-Type: multipart/report; boundary=b",
    ] {
        receive(&trial, &from_ana(&format!("{header}\n\nI am away."))).await;
    }
    receive(&trial, &from_ana("\nhello").replace("Ana@People.test", BOT)).await;
    assert_eq!(trial.gw.fates().await, ["ignored at decode"; 7]);

    for number in 0..6 {
        receive(&trial, &from_ana(&format!("Auto-Submitted: no\nMessage-ID: <{number}@people.test>\n\nI am away.")))
            .await;
    }
    assert_eq!(trial.texts(HERS).len(), 4);
    trial.ask(Ana.privately("I am back.")).await;
}

#[tokio::test]
#[ignore = "needs Dovecot and aiosmtpd"]
async fn history_is_left_alone_even_when_the_mailbox_is_numbered_anew() {
    let mut trial = Trial::<Mail>::prepare(json!({})).await;
    trial.server.post(Ana.privately("from before")).await;
    let old = std::fs::read_dir(trial.server.yard.path("mail/new")).unwrap().next().unwrap().unwrap().path();
    let earlier = std::time::SystemTime::now() - std::time::Duration::from_secs(600);
    std::fs::File::open(old).unwrap().set_modified(earlier).unwrap();
    trial.run().await;
    trial.ask(Ana.privately("one")).await;
    trial.gw.kill();
    trial.server.yard.run("doveadm", &format!("-c $DIR/dovecot.conf mailbox update -u {BOT} --uid-validity 7 INBOX"));
    trial.server.post(Ana.privately("two")).await;
    trial.run().await;
    trial.gw.settle().await;
    trial.ask(Ana.privately("three")).await;
    assert_eq!(trial.gw.count("SELECT COUNT(*) FROM cursors WHERE value LIKE '%\"validity\":7,%'"), 1);
    assert_eq!(trial.texts(HERS).len(), 3);
    assert_lacks(trial.gw.model.last().everything(), &["from before"]);
}

#[tokio::test]
#[ignore = "needs Dovecot and aiosmtpd"]
async fn a_passing_refusal_is_retried_and_a_final_one_is_the_fate() {
    let trial = Trial::<Mail>::start().await;
    trial.server.yard.write("refusal", "451 4.7.1 Try again later");
    assert_eq!(trial.ask(Ana.privately("one")).await.len(), 1);
    assert_has(trial.gw.log(), &["a reply waits", "Try again later"]);
    trial.server.yard.write("refusal", "550 5.1.1 No such mailbox");
    trial.tell(Ana.privately("two")).await;
    assert_eq!(trial.gw.fates().await, ["answered at agent", "failed at delivery"]);
    assert_has(trial.gw.why().await[1]["reason"].to_string(), &["No such mailbox"]);
}

#[tokio::test]
#[ignore = "needs Dovecot and aiosmtpd"]
async fn a_large_mail_is_read_whole_and_one_too_large_is_said_to_be() {
    let trial = Trial::<Mail>::start().await;
    let with = |id: u8, files: &[String]| {
        let head = format!("Message-ID: <{id}@people.test>\nContent-Type: multipart/mixed; boundary=b");
        from_ana(&format!("{head}\n\n--b\n\nSee these.\n--b\n{}\n--b--", files.join("\n--b\n")))
    };
    receive(&trial, &with(1, &[attached("a.txt", &b"filler\n".repeat(40_000)), attached("b.txt", b"quinces")])).await;
    assert_has(trial.gw.model.last().everything(), &["See these.", "a.txt", "quinces"]);

    receive(&trial, &with(2, &[attached("c.bin", &vec![0; 31 << 20])])).await;
    assert_has(trial.texts(HERS).concat(), &["mail.eml", "MB"]);
}

#[tokio::test]
#[ignore = "needs Dovecot and aiosmtpd"]
async fn a_server_without_idle_is_polled() {
    let trial = Trial::<Mail<false>>::start().await;
    trial.ask(Ana.privately("hello")).await;
    assert_eq!(trial.server.imap.passed(true, "IDLE"), None);
}

#[tokio::test]
#[ignore = "needs Dovecot and aiosmtpd"]
async fn both_kinds_of_tls_work_and_never_give_way_to_the_clear() {
    let mut trial = Trial::<Mail>::prepare(json!({"imap_security": "starttls", "smtp_security": "starttls"})).await;
    assert_has(trial.gw.cli(&["doctor"]).await.text, &["✗ email", "UnknownIssuer"]);
    trial.gw.configure(json!({"platforms": {"email": {"ca_file": trial.server.yard.path("ca.pem")}}}));
    assert_has(trial.gw.cli(&["doctor"]).await.text, &["✗ email", "does not offer STARTTLS"]);
    assert_eq!([trial.server.imap.passed(true, PASSWORD), trial.server.smtp.passed(true, "AUTH")], [None; 2]);

    trial.gw.add_secret("EMAIL_SMTP_PORT", &trial.server.smtp_starttls_port.to_string());
    trial.run().await;
    trial.ask(Ana.privately("one")).await;
    trial.gw.kill();

    trial.gw.configure(json!({"platforms": {"email": {"imap_security": "tls", "smtp_security": "tls"}}}));
    trial.gw.add_secret("EMAIL_IMAP_PORT", &trial.server.imap_tls_port.to_string());
    trial.gw.add_secret("EMAIL_SMTP_PORT", &trial.server.smtp_tls_port.to_string());
    trial.run().await;
    trial.ask(Ana.privately("two")).await;
    assert!(trial.server.sent().iter().all(|mail| mail["is_encrypted"] == true));
}

#[tokio::test]
#[ignore = "needs Dovecot and aiosmtpd"]
async fn a_password_may_hold_any_character() {
    for password in ["with \"quotes\" and \\ too", "pässwörter-密码"] {
        let trial = Trial::<Mail>::prepare(json!({})).await;
        trial.server.set_password(password);
        trial.gw.add_secret("EMAIL_PASSWORD", &format!("'{password}'"));
        assert_has(trial.gw.cli(&["doctor"]).await.text, &["✓ email"]);
    }
}
