//! One message, edited in place, that shows what a long turn is doing.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::sleep;

use super::Outbox;
use super::channel::Channel;
use crate::message::{Language, Recipient, RichText, words};

/// Work that is done sooner needs no report.
const FIRST_AFTER: Duration = Duration::from_secs(3);
const STEPS_SHOWN: usize = 6;

#[derive(Default)]
pub struct Activity(watch::Sender<Vec<String>>);

impl Activity {
    pub fn add(&self, step: &str) {
        self.0.send_modify(|steps| steps.push(step.to_owned()));
    }

    pub async fn show(&self, outbox: &Outbox, channel: &Channel, to: &Recipient, language: Language) {
        let (mut steps, mut shown, mut message) = (self.0.subscribe(), 0, None);
        let to = Recipient { reply_to: None, ..to.clone() };
        let Some(editor) = channel.platform.editor().filter(|editor| editor.keeps_drafts()) else { return };
        while steps.wait_for(|steps| steps.len() > shown).await.is_ok() {
            sleep(if message.is_none() {
                FIRST_AFTER
            } else {
                channel.steady_interval(&to.chat).max(Duration::from_secs(1)) * 2
            })
            .await;
            if outbox.is_sending_to(&to.chat) || !channel.take_turn_now(&to.chat) {
                continue;
            }
            let (count, text) = report(&steps.borrow(), language);
            if let Ok(sent) = channel.draft(editor, &to, message.as_ref(), &RichText::plain(text)).await {
                (shown, message) = (count, Some(sent));
            }
        }
    }
}

fn report(steps: &[String], language: Language) -> (usize, String) {
    let earlier = steps.len().saturating_sub(STEPS_SHOWN);
    let lines = (earlier > 0)
        .then(|| words::earlier_steps(earlier).say(language))
        .into_iter()
        .chain(steps.iter().skip(earlier).map(|step| format!("⚙ {step}")));
    (steps.len(), lines.collect::<Vec<_>>().join("\n"))
}
