//! One profile's task: starts it, gives it each new config, and stops it. A bad edit leaves the last good one running.

use std::net::SocketAddr;
use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::links::Links;
use super::switchboard::{Desk, Switchboard};
use super::{Gateway, Lock, NO_PLATFORM, Parts, report, scheduler};
use crate::config::{AccessSettings, Home, Profile};
use crate::job::{Author, JobError};
use crate::message::{OwnerContact, PlatformName, Problem, words};
use crate::store::Change;

/// The fleet sends at most one each time it looks, so the channel cannot fill.
pub enum Order {
    /// `taken` are the platforms whose bot account another profile holds.
    Serve {
        profile: Box<Profile>,
        taken: Vec<(&'static str, Problem)>,
    },
    Broken(Problem),
    Pause,
    /// Another process has left work in the store.
    Ring,
}

struct Running {
    gateway: Arc<Gateway>,
    parts: Arc<Parts>,
    links: Links,
    /// None until the config's jobs are in the store.
    scheduler: Option<AbortOnDropHandle<()>>,
    http: Option<(SocketAddr, crate::http::Server)>,
    _held: Lock,
}

struct Served {
    home: Home,
    board: Arc<Switchboard>,
    running: Option<Running>,
}

/// Serves until `orders` closes. `started` is told how the first order went.
pub async fn serve(
    home: Home,
    board: Arc<Switchboard>,
    mut orders: mpsc::UnboundedReceiver<Order>,
    mut started: Option<oneshot::Sender<Result<(), Problem>>>,
) {
    let span =
        if home.is_default() { tracing::Span::none() } else { tracing::error_span!("profile", name = %home.name()) };
    let mut served = Served { home, board, running: None };
    let life = async {
        while let Some(order) = orders.recv().await {
            match (served.obey(order).await, started.take()) {
                (outcome, Some(started)) => drop(started.send(outcome)),
                (Err(problem), None) => served.keep_the_last_good(problem).await,
                (Ok(()), None) => {}
            }
        }
        served.stop(None).await;
    };
    life.instrument(span).await;
}

impl Served {
    async fn obey(&mut self, order: Order) -> Result<(), Problem> {
        match (order, &self.running) {
            (Order::Serve { .. }, Some(_)) if !self.home.dir().join("config.yaml").exists() => {
                return Err(Problem::new(format!("{}/config.yaml has gone", self.home.dir().display()), "put it back"));
            }
            (Order::Serve { profile, taken }, _) => return self.configure(*profile, taken).await,
            (Order::Broken(problem), _) => return Err(problem),
            (Order::Pause, _) => {
                tracing::info!("paused");
                self.stop(Some(Desk::Paused)).await;
            }
            (Order::Ring, Some(running)) => running.gateway.take_up_work(),
            (Order::Ring, None) => {}
        }
        Ok(())
    }

