//! What the container backends share: their client, their limits and the two folders that they are lent.

use std::io;
use std::path::{Path, PathBuf};

use super::Fault;
use super::client::Client;
use crate::config::{ContainerSettings, Profile};
use crate::sandbox::{Confinement, Place, Workspaces};

pub const WORKSPACE: &str = "/workspace";

pub struct Containers {
    pub client: Client,
    pub allows_network: bool,
    /// Spelled alike by all four programs.
    pub limits: Vec<String>,
    profile_dir: PathBuf,
}

/// Absolute paths on this machine.
pub struct Folders {
    pub workspace: String,
    /// For `/tmp`, which the audience's commands and file tools must share though they run in different containers.
    pub scratch: String,
}

impl Containers {
    pub fn new(profile: &Profile, settings: &ContainerSettings, needs: &[&'static str]) -> Self {
        let terminal = &profile.settings.terminal;
        let limits = [
            format!("--memory={}m", terminal.max_memory_mb),
            format!("--memory-swap={}m", terminal.max_memory_mb),
            format!("--pids-limit={}", terminal.max_processes),
        ];
        let needs = [&["XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"], needs].concat();
        Self {
            client: Client::new(settings.program.clone().unwrap_or_else(|| terminal.backend.clone().into()), &needs),
            allows_network: settings.network.0,
            limits: if settings.limits.0 { limits.into() } else { Vec::new() },
            profile_dir: profile.dir.clone(),
        }
    }

    pub fn confinement(&self, section: &str) -> Confinement {
        if !self.allows_network {
            return Confinement::Full;
        }
        Confinement::FilesOnly(format!(
            "a container with network can reach private addresses, unless terminal.{section}.network is false"
        ))
    }

    pub async fn folders(&self, place: &Place) -> Result<Folders, Fault> {
        let name = Workspaces::lasting_name(&self.profile_dir, &place.audience)?;
        let scratch = self.profile_dir.join("container-tmp").join(name);
        Ok(Folders { workspace: mountable(&place.workspace).await?, scratch: mountable(&scratch).await? })
    }
}

async fn mountable(folder: &Path) -> Result<String, Fault> {
    let found = async {
        tokio::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder).await?;
        let path = tokio::fs::canonicalize(folder).await?.into_os_string().into_string().ok();
        path.filter(|path| !path.contains([':', ','])).ok_or_else(|| io::Error::other("its path has a `:` or a `,`"))
    };
    found.await.map_err(|error| Fault::Failed(format!("cannot mount {}: {error}", folder.display())))
}
