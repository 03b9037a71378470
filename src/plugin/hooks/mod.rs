//! Shows plugins what is about to happen, and lets those that guard it rewrite or block it.
//! Invariant: nothing passes a guard that has not said so, and nothing waits for an observer.

mod model;
mod tool;

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tracing::Instrument;

use super::package::{HOOK, Plugin};
use crate::config::{HookPoint, HookRole, mask};
use crate::message::text::one_line;
use crate::message::*;
use crate::store::{Change, Store};

const USUAL_SECONDS: u32 = 10;
/// An observer that is this far behind is skipped.
const MOST_UNANSWERED: usize = 64;
const LONGEST_REASON: usize = 200;
const REPORT_EVERY: Duration = Duration::from_secs(600);

pub struct Hooks {
    /// In the order of the plugins' names.
    all: Vec<Arc<Hook>>,
}

struct Hook {
    plugin: Arc<Plugin>,
    point: HookPoint,
    role: HookRole,
    unanswered: Arc<Semaphore>,
    store: Store,
    owners: Arc<dyn OwnerContact>,
}

/// What a hook is told and cannot change.
pub struct Scene {
    /// The message under which `talaria why` shows what the hooks did.
    pub message: Option<InboxId>,
    pub facts: Value,
}

impl Scene {
    pub fn of(message: Option<InboxId>, caller: &Caller) -> Self {
        let role = if caller.role == Role::Owner { "owner" } else { "member" };
        Self { message, facts: json!({"person": caller.person, "role": role, "audience": caller.audience}) }
    }

    pub fn with(mut self, key: &str, fact: impl Into<Value>) -> Self {
        self.facts[key] = fact.into();
        self
    }
}

impl Hooks {
    pub(super) fn new(plugins: &[Arc<Plugin>], store: Store, owners: Arc<dyn OwnerContact>) -> Self {
        let mut all = Vec::new();
        for (plugin, point) in plugins.iter().flat_map(|plugin| HookPoint::ALL.map(|point| (plugin, point))) {
            let role = match &plugin.installed.manifest {
                Ok(manifest) => manifest.hooks.get(&point).copied(),
                // A guard that cannot even be started is a guard still.
                Err(_) => {
                    Some(HookRole::Guard).filter(|role| plugin.installed.settings.has_accepted(&point.ask(*role)))
                }
            };
            all.extend(role.map(|role| {
                let (plugin, unanswered) = (plugin.clone(), Arc::new(Semaphore::new(MOST_UNANSWERED)));
                Arc::new(Hook { plugin, point, role, unanswered, store: store.clone(), owners: owners.clone() })
            }));
        }
        Self { all }
    }

    pub fn watch(&self, point: HookPoint) -> bool {
        self.all.iter().any(|hook| hook.point == point)
    }

    pub fn guard(&self, point: HookPoint) -> bool {
        self.at(point, HookRole::Guard).next().is_some()
    }

    /// Returns `subject` as the guards have left it, or why it is blocked. `fault` says what is wrong with a rewrite.
    pub async fn run<T: Serialize + DeserializeOwned>(
        &self,
        point: HookPoint,
        scene: Scene,
        subject: &T,
        fault: impl Fn(&T) -> Option<&'static str> + Sync,
    ) -> Result<T, Problem> {
        let parse = |subject: &Value| T::deserialize(subject).map_err(|error| error.to_string());
        let check = |subject: &Value| fault(&parse(subject)?).map_or(Ok(()), |fault| Err(fault.to_owned()));
        let subject = self.run_on_json(point, scene, json!(subject), &check).await?;
        parse(&subject).map_err(|why| Plugin::misfit(point.name(), why))
    }

    async fn run_on_json(
        &self,
        point: HookPoint,
        scene: Scene,
        mut subject: Value,
        check: &(dyn Fn(&Value) -> Result<(), String> + Sync),
    ) -> Result<Value, Problem> {
        for hook in self.at(point, HookRole::Guard) {
            match hook.judge(&scene, &mut subject, check).await {
                Ok(None) => {}
                Ok(Some(blocked)) => return Err(blocked),
                Err(problem) => return Err(hook.broken(problem).await),
            }
        }
        self.at(point, HookRole::Observe).for_each(|hook| hook.clone().observe(scene.message, event(&scene, &subject)));
        Ok(subject)
    }

    fn at(&self, point: HookPoint, role: HookRole) -> impl Iterator<Item = &Arc<Hook>> {
        self.all.iter().filter(move |hook| (hook.point, hook.role) == (point, role))
    }
}

