//! Turns attachments into what a model can take. Whatever goes wrong with one, the sender is told and the text that
//! came with it is answered.

mod label;
mod open;
mod trouble;

use std::sync::Arc;

use futures_util::{StreamExt, stream};

use super::gather::Gathered;
use super::stage::{Flow, Stage};
use crate::config::Profile;
use crate::conversation::Input;
use crate::delivery::Outbox;
use crate::message::{Caller, Language, Received, Verdict};
use crate::model::{Models, Studio};
use crate::sandbox::{Backend, Workspaces};
use crate::store::{Change, Claim, Ending, Result, Store};
use open::{Contents, Item, Opened, Opener};

/// Of one turn's attachments.
const OPENED_AT_ONCE: usize = 3;
/// The characters of text that a turn's attachments share. The model reads on from there.
const ROOM: usize = 16_000;

pub struct Media {
    store: Store,
    models: Arc<Models>,
    sees_images: Option<bool>,
    opener: Opener,
}

pub struct Prepared {
    pub claim: Claim,
    pub caller: Caller,
    pub inputs: Vec<Input>,
}

/// What the stage is built from.
pub struct MediaParts {
    pub store: Store,
    pub models: Arc<Models>,
    pub studio: Arc<Studio>,
    pub backend: Arc<dyn Backend>,
    pub workspaces: Arc<Workspaces>,
    /// It knows which adapter now serves each platform.
    pub outbox: Arc<Outbox>,
}

impl Media {
    pub fn new(profile: &Profile, parts: MediaParts) -> Self {
        let (store, models, settings) = (parts.store.clone(), parts.models.clone(), &profile.settings.media);
        let sees_images = settings.vision.map(|flag| flag.0);
        Self { store, models, sees_images, opener: Opener::new(parts, settings.max_download()) }
    }

    async fn open_all<'a>(&self, gathered: &'a Gathered) -> Result<Vec<Opened<'a>>> {
        let items: Vec<Item> = gathered.messages.iter().flat_map(Item::all_of).collect();
        if items.is_empty() {
            return Ok(Vec::new());
        }
        let choice = self.store.choice(&gathered.claim.lease.lane).await?;
        let sees_images = self.sees_images.or_else(|| self.models.sees_images(&choice)).unwrap_or(true);
        let openings: Vec<_> =
            items.into_iter().map(|item| self.opener.open(item, &gathered.caller, sees_images)).collect();
        Ok(stream::iter(openings).buffered(OPENED_AT_ONCE).collect().await)
    }
}

impl Stage for Media {
    type In = Gathered;
    type Out = Prepared;

    async fn run(&self, gathered: Gathered) -> Result<Flow<Prepared>> {
        let opened = self.open_all(&gathered).await?;
        let Gathered { claim, caller, messages } = &gathered;
        let head = &claim.head.message;
        let apology = apology(&opened, caller.language);
        let has_text = messages.iter().filter_map(Received::content).any(|content| !content.text.trim().is_empty());
        let has_more = has_text || opened.iter().any(|opened| opened.contents.is_ok());
        if let Some((Err(trouble), apology)) = opened.first().map(|first| &first.contents).zip(apology.as_ref())
            && !has_more
        {
            let changes = messages.iter().map(|message| Change::Join { message: message.id, turn: head.id }).collect();
            let verdict = Verdict::failed("media", trouble.problem());
            return Ok(Flow::End(Ending { verdict, changes }.replying(head, apology)));
        }

        let texts = opened.iter().filter(|opened| matches!(opened.contents, Ok(Contents::Text(_)))).count();
        let mut inputs: Vec<Input> = messages.iter().cloned().map(Input::of_text).collect();
        for opened in opened {
            if let Some(input) = inputs.iter_mut().find(|input| input.message.id == opened.item.message.id) {
                label::add(input, opened, &caller.audience, ROOM / texts.max(1));
            }
        }
        if let Some((first, apology)) = inputs.first_mut().zip(apology) {
            first.changes.push(Change::Say(head.reply(apology)));
        }
        Ok(Flow::Next(Prepared { claim: gathered.claim, caller: gathered.caller, inputs }))
    }
}

/// Ten photos with one fault make one sentence.
fn apology(opened: &[Opened], language: Language) -> Option<String> {
    let mut sentences = Vec::new();
    for Opened { item, contents, .. } in opened {
        if let Some(sentence) = contents.as_ref().err().map(|trouble| trouble.sentence(item.title()).say(language))
            && !sentences.contains(&sentence)
        {
            sentences.push(sentence);
        }
    }
    (!sentences.is_empty()).then(|| sentences.join("\n"))
}