    async fn configure(&mut self, profile: Profile, taken: Vec<(&'static str, Problem)>) -> Result<(), Problem> {
        let (board, earlier, profile) =
            (self.board.clone(), self.running.as_ref().map(|running| running.parts.clone()), Arc::new(profile));
        let (is_first, to_build) = (earlier.is_none(), profile.clone());
        let built = tokio::task::spawn_blocking(move || Parts::succeeding(earlier.as_deref(), &to_build, &board)).await;
        let mut parts =
            built.map_err(|panic| Problem::new(format!("building it panicked: {panic}"), "report it"))??;
        for (platform, problem) in taken {
            parts
                .platforms
                .iter_mut()
                .filter(|(kind, _)| kind.name == platform)
                .for_each(|(_, built)| *built = Err(problem.clone()));
        }
        if let Some(running) = &mut self.running {
            running.links.carry_over(&profile, &mut parts).await;
            parts.owners.keep_code_of(&running.parts.owners);
        }
        let parts = Arc::new(parts);
        let platforms: Vec<_> = parts
            .platforms
            .iter()
            .filter_map(|(kind, built)| Some((PlatformName::new(kind.name), built.clone().ok()?)))
            .collect();
        let running = match self.running.take() {
            Some(running) => {
                running.gateway.configure(&profile, &parts, platforms.clone());
                Running { parts: parts.clone(), ..running }
            }
            None => {
                let held = Lock::profile(self.home.dir())?;
                parts.store.abandon_open_calls().await?;
                let gateway = Gateway::start(&profile, &parts, platforms.clone()).await?;
                Running {
                    gateway,
                    parts: parts.clone(),
                    links: Links::default(),
                    scheduler: None,
                    http: None,
                    _held: held,
                }
            }
        };
        let running = self.running.insert(running);
        let declared = parts.jobs.declare(&parts.declared_jobs, &Author::local(parts.owners.local())).await;
        running.scheduler.get_or_insert_with(|| {
            AbortOnDropHandle::new(tokio::spawn(scheduler::keep_time(running.gateway.clone()).in_current_span()))
        });
        self.board.set(&profile.name, Some(Desk::Open(running.gateway.clone())));
        self.board.lend_accounts();
        let store = &parts.store;
        let _ = (store.clear_health(running.links.names()).await, parts.owners.inherit_local().await);
        tracing::info!("{} {}", if is_first { "serving" } else { "reloaded" }, profile.dir.display());
        report_parts(&parts).await;
        if let Err(JobError(why)) = declared {
            report(store, "jobs", Err(Problem::new(why.to_string(), "change it in config.yaml"))).await;
        }
        for problem in running.gateway.setup().webhooks.iter().filter_map(|hook| hook.secret.clone().err()) {
            report(store, "webhooks", Err(problem)).await;
        }
        if self.home.is_default() {
            let address = profile.settings.http.listen.0;
            let server = match running.http.take().filter(|(wanted, _)| *wanted == address) {
                Some((_, server)) => Ok(server),
                None => crate::http::serve(address, self.home.clone(), self.board.clone()).await,
            };
            report(
                store,
                "http",
                server.as_ref().map(|server| format!("http://{}", server.address)).map_err(Problem::clone),
            )
            .await;
            running.http = server.ok().map(|server| (address, server));
        }
        for platform in platforms {
            running.links.connect(&profile, platform, &running.gateway, &self.board);
        }
        Ok(())
    }

    async fn keep_the_last_good(&self, problem: Problem) {
        let Some(Running { parts, .. }) = &self.running else {
            tracing::error!("not served until its files change: {problem}");
            return self.board.set(self.home.name(), Some(Desk::Broken));
        };
        if let Some(owner) = parts.owners.contact().await {
            let text = words::edit_refused(&problem.cause, &problem.fix);
            let _ = parts.store.apply(vec![Change::Say(owner.tell(&text))]).await;
        }
        report(
            &parts.store,
            "config",
            Err(Problem { cause: format!("the last good settings are in use, since {}", problem.cause), ..problem }),
        )
        .await;
    }

    async fn stop(&mut self, desk: Option<Desk>) {
        if let Some(running) = &mut self.running {
            running.scheduler = None;
            running.links.end().await;
        }
        self.board.set(self.home.name(), desk);
        if let Some(running) = self.running.take() {
            running.gateway.close().await;
            self.board.lend_accounts();
        }
    }
}

async fn report_parts(parts: &Parts) {
    let store = &parts.store;
    report(store, "model", parts.models.readiness()).await;
    if parts.policies.is_empty() {
        report(store, "platforms", Ok(NO_PLATFORM.into())).await;
    }
    for (kind, problem) in parts.platforms.iter().filter_map(|(kind, built)| Some((kind, built.clone().err()?))) {
        report(store, kind.name, Err(problem)).await;
    }
    for plugin in &parts.plugins.all {
        report(store, &format!("plugin {}", plugin.name()), plugin.manifest().map(|_| "enabled".into())).await;
    }
    for (platform, policy) in &parts.policies {
        if let Some(host) = &policy.via {
            report(store, platform.as_str(), Ok(format!("fronted by profile {host}"))).await;
        }
        if policy.is_half_open() {
            report(store, "access", Err(half_open(platform))).await;
        }
    }
}

pub fn half_open(platform: &PlatformName) -> Problem {
    let fix = format!(
        "set {}=true in this profile's .env, if anyone at all should be let in",
        AccessSettings::open_switch(platform.as_str())
    );
    Problem::new(
        format!("a policy of {platform} is `open` but its second switch is off, so only those listed are admitted"),
        fix,
    )
}
