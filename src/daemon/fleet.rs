//! Watches the home, and tells each profile's task what has changed. It never waits for one, so none can hold up another.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::accounts::Accounts;
use super::doorbell;
use super::parts::load_aside;
use super::served::{self, Order};
use super::switchboard::{Desk, Switchboard};
use crate::config::Home;
use crate::message::{Problem, ProfileName};

const LOOK_EVERY: Duration = Duration::from_millis(500);
const WATCHED: [&str; 5] = ["config.yaml", ".env", "secrets.age", "SOUL.md", "paused"];

/// A file's identity, size and time of last change, which a change of mode moves too.
type Stamp = Option<(u64, u64, i64, i64)>;

#[derive(Clone, PartialEq)]
struct Sighting {
    files: [Stamp; WATCHED.len()],
    doorbell: Stamp,
}

type Survey = BTreeMap<ProfileName, (Home, Sighting)>;

struct Member {
    orders: mpsc::UnboundedSender<Order>,
    applied: Option<Sighting>,
    /// Its bot account is another profile's, so it is tried again whenever any profile changes.
    is_contested: bool,
}

pub struct Fleet {
    home: Home,
    board: Arc<Switchboard>,
    members: BTreeMap<ProfileName, Member>,
    accounts: Accounts,
    last_survey: Survey,
    tasks: JoinSet<()>,
}

impl Fleet {
    /// Fails if the default profile cannot start.
    pub async fn start(home: Home) -> Result<Self, Problem> {
        home.profiles()
            .into_iter()
            .filter_map(Result::err)
            .for_each(|problem| tracing::warn!("a folder is skipped: {problem}"));
        let (members, accounts, board, tasks) = Default::default();
        let mut fleet = Self { last_survey: survey(&home), home, board, members, accounts, tasks };
        let (started, outcome) = tokio::sync::oneshot::channel();
        fleet.last_survey.keys().for_each(|name| fleet.board.set(name, Some(Desk::Starting)));
        let (orders, waiting) = mpsc::unbounded_channel();
        fleet.tasks.spawn(served::serve(fleet.home.clone(), fleet.board.clone(), waiting, Some(started)));
        fleet.members.insert(fleet.home.name().clone(), Member { orders, applied: None, is_contested: false });
        let mut first = fleet.last_survey.clone();
        first.retain(|_, (home, _)| home.is_default());
        fleet.apply(&first).await;
        outcome.await.map_err(|_| Problem::new("the default profile could not start", "look in the log above"))??;
        fleet.apply(&fleet.last_survey.clone()).await;
        Ok(fleet)
    }

    pub async fn watch(&mut self) -> std::convert::Infallible {
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let home = self.home.clone();
            let Ok(mut now) = tokio::task::spawn_blocking(move || survey(&home)).await else { continue };
            let before = std::mem::replace(&mut self.last_survey, now.clone());
            let members = self.members.len();
            self.members.retain(|name, _| now.contains_key(name));
            if self.members.len() < members {
                self.accounts.retain(|name| now.contains_key(name));
                self.retry_contested();
            }
            // An editor may be halfway through saving, so files are read only once they have stood still.
            now.retain(|name, (_, sighting)| {
                before.get(name).is_some_and(|(_, earlier)| earlier.files == sighting.files)
            });
            self.apply(&now).await;
            while self.tasks.try_join_next().is_some() {}
        }
    }

    /// Waits until every profile has finished or parked its turns.
    pub async fn stop(mut self) {
        self.members.clear();
        while self.tasks.join_next().await.is_some() {}
    }

    async fn apply(&mut self, survey: &Survey) {
        for (name, (home, sighting)) in survey {
            if self.members.get(name).is_none_or(|member| member.orders.is_closed()) {
                let (orders, waiting) = mpsc::unbounded_channel();
                self.tasks.spawn(served::serve(home.clone(), self.board.clone(), waiting, None));
                self.members.insert(name.clone(), Member { orders, applied: None, is_contested: false });
            }
            let order = match self.members.get(name).and_then(|member| member.applied.as_ref()) {
                Some(applied) if applied == sighting => continue,
                Some(applied) if applied.files == sighting.files => Order::Ring,
                _ => self.order_for(home).await,
            };
            if let Some(member) = self.members.get_mut(name) {
                member.applied = Some(sighting.clone());
                let _ = member.orders.send(order);
            }
        }
    }

    async fn order_for(&mut self, home: &Home) -> Order {
        let name = home.name();
        let held = self.accounts.of(name);
        let order = if home.pause_mark().exists() {
            self.accounts.retain(|other| other != name);
            Order::Pause
        } else {
            match load_aside(home).await {
                Ok(profile) => Order::Serve { taken: self.accounts.claim(&profile), profile: Box::new(profile) },
                Err(problem) => Order::Broken(problem),
            }
        };
        if self.accounts.of(name) != held {
            self.retry_contested();
        }
        if let Some(member) = self.members.get_mut(name) {
            member.is_contested = matches!(&order, Order::Serve { taken, .. } if !taken.is_empty());
        }
        order
    }

    fn retry_contested(&mut self) {
        self.members.values_mut().filter(|member| member.is_contested).for_each(|member| member.applied = None);
    }
}

fn survey(home: &Home) -> Survey {
    let sighting = |home: Home| {
        let stamp = |name: &str| {
            home.dir().join(name).metadata().ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
        };
        let sighting = Sighting { files: WATCHED.map(stamp), doorbell: stamp(doorbell::FILE) };
        (home.name().clone(), (home, sighting))
    };
    home.profiles().into_iter().flatten().map(sighting).collect()
}
