//! Edits, through Telegram, and recalls, which it never reports, through the library.

use talaria::message::*;
use talaria::store::Store;

use crate::conversations::{hold, searchable};
use crate::support::*;

/// `update` is what posting the original returned.
pub fn edit(gw: &Gateway, update: &Value, to: Post) {
    let id = json!({"message_id": update["message"]["message_id"]});
    gw.telegram.push(json!({"edited_message": to.with(id).0}));
}

/// Stores the event as an adapter would, for the next start to take up.
pub async fn recall(gw: &mut Gateway, update: &Value) {
    gw.kill();
    let (message, chat) = (&update["message"], &update["message"]["chat"]);
    let kind = if chat["type"] == "private" { ChatKind::Private } else { ChatKind::Group };
    let of = format!("{}:{}", chat["id"], message["message_id"]);
    let inbound = Inbound {
        context: None,
        key: format!("recall:{of}"),
        chat: Chat { platform: PlatformName::new("telegram"), id: ChatId::new(&chat["id"]), kind },
        title: None,
        thread: None,
        id: MessageId::new(&message["message_id"]),
        sender: Sender { id: UserId::new(&message["from"]["id"]), kind: SenderKind::Person, ..Sender::default() },
        sent_at: jiff::Timestamp::now(),
        body: Body::Recall { of },
    };
    let account: String = gw.database().query_row("SELECT MAX(account) FROM inbox", [], |row| row.get(0)).unwrap();
    Store::open(&gw.home().join("state.db")).unwrap().receive(&AccountId::new(account), vec![inbound]).await.unwrap();
    gw.run().await;
}

async fn posted(gw: &Gateway, post: Post) -> Value {
    let update = gw.telegram.post(post);
    gw.settle().await;
    update
}

fn assert_erased(gw: &Gateway, word: &str) {
    let places = [
        ("events", "body"),
        ("inbox", "payload"),
        ("overheard", "text"),
        ("conversations", "view"),
        ("history", "text"),
    ];
    for (table, column) in places {
        assert_eq!(gw.count(&format!("SELECT COUNT(*) FROM {table} WHERE {column} LIKE '%{word}%'")), 0, "{table}");
    }
    assert_lacks(gw.model.last().everything(), &[word]);
}

#[tokio::test]
async fn an_edit_updates_the_context_keeps_the_attachment_and_is_not_answered() {
    let gw = Gateway::start().await;
    gw.model.rule(|_| Some(says("ok")));
    let original = posted(&gw, dm(ANA, "on Monday").photo()).await;
    edit(&gw, &original, dm(ANA, "on Friday").photo());
    gw.settle().await;
    assert_eq!((gw.model.count(), gw.fates().await[1].as_str()), (1, "observed at recall"));
    gw.ask(dm(ANA, "when?")).await;
    assert_has(gw.model.last().everything(), &["on Friday\\n[Attached: photo"]);
    assert_erased(&gw, "Monday");
    assert_eq!(searchable(&gw, "Friday"), 1);
}

#[tokio::test]
async fn edits_reach_what_is_queued_being_answered_or_overheard_and_outlast_a_stop() {
    let gw = Gateway::start().await;
    let taken_in = posted(&gw, in_group(BEN, "old talk")).await;
    let (running, gate) = hold(&gw, to_bot(ANA, "old question"), says("ok")).await;
    gw.model.rule(|_| Some(says("ok")));
    let (waiting, queued) =
        (gw.telegram.post(in_group(BEN, "old aside")), gw.telegram.post(to_bot(BEN, "old request")));
    edit(&gw, &taken_in, in_group(BEN, "new talk"));
    edit(&gw, &running, to_bot(ANA, "new question"));
    edit(&gw, &waiting, in_group(BEN, "new aside"));
    edit(&gw, &queued, to_bot(BEN, "new request"));
    gw.telegram.post(in_group(ANA, "/stop"));
    gw.settle().await;
    gate.open();
    assert_has(gw.model.last().said(), &["Ben: new request"]);
    gw.ask(to_bot(ANA, "so?")).await;
    assert_has(gw.model.last().everything(), &["new talk", "new question", "new aside"]);
    for old in ["old talk", "old question", "old aside", "old request"] {
        assert_erased(&gw, old);
    }
}

