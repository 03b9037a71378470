//! Streaming, in an AI card. A draft's id is the card's `outTrackId`, which is ours to choose.

use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use reqwest::Method;
use serde_json::{Value, json};

use super::api::is_lack_of_permission;
use super::send::{MARKDOWN, check_reachable};
use super::{DingTalk, Settings};
use crate::message::{ChatKind, MessageId, Recipient, RichText, SendKey};
use crate::platform::kit::markup::Dialect;
use crate::platform::{Editor, Fault, Revision, SendError};

/// The template that DingTalk's own SDK uses, which any app may, and its variable for the text.
const PUBLIC: (&str, &str) = ("382e4302-551d-4880-bf29-a30acfab2e71.schema", "msgContent");
const WRITING: &str = "2";
const FINISHED: &str = "3";

pub struct Cards {
    template: String,
    variable: String,
    are_on: AtomicBool,
}

impl Cards {
    pub fn new(settings: &Settings) -> Self {
        let (template, variable) = settings.card_template.as_deref().map_or(PUBLIC, |own| (own, "content"));
        Self {
            template: template.into(),
            variable: settings.card_variable.as_deref().unwrap_or(variable).into(),
            are_on: AtomicBool::new(settings.cards.as_ref().is_none_or(|flag| flag.0)),
        }
    }

    pub fn are_on(&self) -> bool {
        self.are_on.load(Ordering::Relaxed)
    }

    fn data(&self, text: &str, status: &str) -> Value {
        let layout = json!({"order": [self.variable]}).to_string();
        json!({"cardParamMap": {&self.variable: text, "flowStatus": status, "sys_full_json_obj": layout}})
    }
}

impl DingTalk {
    async fn deliver(&self, to: &Recipient, card: &MessageId, text: &str) -> Result<(), Fault> {
        let (space, model, delivery) = match to.chat.kind {
            ChatKind::Private => {
                ("IM_ROBOT", "imRobotOpen", json!({"spaceType": "IM_ROBOT", "robotCode": self.robot(to)}))
            }
            ChatKind::Group => ("IM_GROUP", "imGroupOpen", json!({"robotCode": self.robot(to)})),
        };
        let body = json!({
            "cardTemplateId": self.cards.template,
            "outTrackId": card,
            "cardData": self.cards.data(text, WRITING),
            "callbackType": "STREAM",
            "userIdType": 1,
            "openSpaceId": format!("dtv1.card//{space}.{}", to.chat.id),
            format!("{model}SpaceModel"): {"supportForward": true},
            format!("{model}DeliverModel"): delivery,
        });
        let made = self.api.call(Method::POST, &["card", "instances", "createAndDeliver"], &body).await?;
        // A card that is made and not delivered would take the answer with it.
        match made["result"]["deliverResults"][0]["success"].as_bool() {
            Some(true) => Ok(()),
            _ => Err(Fault::outage(super::KIND.title, "a card was not delivered")),
        }
    }

    async fn stream(&self, card: &MessageId, text: &str, revision: Revision) -> Result<(), Fault> {
        let body = json!({
            "outTrackId": card,
            "guid": SendKey::random().to_string(),
            "key": self.cards.variable,
            "content": text,
            "isFull": true,
            "isFinalize": revision == Revision::Final,
            "isError": false,
        });
        self.api.call(Method::PUT, &["card", "streaming"], &body).await.map(drop)
    }

    async fn rewrite(&self, card: &MessageId, text: &str, status: &str) -> Result<(), Fault> {
        let body = json!({"outTrackId": card, "cardData": self.cards.data(text, status)});
        self.api.call(Method::PUT, &["card", "instances"], &body).await.map(drop)
    }
}

#[async_trait]
impl Editor for DingTalk {
    async fn draft(&self, to: &Recipient, text: &RichText) -> Result<MessageId, SendError> {
        check_reachable(to).map_err(SendError::Permanent)?;
        let (card, text) = (MessageId::new(SendKey::random()), MARKDOWN.write(text));
        let delivered = self.deliver(to, &card, &text).await;
        if let Err(Fault::Refused(problem)) = &delivered
            && (is_lack_of_permission(problem) || problem.cause.to_lowercase().contains("template"))
        {
            self.cards.are_on.store(false, Ordering::Relaxed);
            tracing::warn!("dingtalk: until a restart answers come whole, since no card can be made: {problem}");
        }
        delivered?;
        // The card is there whatever comes of this, and the next edit says it all again.
        let _ = self.stream(&card, &text, Revision::Draft).await;
        Ok(card)
    }

    async fn edit(
        &self,
        _: &Recipient,
        card: &MessageId,
        text: &RichText,
        revision: Revision,
    ) -> Result<(), SendError> {
        let text = MARKDOWN.write(text);
        // A card that cannot be streamed to can still be rewritten.
        Ok(match (self.stream(card, &text, revision).await, revision) {
            (Ok(()) | Err(Fault::Refused(_)), Revision::Final) => self.rewrite(card, &text, FINISHED).await,
            (Err(Fault::Refused(_)), Revision::Draft) => self.rewrite(card, &text, WRITING).await,
            (streamed, _) => streamed,
        }?)
    }

    /// An unfinished card shows as still being written.
    fn keeps_drafts(&self) -> bool {
        false
    }
}
