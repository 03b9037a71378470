//! The hooks before delivery. They stand at the outbox's door, since a reply, a job's result and a tool's message
//! share no earlier place.

use serde::{Deserialize, Serialize};

use super::Outbox;
use crate::config::HookPoint;
use crate::message::{Fate, Language, Outgoing, Verdict, Wording, words};
use crate::plugin::{Hooks, Scene};
use crate::store::{Change, Parcel};
use crate::task::persist;

#[derive(Serialize, Deserialize)]
struct Text {
    text: String,
}

impl Outbox {
    /// What a guard has changed is stored, so that a retry sends the same parts. `language` is for a refusal.
    pub(super) async fn screen(&self, hooks: &Hooks, language: Language, parcel: &mut Parcel) {
        let Outgoing { answers, to, wording, .. } = &parcel.outgoing;
        let (text, file) = match wording {
            Wording::Markdown(text) | Wording::Plain(text) => (self.mask.apply(text).into_owned(), None),
            Wording::File(file) => (String::new(), Some(file.name())),
        };
        let facts = serde_json::json!({
            "platform": to.chat.platform, "chat": to.chat.id, "file": file,
            "from_model": !matches!(wording, Wording::Plain(_)),
        });
        let (scene, said, mut changes) = (Scene { message: *answers, facts }, Text { text }, Vec::new());
        let fault = |new: &Text| match (&file, new.text.trim().is_empty()) {
            (Some(_), false) => Some("a file cannot be rewritten"),
            (None, true) if new.text != said.text => Some("a message cannot be empty; block it instead"),
            _ => None,
        };
        let judged = hooks.run(HookPoint::BeforeDelivery, scene, &said, fault).await;
        let (outgoing, mut spooled) = (&mut parcel.outgoing, None);
        match (judged, &mut outgoing.wording) {
            (Ok(new), Wording::Markdown(text) | Wording::Plain(text)) if new.text != said.text => *text = new.text,
            (Ok(_), _) => return,
            (Err(problem), wording) => {
                let notice = Wording::Plain(words::ANSWER_WITHHELD.say(language));
                if let Wording::File(file) = std::mem::replace(wording, notice) {
                    spooled = Some(file.spooled_as);
                }
                outgoing.buttons.clear();
                tracing::info!(chat = %outgoing.to.chat.id, "{}", problem.cause);
                if let Some(turn) = outgoing.answers {
                    // A turn that is still going has no fate to revise, and keeps the note.
                    let verdict = Verdict::new(Fate::Failed, "delivery", "the answer was withheld");
                    changes.push(Change::Annotate { message: turn, note: problem.cause });
                    changes.push(Change::Undeliver { turn, verdict: verdict.fix(problem.fix) });
                }
            }
        }
        (outgoing.is_screened, parcel.parts_sent) = (true, 0);
        changes.push(Change::Repack { parcel: parcel.id, outgoing: outgoing.clone() });
        persist(|| self.store.apply(changes.clone())).await;
        if let Some(name) = spooled {
            self.spool.remove(&name).await;
        }
    }
}
