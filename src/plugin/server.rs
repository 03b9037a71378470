//! A server as a source of tools. Its last catalogue is stored, so it starts only when one of them is called.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::catalogue::{Catalogue, digest, plain};
use super::offer::{Line, Offer};
use super::{Connection, Endpoint, Notification, Program, STARTED};
use crate::config::{Mask, McpServerSettings, ToolFilter};
use crate::message::{Audience, Problem};
use crate::sandbox::{Backend, Workspaces};
use crate::store::Store;
use crate::tool::{Source, Tool, ToolError, Workshop};

const USUAL_SECONDS: u32 = 120;
/// Of a server that runs in each audience's workspace.
const MOST_PROCESSES: usize = 8;

pub struct Server {
    pub name: String,
    /// A digest of its settings.
    pub fingerprint: String,
    prefix: String,
    filter: ToolFilter,
    store: Store,
    line: Arc<Line>,
    offers: Mutex<Option<Vec<Arc<Offer>>>>,
    listing: tokio::sync::Mutex<()>,
}

/// A server's connections, which its tools share.
pub struct Connections {
    /// A missing secret is reported at each use.
    endpoint: Result<Endpoint, Problem>,
    start_time: Duration,
    workspaces: Option<Arc<Workspaces>>,
    shared: OnceLock<Arc<Connection>>,
    /// The latest used is last.
    by_audience: Mutex<Vec<(Audience, Arc<Connection>)>>,
    may_have_changed: Arc<AtomicBool>,
}

impl Server {
    pub fn new(
        workshop: &Workshop,
        name: &str,
        settings: &McpServerSettings,
        endpoint: Result<Endpoint, Problem>,
    ) -> Self {
        let seconds = |given: Option<_>| Duration::from_secs(given.map_or(USUAL_SECONDS, u32::from).into());
        let connections = Connections {
            endpoint,
            start_time: seconds(settings.connect_timeout),
            workspaces: settings.workspace.0.then(|| workshop.workspaces.clone()),
            shared: OnceLock::new(),
            by_audience: Mutex::default(),
            may_have_changed: Arc::default(),
        };
        let line = Line {
            server: name.to_owned(),
            connections,
            timeout: seconds(settings.timeout),
            mask: Mask::of(&workshop.profile.name),
            backend: workshop.backend.clone(),
            workspaces: workshop.workspaces.clone(),
        };
        Self {
            name: name.to_owned(),
            fingerprint: Self::fingerprint_of(settings),
            prefix: Self::prefix_of(name),
            filter: settings.tools.clone(),
            store: workshop.store.clone(),
            line: Arc::new(line),
            offers: Mutex::default(),
            listing: tokio::sync::Mutex::default(),
        }
    }

    pub fn prefix_of(name: &str) -> String {
        format!("mcp__{}__", plain(name))
    }

    pub fn fingerprint_of(settings: &McpServerSettings) -> String {
        digest(&format!("{settings:?}"))
    }

    pub fn endpoint(&self) -> Result<&Endpoint, Problem> {
        self.line.connections.endpoint.as_ref().map_err(Problem::clone)
    }

    pub fn connection(&self) -> Result<Arc<Connection>, Problem> {
        self.line.connections.shared()
    }

    pub fn timeout(&self) -> Duration {
        self.line.timeout
    }

    /// Asks the server itself.
    pub async fn refresh(&self) -> Result<Vec<Arc<dyn Tool>>, Problem> {
        let (connections, connection) = (&self.line.connections, self.connection()?);
        connection.start().await?;
        connections.may_have_changed.store(false, Ordering::Relaxed);
        let catalogue = Catalogue::of(&connection, self.timeout()).await;
        if connections.workspaces.is_some() {
            connection.stop().await;
        }
        let catalogue = catalogue?;
        let body = self.line.mask.apply(&serde_json::json!(catalogue).to_string()).into_owned();
        self.store.set_catalogue(&self.name, &self.fingerprint, body).await?;
        Ok(self.adopt(&catalogue))
    }