#[tokio::test]
async fn only_its_admitted_sender_edits_a_message() {
    let mut gw = Gateway::start().await;
    let (in_public, in_private) = (posted(&gw, to_bot(ANA, "mine")).await, posted(&gw, dm(BEN, "his")).await);
    gw.reconfigure(json!({"platforms": {"telegram": {"allow_from": [ANA]}}})).await;
    edit(&gw, &in_public, to_bot(BEN, "forged"));
    edit(&gw, &in_private, dm(BEN, "forged"));
    gw.settle().await;
    assert_eq!(gw.fates().await[2..], ["refused at recall", "refused at access"]);
    assert_erased(&gw, "forged");
}

#[tokio::test]
async fn a_recall_erases_the_text_from_branches_quotes_and_summaries() {
    let mut gw = Gateway::start().await;
    gw.model.rule(|call| Some(says(if call.is_summary() { "She said hunter2." } else { "ok" })));
    let original = posted(&gw, dm(ANA, &"hunter2 ".repeat(200))).await;
    gw.ask(dm(ANA, "see above").with(json!({"reply_to_message": original["message"]}))).await;
    for text in ["/branch", "later", "/compress"] {
        gw.ask(dm(ANA, text)).await;
    }
    assert_eq!(gw.count("SELECT COUNT(*) FROM conversations WHERE view LIKE '%hunter2%'"), 1);
    recall(&mut gw, &original).await;
    gw.ask(dm(ANA, "what did I say?")).await;
    assert_has(gw.model.last().everything(), &["was recalled", "see above", "later"]);
    assert_erased(&gw, "hunter2");
}

#[tokio::test]
async fn a_recall_reaches_what_is_overheard_or_not_yet_answered() {
    let mut gw = Gateway::start().await;
    let overheard = posted(&gw, in_group(BEN, "oops one")).await;
    recall(&mut gw, &overheard).await;
    gw.settle().await;
    let (running, _gate) = hold(&gw, to_bot(ANA, "oops two"), says("lost")).await;
    recall(&mut gw, &running).await;
    gw.settle().await;
    assert_eq!(gw.fates().await[2..], ["ignored at recall", "observed at recall"]);
    gw.ask(to_bot(ANA, "hi")).await;
    assert_eq!(gw.telegram.texts(GROUP), ["re: Ana: hi"]);
    assert_erased(&gw, "oops");
}

#[tokio::test]
async fn an_edit_drops_quotes_of_the_old_words_and_what_it_no_longer_refers_to() {
    let gw = Gateway::start().await;
    gw.model.rule(|_| Some(says("ok")));
    let original = posted(&gw, to_bot(ANA, "my diagnosis\nis lupus")).await;
    gw.ask(to_bot(BEN, "see above").with(json!({"reply_to_message": original["message"]}))).await;
    edit(&gw, &original, to_bot(ANA, "never mind"));
    gw.ask(to_bot(BEN, "so?")).await;
    assert_erased(&gw, "lupus");

    gw.write("workspace/s.txt", "withdrawn-words");
    gw.write("workspace/t.txt", "wanted-words");
    let original = posted(&gw, dm(OWNER, "look at @file:s.txt @file:t.txt")).await;
    assert_has(gw.model.last().everything(), &["withdrawn-words"]);
    edit(&gw, &original, dm(OWNER, "only @file:t.txt."));
    gw.ask(dm(OWNER, "so?")).await;
    assert_has(gw.model.last().everything(), &["wanted-words"]);
    assert_erased(&gw, "withdrawn-words");
}
