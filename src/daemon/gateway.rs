//! A running profile: everything between a platform's events and its sends.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::{Parts, doorbell};
use crate::agent::{Agent, Guarded};
use crate::config::{IdList, Mask, Profile};
use crate::conversation::{Conversations, Lanes, Owners};
use crate::delivery::{Channel, Outbox};
use crate::job::{Jobs, Webhook};
use crate::memory::{self, Memory};
use crate::message::{AccountId, Chat, Inbound, LaneId, PlatformName, Problem, ProfileName};
use crate::model::Models;
use crate::pipeline::{self, Media, MediaParts, Pipeline, Policies};
use crate::platform::sibling::{self, Siblings};
use crate::platform::terminal::{self, Terminal};
use crate::platform::web::{self, Web};
use crate::platform::{Kind, Platform};
use crate::plugin::Hooks;
use crate::skill::Skills;
use crate::store::{self, Spool, Store, StoreError};
use crate::task::persist;

const GRACE_FOR_TURNS: Duration = Duration::from_secs(3);
const GRACE_FOR_SENDS: Duration = Duration::from_secs(2);

type Platforms = Vec<(PlatformName, Arc<dyn Platform>)>;

/// The queues outlive a reload, which replaces only the `Setup`.
pub struct Gateway {
    pub name: ProfileName,
    pub store: Store,
    pub(super) outbox: Arc<Outbox>,
    pub(super) siblings: Arc<Siblings>,
    pub(super) web: Arc<Web>,
    lanes: Arc<Lanes>,
    setup: RwLock<Arc<Setup>>,
    /// Held by one batch at a time, so that one from after a reload cannot overtake one from before.
    intake: Arc<tokio::sync::Mutex<()>>,
    /// Names the profile in the log.
    pub(super) span: tracing::Span,
    _indexing: AbortOnDropHandle<()>,
}

/// All that comes of one reading of a profile's files.
pub struct Setup {
    pub(super) pipeline: Pipeline,
    pub config: Arc<Profile>,
    pub memory: Memory,
    pub models: Arc<Models>,
    pub hooks: Arc<Hooks>,
    pub skills: Arc<Skills>,
    pub jobs: Arc<Jobs>,
    pub webhooks: Vec<Webhook>,
    pub owners: Arc<Owners>,
    pub policies: Policies,
    pub accepts_tasks_from: IdList,
}

impl Gateway {
    /// Also takes up whatever an earlier daemon left unfinished.
    pub(super) async fn start(profile: &Profile, parts: &Parts, platforms: Platforms) -> Result<Arc<Self>, Problem> {
        let gateway = Self::open(profile, parts).await?;
        gateway
            .outbox
            .set_channel(&PlatformName::new(sibling::NAME), Some(Arc::new(Channel::new(gateway.siblings.clone()))));
        gateway.outbox.set_channel(&PlatformName::new(web::NAME), Some(Arc::new(Channel::new(gateway.web.clone()))));
        gateway.connect(parts, platforms);
        let gateway = gateway.resume(|chat| chat.platform.as_str() != terminal::NAME).await?;
        for (chat, key) in gateway.store.open_web_messages().await? {
            tokio::spawn(gateway.until_done(chat, key).in_current_span());
        }
        Ok(gateway)
    }

    /// Serves one terminal and nothing else, beside the daemon or without it.
    pub async fn at_terminal(profile: &Profile, parts: &Parts, terminal: Arc<Terminal>) -> Result<Arc<Self>, Problem> {
        let gateway = Self::open(profile, parts).await?;
        gateway.outbox.set_channel(&PlatformName::new(terminal::NAME), Some(Arc::new(Channel::new(terminal))));
        let (mut news, dir) = (gateway.store.watch_jobs(), profile.dir.clone());
        // Only the daemon runs jobs.
        tokio::spawn(async move {
            while news.changed().await.is_ok() {
                doorbell::ring(&dir);
            }
        });
        gateway.clone().resume(|chat| gateway.outbox.serves(chat)).await
    }

    async fn open(profile: &Profile, parts: &Parts) -> Result<Arc<Self>, Problem> {
        parts.owners.inherit_local().await?;
        let (store, dir) = (parts.store.clone(), profile.dir.clone());
        let (outbox, lanes) = (
            Outbox::new(store.clone(), Spool::of(&dir), Mask::of(&profile.name), move || doorbell::ring(&dir)),
            Lanes::new(store.clone()),
        );
        let setup = RwLock::new(Setup::of(profile, parts, &outbox, &lanes));
        Ok(Arc::new(Self {
            name: profile.name.clone(),
            _indexing: AbortOnDropHandle::new(tokio::spawn(memory::keep_up(store.clone()).in_current_span())),
            web: Web::new(store.clone()),
            span: tracing::Span::current(),
            store,
            outbox,
            siblings: Arc::default(),
            lanes,
            setup,
            intake: Arc::default(),
        }))
    }

