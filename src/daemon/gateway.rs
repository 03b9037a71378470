//! A running profile: everything between a platform's events and its sends.

use std::sync::Arc;
use std::time::Duration;

use super::Parts;
use crate::agent::{Agent, Guarded};
use crate::config::Profile;
use crate::conversation::{Conversations, Owners};
use crate::delivery::Outbox;
use crate::message::{PlatformName, Problem};
use crate::pipeline::{self, Pipeline};
use crate::platform::Platform;
use crate::store::Store;

const GRACE_FOR_TURNS: Duration = Duration::from_secs(3);
const GRACE_FOR_SENDS: Duration = Duration::from_secs(2);

pub struct Gateway {
    pub store: Store,
    pub owners: Arc<Owners>,
    pub pipeline: Pipeline,
    outbox: Arc<Outbox>,
}

impl Gateway {
    /// Also takes up whatever an earlier run left unfinished on these platforms.
    pub async fn start(
        profile: &Profile,
        parts: &Parts,
        platforms: Vec<(PlatformName, Arc<dyn Platform>)>,
    ) -> Result<Self, Problem> {
        let (Parts { store, owners, models, policies, .. }, settings) = (parts, &profile.settings);
        let agent = Agent {
            store: store.clone(),
            model: Arc::new(Guarded { model: models.clone(), settings: settings.guardrails.clone() }),
            tools: parts.tools.clone(),
            persona: profile.persona.clone(),
            max_steps: settings.limits.steps_per_turn.get() as usize,
            max_context: settings.limits.context_tokens.get(),
        };
        let outbox = Outbox::new(store.clone(), platforms);
        let conversations = Conversations::new(profile, agent, models.clone(), outbox.clone());
        let pipeline = pipeline::build(store, &conversations, owners, policies.clone(), &settings.limits);
        owners.inherit_local().await?;
        outbox.resume().await?;
        pipeline.resume(|chat| outbox.serves(chat)).await?;
        Ok(Self { store: store.clone(), owners: owners.clone(), pipeline, outbox })
    }

    /// Waits until all that has been accepted is answered and sent.
    pub async fn idle(&self) {
        self.pipeline.lanes.idle().await;
        self.outbox.idle().await;
    }

    /// What does not finish in time stays in the store for the next start.
    pub async fn close(&self) {
        self.pipeline.lanes.close(GRACE_FOR_TURNS).await;
        let _ = tokio::time::timeout(GRACE_FOR_SENDS, self.outbox.idle()).await;
    }
}
