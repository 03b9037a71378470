//! The daemon on one platform: Olga owns it, Ana is a member, and the group is listed.

use super::*;
use crate::support::{Gateway, Value, assert_lacks, json, merge};

pub struct Trial<S: Server> {
    pub gw: Gateway,
    pub server: S,
}

impl<S: Server> Trial<S> {
    pub async fn start() -> Self {
        Self::start_with(json!({})).await
    }

    /// `settings` are laid over the platform's section.
    pub async fn start_with(settings: Value) -> Self {
        let mut trial = Self::prepare(settings).await;
        trial.run().await;
        trial
    }

    pub async fn prepare(settings: Value) -> Self {
        let (mut gw, server) = (Gateway::prepare().await, S::start().await);
        let owner = format!("{}:{}", S::NAME, server.id_of(Place::Private(Who::Olga)));
        gw.write(".env", format!("MODEL_API_KEY={}\n", crate::support::MODEL_KEY));
        gw.configure(json!({"owners": [owner], "platforms": {"telegram": null}}));
        gw.join(&server, settings);
        Self { gw, server }
    }

    /// Starts the daemon, and waits until it is connected.
    pub async fn run(&mut self) {
        let links = self.links();
        self.gw.spawn();
        self.until_linked_more_than(links).await;
        self.server.daemon_is_at(&self.gw.http_url()).await;
    }

    /// How often the daemon has connected, over all its runs.
    pub fn links(&self) -> usize {
        self.gw.log().matches(&format!("{}: connected as", S::NAME)).count()
    }

    pub async fn until_linked_more_than(&self, links: usize) {
        self.gw.until("it has connected", || self.links() > links).await;
    }

    /// Sends a message, waits until all is settled, and returns what the bot has said there since.
    pub async fn ask(&self, writing: Writing) -> Vec<Seen> {
        let (place, before) = (writing.place, self.server.seen(writing.place).len());
        self.tell(writing).await;
        self.gw.until("there is an answer", || self.server.seen(place).len() > before).await;
        self.server.seen(place).split_off(before)
    }

    /// Sends a message, and waits until all is settled.
    pub async fn tell(&self, writing: Writing) -> Posted {
        self.settled_after(self.server.post(writing)).await
    }

    /// Does something that sends the bot one event, and waits until that has a fate and every reply is sent.
    pub async fn settled_after<T>(&self, act: impl Future<Output = T>) -> T {
        let heard = "SELECT COUNT(*) FROM inbox WHERE stage <> 'dedupe' AND stage <> 'echo'";
        let before = self.gw.count(heard);
        let done = act.await;
        self.gw.until("the event is stored", || self.gw.count(heard) > before).await;
        self.gw.settle().await;
        done
    }

    /// Waits until the bot has said this there.
    pub async fn until_seen(&self, place: Place, words: &str) -> Seen {
        let found = || self.server.seen(place).into_iter().rfind(|seen| seen.text.contains(words));
        self.gw.until(&format!("{words:?} is seen"), || found().is_some()).await;
        found().unwrap()
    }

    pub fn texts(&self, place: Place) -> Vec<String> {
        self.server.seen(place).into_iter().map(|seen| seen.text).collect()
    }
}

impl<S: Server> Drop for Trial<S> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_lacks(self.gw.log(), &Vec::from_iter(self.server.secrets().iter().map(String::as_str)));
        }
    }
}

impl Gateway {
    /// Adds a platform to this profile, with Ana and the group listed.
    pub fn join<S: Server>(&mut self, server: &S, settings: Value) {
        let mut section = server.settings();
        section["allow_from"] = json!([server.id_of(Place::Private(Who::Ana))]);
        if !S::LACKS.contains(&Feature::Groups) {
            section["group_allow_from"] = json!([server.id_of(Place::Group)]);
        }
        merge(&mut section, settings);
        self.configure(json!({"platforms": {S::NAME: section}}));
        server.variables().iter().for_each(|(name, value)| self.add_secret(name, value));
    }

    /// Of the daemon that started last.
    pub fn http_url(&self) -> String {
        self.log().rsplit_once("http: ").unwrap().1.split([' ', '\n', '"']).next().unwrap().to_owned()
    }
}