    async fn resume(self: Arc<Self>, is_ours: impl Fn(&Chat) -> bool) -> Result<Arc<Self>, Problem> {
        self.setup().pipeline.resume(is_ours).await?;
        self.resume_queues().await?;
        Ok(self)
    }

    async fn resume_queues(&self) -> store::Result<()> {
        self.outbox.resume().await?;
        self.lanes.resume(|chat| self.outbox.serves(chat)).await
    }

    pub(super) fn configure(self: &Arc<Self>, profile: &Profile, parts: &Parts, platforms: Platforms) {
        *self.setup.write() = Setup::of(profile, parts, &self.outbox, &self.lanes);
        self.connect(parts, platforms);
        self.take_up_work();
    }

    /// The switchboard sees to the platforms on which another profile fronts this one.
    fn connect(&self, parts: &Parts, platforms: Platforms) {
        for name in Kind::ever_named().map(PlatformName::new) {
            if parts.policies.get(&name).is_none_or(|policy| policy.via.is_none()) {
                let platform = platforms.iter().find(|(built, _)| *built == name);
                self.outbox.set_channel(&name, platform.map(|(_, platform)| Arc::new(Channel::new(platform.clone()))));
            }
        }
    }

    pub(super) fn set_channel(self: &Arc<Self>, platform: &PlatformName, channel: Option<Arc<Channel>>) {
        if self.outbox.set_channel(platform, channel) {
            self.take_up_work();
        }
    }

    /// Looks in the store for what another process has left there, or for what could not be served until now.
    pub(super) fn take_up_work(self: &Arc<Self>) {
        let gateway = self.clone();
        self.store.announce_jobs();
        tokio::spawn(async move { persist(|| gateway.resume_queues()).await }.in_current_span());
    }

    pub fn setup(&self) -> Arc<Setup> {
        self.setup.read().clone()
    }

    /// Runs to its end even if the caller does not wait, so that a reload leaves no message stored and unrouted.
    pub async fn accept(&self, account: &AccountId, events: Vec<Inbound>) -> store::Result<()> {
        let (in_order, setup, account) = (self.intake.clone().lock_owned().await, self.setup(), account.clone());
        let accepted =
            tokio::spawn(async move { (setup.pipeline.accept(&account, events).await, in_order).0 }.in_current_span());
        accepted.await.map_err(|error| StoreError::Database(error.to_string()))?
    }

    pub(super) async fn finished_with(&self, lane: &LaneId, chat: &Chat) {
        self.lanes.finished_with(lane).await;
        self.outbox.finished_with(chat).await;
    }

    /// Waits until all that has been accepted is answered and sent.
    pub async fn idle(&self) {
        self.lanes.idle().await;
        self.outbox.idle().await;
    }

    /// What does not finish in time stays in the store for the next start.
    pub async fn close(&self) {
        self.lanes.close(GRACE_FOR_TURNS).await;
        self.outbox.close(GRACE_FOR_SENDS).await;
        self.web.close();
    }
}

impl Setup {
    fn of(profile: &Profile, parts: &Parts, outbox: &Arc<Outbox>, lanes: &Lanes) -> Arc<Self> {
        let (Parts { store, owners, models, policies, .. }, settings) = (parts, &profile.settings);
        let hooks = &parts.plugins.hooks;
        outbox.set_hooks(hooks, owners.language);
        let agent = Agent {
            memory: parts.memory.clone(),
            store: store.clone(),
            model: hooks.around(Arc::new(Guarded { model: models.clone(), settings: settings.guardrails.clone() })),
            hooks: hooks.clone(),
            tools: parts.tools.clone(),
            gate: parts.gate(profile),
            skills: parts.skills.clone(),
            persona: profile.persona.clone(),
            personalities: settings.personalities.clone(),
            workspaces: parts.workspaces.clone(),
            prerequisites: settings.guardrails.prerequisites.clone(),
            max_steps: settings.limits.steps_per_turn.get() as usize,
            max_context: settings.limits.context_tokens.get(),
        };
        let conversations = Conversations::new(
            profile,
            agent,
            models.clone(),
            outbox.clone(),
            owners.clone(),
            parts.jobs.clone(),
            parts.scripts.clone(),
            parts.plugins.clone(),
        );
        let media = MediaParts {
            store: store.clone(),
            models: models.clone(),
            studio: parts.studio.clone(),
            backend: parts.backend.clone(),
            workspaces: parts.workspaces.clone(),
            outbox: outbox.clone(),
        };
        let media = Media::new(profile, media);
        let pipeline = pipeline::build(store, lanes, &conversations, owners, policies.clone(), &settings.limits, media);
        Arc::new(Self {
            pipeline,
            config: Arc::new(profile.clone()),
            memory: parts.memory.clone(),
            models: models.clone(),
            hooks: hooks.clone(),
            skills: parts.skills.clone(),
            jobs: parts.jobs.clone(),
            webhooks: Webhook::all_of(profile),
            owners: owners.clone(),
            policies: policies.clone(),
            accepts_tasks_from: settings.accept_tasks_from.clone(),
        })
    }
}
