//! Turns attachments into what a model can take. None is opened yet, so each is named, and its caption answered.

use super::gather::Gathered;
use super::stage::{Flow, Stage};
use crate::conversation::Input;
use crate::message::{Caller, Fate, Received, Verdict};
use crate::store::{Change, Claim, Ending, Result};

pub struct Media;

pub struct Prepared {
    pub claim: Claim,
    pub caller: Caller,
    pub inputs: Vec<Input>,
}

impl Stage for Media {
    type In = Gathered;
    type Out = Prepared;

    async fn run(&self, Gathered { claim, caller, messages }: Gathered) -> Result<Flow<Prepared>> {
        let has_text = messages.iter().filter_map(Received::content).any(|content| !content.text.trim().is_empty());
        let head = &claim.head.message;
        if let Some(kind) =
            head.content().and_then(|content| content.attachments.first()).filter(|_| !messages.is_empty() && !has_text)
        {
            let verdict =
                Verdict::new(Fate::Failed, "media", format!("it has no text, and talaria cannot open its {kind}"))
                    .fix("send it as text");
            let changes = messages.iter().map(|message| Change::Join { message: message.id, turn: head.id }).collect();
            return Ok(Flow::End(
                Ending { verdict, changes }
                    .replying(head, format!("I can't open your {kind}, so please tell me in words.")),
            ));
        }
        Ok(Flow::Next(Prepared { claim, caller, inputs: messages.into_iter().map(input).collect() }))
    }
}

fn input(message: Received) -> Input {
    let content = message.content().cloned().unwrap_or_default();
    let unopened =
        content.attachments.iter().map(|kind| format!("\n[Attached: {kind}, which you cannot open. Say so.]"));
    Input { message, text: content.text.clone() + &unopened.collect::<String>(), images: Vec::new() }
}
