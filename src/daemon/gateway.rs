//! A running profile: everything between a platform's events and its sends.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use super::Parts;
use super::doorbell::Doorbell;
use crate::agent::{Agent, Guarded};
use crate::config::Profile;
use crate::conversation::{Conversations, Owners};
use crate::delivery::Outbox;
use crate::message::{LaneId, PlatformName, Problem};
use crate::pipeline::{self, Pipeline};
use crate::platform::Platform;
use crate::store::Store;
use crate::task::persist;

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
            gate: parts.gate(profile),
            persona: profile.persona.clone(),
            max_steps: settings.limits.steps_per_turn.get() as usize,
            max_context: settings.limits.context_tokens.get(),
        };
        let doorbell = Doorbell::of(&profile.dir);
        let outbox = Outbox::new(store.clone(), platforms, move || doorbell.ring());
        let conversations = Conversations::new(profile, agent, models.clone(), outbox.clone());
        let pipeline = pipeline::build(store, &conversations, owners, policies.clone(), &settings.limits);
        owners.inherit_local().await?;
        outbox.resume().await?;
        pipeline.resume(|chat| outbox.serves(chat)).await?;
        Ok(Self { store: store.clone(), owners: owners.clone(), pipeline, outbox })
    }

    /// Sends what other processes leave in the outbox.
    pub async fn answer_the_door(&self, mut doorbell: Doorbell) -> Infallible {
        loop {
            doorbell.rung().await;
            persist(|| self.outbox.resume()).await;
        }
    }

    /// Waits until all that has been accepted is answered and sent, or else until `lane` has been asked for an
    /// approval, and says whether it has.
    pub async fn idle_or_asking(&self, lane: &LaneId) -> Result<bool, Problem> {
        let mut news = self.store.watch_decisions();
        let is_asking = loop {
            if self.store.open_questions().await?.iter().any(|question| question.asked_in.as_ref() == Some(lane)) {
                break true;
            }
            tokio::select! {
                () = self.pipeline.lanes.idle() => break false,
                _ = news.changed() => {}
            }
        };
        self.outbox.idle().await;
        Ok(is_asking)
    }

    /// What does not finish in time stays in the store for the next start.
    pub async fn close(&self) {
        self.pipeline.lanes.close(GRACE_FOR_TURNS).await;
        let _ = tokio::time::timeout(GRACE_FOR_SENDS, self.outbox.idle()).await;
    }
}
