//! Shows the running profiles to the HTTP server.

use std::sync::Arc;

use async_trait::async_trait;
use axum::body::Bytes;
use axum::http::{HeaderMap, Request};
use axum::response::Response;
use tracing::Instrument;

use super::parts::load_aside;
use super::switchboard::{Desk, Switchboard};
use super::{Gateway, set_model, webhooks};
use crate::config::{Home, Profile};
use crate::http::{Answer, Door, Profiles, Running, Standing};
use crate::message::{AccountId, ChatId, Inbound, PlatformName, Problem, ProfileName};
use crate::model::WantedModel;
use crate::platform::web;
use crate::store;

#[async_trait]
impl Profiles for Switchboard {
    fn list(&self) -> Vec<(ProfileName, Standing)> {
        let standing = |desk| match desk {
            Desk::Starting => Standing::Starting,
            Desk::Open(gateway) => Standing::Running(running(gateway).into()),
            Desk::Paused => Standing::Paused,
            Desk::Broken => Standing::Broken,
        };
        self.all().into_iter().map(|(name, desk)| (name, standing(desk))).collect()
    }

    async fn running(&self, name: &ProfileName) -> Result<Running, String> {
        self.find(name).await.map(running)
    }

    async fn load(&self, home: &Home) -> Result<Profile, Problem> {
        load_aside(home).await
    }

    async fn set_model(&self, profile: &mut Profile, wanted: WantedModel) -> Result<String, Problem> {
        set_model(profile, wanted).await
    }

    async fn webhook(&self, profile: ProfileName, name: String, headers: HeaderMap, body: Bytes) -> Answer {
        webhooks::receive(self.find(&profile).await.ok(), name, headers, body).await
    }

    async fn platform_event(
        self: Arc<Self>,
        profile: ProfileName,
        platform: PlatformName,
        request: Request<Bytes>,
    ) -> Option<Response> {
        super::link::receive(platform, self.find(&profile).await.ok()?, self, request).await
    }
}

fn running(gateway: Arc<Gateway>) -> Running {
    let setup = gateway.setup();
    Running {
        config: setup.config.clone(),
        store: gateway.store.clone(),
        jobs: setup.jobs.clone(),
        skills: setup.skills.clone(),
        memory: setup.memory.clone(),
        owners: setup.owners.clone(),
        models: setup.models.clone(),
        hooks: setup.hooks.clone(),
        platforms: setup.policies.keys().cloned().collect(),
        web: gateway.web.clone(),
        door: gateway,
    }
}

#[async_trait]
impl Door for Gateway {
    async fn hand_in(&self, account: &AccountId, message: Inbound) -> store::Result<()> {
        let is_posted = message.chat.platform.as_str() == web::NAME;
        let until_done = is_posted.then(|| self.until_done(message.chat.id.clone(), message.id.to_string()));
        let accepted = self.accept(account, vec![message]).instrument(self.span.clone()).await;
        until_done.map(tokio::spawn);
        accepted
    }
}

impl Gateway {
    pub(super) fn until_done(&self, chat: ChatId, key: String) -> impl Future<Output = ()> + use<> {
        let (outbox, to) = (self.outbox.clone(), web::chat(&chat));
        self.web.until_done(chat, key, async move {
            outbox.finished_with(&to).await;
            !outbox.is_closed()
        })
    }
}
