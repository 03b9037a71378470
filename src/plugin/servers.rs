//! A profile's servers. Building them starts nothing.

use std::sync::Arc;

use super::catalogue::plain;
use super::notebook::Elsewhere;
use super::{Server, settings};
use crate::config::SetupError;
use crate::memory::Notebook;
use crate::message::Problem;
use crate::sandbox;
use crate::tool::{Source, Workshop};

#[derive(Default)]
pub struct Servers {
    /// Those that are enabled.
    pub all: Vec<Arc<Server>>,
    keeper_of_notes: Option<String>,
    pub notebook: Option<Arc<dyn Notebook>>,
}

impl Servers {
    /// Those of `earlier` whose settings are the same go on running.
    pub fn of(workshop: &Workshop, earlier: Option<&Self>) -> Result<Self, Problem> {
        let profile = workshop.profile;
        let (listed, keeper) = (&profile.settings.mcp_servers, &profile.settings.memory_server);
        if listed.is_empty() && keeper.is_none() {
            return Ok(Self::default());
        }
        let (sandbox, mut all) = (sandbox::local(profile)?, Vec::<Arc<Server>>::new());
        for (name, settings) in listed.iter().filter(|(_, settings)| settings.enabled.is_none_or(|flag| flag.0)) {
            if let Some(twin) = all.iter().find(|server| plain(&server.name).eq_ignore_ascii_case(&plain(name))) {
                let fault = format!("its name is too like `{}`; rename one", twin.name);
                return Err(profile.file.blame(&["mcp_servers", name], &fault));
            }
            let endpoint = SetupError::tolerate(settings::endpoint(profile, name, settings, &sandbox))?;
            let fingerprint = Server::fingerprint_of(settings);
            let mut running = earlier.iter().flat_map(|earlier| &earlier.all);
            let same = running.find(|server| server.name == *name && server.fingerprint == fingerprint).cloned();
            all.push(same.unwrap_or_else(|| Arc::new(Server::new(workshop, name, settings, endpoint))));
        }
        let mut servers = Self { all, keeper_of_notes: keeper.clone(), notebook: None };
        if let Some(name) = keeper {
            let server = servers.named(name).filter(|_| listed.get(name).is_some_and(|settings| !settings.workspace.0));
            let fault = format!("`{name}` must be one of mcp_servers, enabled and without `workspace: true`");
            let server = server.cloned().ok_or_else(|| profile.file.blame(&["memory_server"], &fault))?;
            servers.notebook = Some(Arc::new(Elsewhere { server, profile: profile.name.clone() }));
        }
        Ok(servers)
    }

    pub fn named(&self, name: &str) -> Option<&Arc<Server>> {
        self.all.iter().find(|server| server.name == name)
    }

    /// Never the keeper of notes, whose tools would read any audience's.
    pub fn sources(&self) -> Vec<Arc<dyn Source>> {
        let offered = self.all.iter().filter(|server| Some(&server.name) != self.keeper_of_notes.as_ref());
        offered.map(|server| server.clone() as _).collect()
    }

    /// Starts a server and lists its tools. Returns their names.
    pub async fn examine(&self, server: &Server) -> Result<Vec<String>, Problem> {
        let names: Vec<_> = server.refresh().await?.iter().map(|tool| tool.spec().name).collect();
        let lacks = |tool: &&str| server.known(&format!("{}{tool}", server.prefix())).is_none();
        match Elsewhere::TOOLS.into_iter().find(lacks).filter(|_| Some(&server.name) == self.keeper_of_notes.as_ref()) {
            Some(tool) => {
                Err(Problem::new(format!("it has no `{tool}`"), "docs/mcp.md says what a memory_server needs"))
            }
            None => Ok(names),
        }
    }
}