impl Hook {
    /// Returns why it blocks, if it does.
    async fn judge(
        &self,
        scene: &Scene,
        subject: &mut Value,
        check: &(dyn Fn(&Value) -> Result<(), String> + Sync),
    ) -> Result<Option<Problem>, Problem> {
        let mut answer = self.ask(event(scene, subject)).await?;
        let (reason, action) = (reason_in(&answer), answer["action"].take());
        match action.as_str() {
            Some("pass") if reason.is_empty() => {}
            Some("pass") => self.note(scene.message, &format!("passed it{reason}")).await,
            Some("rewrite") => {
                for (key, value) in subject.as_object_mut().into_iter().flatten() {
                    answer.get_mut(key).into_iter().for_each(|new| *value = new.take());
                }
                check(subject).map_err(|why| Plugin::misfit(&self.tool(), why))?;
                self.note(scene.message, &format!("rewrote it{reason}")).await;
            }
            Some("block") => {
                let fix = format!("if it should have passed, change or disable the plugin {}", self.plugin.name());
                return Ok(Some(Problem::new(self.did(&format!("blocked it{reason}")), fix)));
            }
            _ => return Err(Plugin::misfit(&self.tool(), "its `action` is not pass, rewrite or block")),
        }
        Ok(None)
    }

    fn observe(self: Arc<Self>, message: Option<InboxId>, event: Value) {
        let turn = self.unanswered.clone().try_acquire_owned();
        let observed = async move {
            let answer = match turn {
                Ok(_turn) => self.ask(event).await,
                Err(_) => Err(Problem::new("it is too far behind", "make it quicker")),
            };
            match answer.map(|answer| reason_in(&answer)) {
                Ok(reason) if reason.is_empty() => {}
                Ok(reason) => self.note(message, &format!("saw it{reason}")).await,
                Err(problem) => {
                    let what = format!("was skipped, since {}", problem.cause);
                    if self.is_due_a_report() {
                        tracing::warn!("{}", self.did(&what));
                    }
                    self.note(message, &what).await;
                }
            }
        };
        tokio::spawn(observed.in_current_span());
    }

    async fn broken(&self, Problem { cause, fix }: Problem) -> Problem {
        let problem = Problem::new(self.did(&format!("blocked it, since {cause}")), &fix);
        tracing::warn!("{problem}");
        if let Some(owner) = self.owners.contact().await.filter(|_| self.is_due_a_report()) {
            let alert = owner.tell(&words::guard_is_broken(self.plugin.name(), self.point.name(), &cause, &fix));
            // The guard that has broken may be the one on delivery.
            self.record(Change::Say(Outgoing { is_screened: true, ..alert })).await;
        }
        problem
    }

    fn is_due_a_report(&self) -> bool {
        let mut last = self.plugin.reported_at[usize::from(self.role == HookRole::Guard)].lock();
        let is_due = last.is_none_or(|at| at.elapsed() > REPORT_EVERY);
        *last = if is_due { Some(Instant::now()) } else { *last };
        is_due
    }

    async fn ask(&self, event: Value) -> Result<Value, Problem> {
        let seconds = self.plugin.manifest()?.timeout.map_or(USUAL_SECONDS, u32::from);
        self.plugin.ask(&self.tool(), event, Duration::from_secs(seconds.into())).await
    }

    fn tool(&self) -> String {
        format!("{HOOK}{}", self.point.name())
    }

    fn did(&self, what: &str) -> String {
        format!("{}'s {} hook {what}", self.plugin.name(), self.point.name())
    }

    async fn note(&self, message: Option<InboxId>, what: &str) {
        if let Some(message) = message {
            self.record(Change::Annotate { message, note: self.did(what) }).await;
        }
    }

    async fn record(&self, change: Change) {
        if let Err(error) = self.store.apply(vec![change]).await {
            tracing::error!("{error}");
        }
    }
}

fn event(scene: &Scene, subject: &Value) -> Value {
    let fields = [&scene.facts, subject].into_iter().filter_map(Value::as_object).flatten();
    fields.map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// With the colon that leads up to it.
fn reason_in(answer: &Value) -> String {
    let reason = one_line(&mask(answer["reason"].as_str().unwrap_or_default()), LONGEST_REASON);
    if reason.is_empty() { reason } else { format!(": {}", text::visible(&reason)) }
}
