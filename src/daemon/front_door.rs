//! Shows the running profiles to the HTTP server.

use std::sync::Arc;

use async_trait::async_trait;
use axum::body::Bytes;
use axum::http::HeaderMap;

use super::switchboard::{Desk, Switchboard};
use super::{Gateway, webhooks};
use crate::http::{Answer, Door, Profiles, Running, Standing};
use crate::message::{AccountId, Inbound, ProfileName};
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

    async fn webhook(&self, profile: ProfileName, name: String, headers: HeaderMap, body: Bytes) -> Answer {
        webhooks::receive(self.find(&profile).await.ok(), name, headers, body).await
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
        platforms: setup.policies.keys().cloned().collect(),
        door: gateway,
    }
}

#[async_trait]
impl Door for Gateway {
    async fn hand_in(&self, account: &AccountId, message: Inbound) -> store::Result<()> {
        self.accept(account, vec![message]).await
    }
}