    /// What it last offered, without asking it.
    pub async fn remembered(&self) -> Result<Vec<Arc<dyn Tool>>, Problem> {
        if let Some(offers) = &*self.offers.lock() {
            return Ok(as_tools(offers));
        }
        let stored = self.store.catalogue(&self.name, &self.fingerprint).await?;
        Ok(stored
            .and_then(|body| serde_json::from_str(&body).ok())
            .map(|stored| self.adopt(&stored))
            .unwrap_or_default())
    }

    fn adopt(&self, catalogue: &Catalogue) -> Vec<Arc<dyn Tool>> {
        let entries = catalogue.entries(&self.prefix, &self.filter).into_iter();
        let offers = entries.map(|entry| Arc::new(Offer { entry, line: self.line.clone() })).collect();
        as_tools(self.offers.lock().insert(offers))
    }
}

fn as_tools(offers: &[Arc<Offer>]) -> Vec<Arc<dyn Tool>> {
    offers.iter().map(|offer| offer.clone() as _).collect()
}

#[async_trait]
impl Source for Server {
    fn prefix(&self) -> &str {
        &self.prefix
    }

    fn known(&self, name: &str) -> Option<Arc<dyn Tool>> {
        self.offers.lock().iter().flatten().find(|offer| offer.entry.spec.name == name).map(|offer| offer.clone() as _)
    }

    async fn tools(&self) -> Result<Vec<Arc<dyn Tool>>, ToolError> {
        let _one_at_a_time = self.listing.lock().await;
        let known = self.remembered().await.map_err(|problem| self.line.failure(problem))?;
        if !known.is_empty() && !self.line.connections.may_have_changed.load(Ordering::Relaxed) {
            return Ok(known);
        }
        match self.refresh().await {
            Err(problem) if known.is_empty() => Err(self.line.failure(problem)),
            refreshed => Ok(refreshed.unwrap_or(known)),
        }
    }
}

impl Connections {
    pub fn sandbox(&self) -> Option<&dyn Backend> {
        self.program().map(|program| &*program.sandbox as _)
    }

    pub fn of(&self, audience: &Audience) -> Result<Arc<Connection>, Problem> {
        let (Some(workspaces), Some(program)) = (&self.workspaces, self.program()) else { return self.shared() };
        let mut running = self.by_audience.lock();
        let connection = match running.iter().position(|(known, _)| known == audience) {
            Some(at) => running.remove(at).1,
            None => {
                let place = workspaces.place(audience, false).map_err(|error| Problem::new(error.0, "try again"))?;
                let name = format!("{}:{audience}", program.name);
                self.watched(Endpoint::Program(Program { name, folder: place.workspace, ..program.clone() }))
            }
        };
        running.push((audience.clone(), connection.clone()));
        let surplus = running.len().saturating_sub(MOST_PROCESSES);
        running.drain(..surplus);
        Ok(connection)
    }

    /// Where each audience has a process, this one only lists the tools, out of every audience's reach.
    fn shared(&self) -> Result<Arc<Connection>, Problem> {
        let endpoint = self.endpoint.as_ref().map_err(Problem::clone)?;
        let connect = || match self.workspaces {
            Some(_) => Arc::new(Connection::new(endpoint.clone(), self.start_time)),
            None => self.watched(endpoint.clone()),
        };
        Ok(self.shared.get_or_init(connect).clone())
    }

    fn program(&self) -> Option<&Program> {
        if let Ok(Endpoint::Program(program)) = &self.endpoint { Some(program) } else { None }
    }

    fn watched(&self, endpoint: Endpoint) -> Arc<Connection> {
        let ((listener, mut heard), flag) = (mpsc::channel(16), self.may_have_changed.clone());
        tokio::spawn(async move {
            while let Some(Notification { method, .. }) = heard.recv().await {
                flag.fetch_or(method == STARTED || method == "notifications/tools/list_changed", Ordering::Relaxed);
            }
        });
        Arc::new(Connection::new(endpoint, self.start_time).notifying(listener))
    }
}
