//! Docker and Podman. An audience's container lives for as long as the daemon holds its input open.

use std::sync::Arc;

use async_trait::async_trait;

use super::container::{Containers, WORKSPACE};
use super::names::Names;
use super::pool::{Machine, Pool};
use super::script::BOOT;
use super::shell::{Heard, Remarks, Shell};
use super::{DEFAULT_IMAGE, Fault, Host};
use crate::config::Profile;
use crate::sandbox::{Confinement, Place};

const NEEDS: [&str; 8] = [
    "DOCKER_HOST",
    "DOCKER_CONTEXT",
    "DOCKER_CONFIG",
    "DOCKER_CERT_PATH",
    "DOCKER_TLS_VERIFY",
    "CONTAINERS_CONF",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
];
/// As process 1, a shell that waits for `cat` also reaps the orphans of commands.
const KEEPER: &str = "echo ready; cat >/dev/null; exit";

pub struct Docker {
    containers: Arc<Containers>,
    image: String,
    names: Names,
    pool: Pool<Container>,
}

impl Docker {
    pub fn new(profile: &Profile) -> Self {
        let settings = &profile.settings.terminal.docker;
        Self {
            containers: Arc::new(Containers::new(profile, settings, &NEEDS)),
            image: settings.image.clone().unwrap_or_else(|| DEFAULT_IMAGE.into()),
            names: Names::of(profile),
            pool: Pool::new(profile),
        }
    }

    async fn start(&self, place: &Place, name: &str, has_network: bool) -> Result<Container, Fault> {
        let Containers { client, limits, .. } = &*self.containers;
        // Its predecessor may still be stopping.
        let name = format!("{name}-{:08x}", fastrand::u32(..));
        let folders = self.containers.folders(place).await?;
        let mut run = client.command();
        run.args(["run", "--rm", "--interactive", "--log-driver=none", "--name", &name]);
        run.args(["--cap-drop=ALL", "--security-opt=no-new-privileges"]).args(limits).arg(self.user().await?);
        run.args((!has_network).then_some("--network=none"));
        run.arg(format!("--volume={}:{WORKSPACE}:z", folders.workspace));
        run.arg(format!("--volume={}:/tmp:z", folders.scratch));
        run.arg(format!("--env=HOME={WORKSPACE}")).args(["--entrypoint=sh", "--", &self.image, "-c", KEEPER]);

        let (mut keeper, mut remarks) = (client.shell(&mut run, WORKSPACE)?, Remarks::default());
        loop {
            match keeper.heard.recv().await {
                Some(Heard::Output(_)) => return Ok(Container { containers: self.containers.clone(), name, keeper }),
                Some(Heard::Remark(remark)) => remarks.add(&remark),
                None => return Err(remarks.fault()),
            }
        }
    }

    /// Without capabilities only the workspace's owner can enter it. Under a rootless engine, that is root inside.
    async fn user(&self) -> Result<String, Fault> {
        let client = &self.containers.client;
        let info = client.command().args(["info", "--format", "{{json .}}"]).output().await;
        let info = info.map_err(|error| client.cannot_run(&error))?.stdout;
        let info = String::from_utf8_lossy(&info);
        let is_rootless = info.contains("name=rootless") || info.contains(r#""rootless":true"#);
        let (user, group) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
        Ok(if is_rootless { "--user=0:0".into() } else { format!("--user={user}:{group}") })
    }
}

#[async_trait]
impl Host for Docker {
    fn confinement(&self) -> Confinement {
        self.containers.confinement("docker")
    }

    async fn open(&self, place: &Place, has_network: bool) -> Result<Shell, Fault> {
        let (name, has_network) = (self.names.name(place).await?, has_network && self.containers.allows_network);
        // Commands in one container can read each other's environment, and only trusted ones are passed secrets.
        let key = format!("{name} {has_network} {}", place.is_trusted);
        self.pool.shell(&key, self.start(place, &name, has_network)).await
    }

    fn fix(&self) -> String {
        let program = self.containers.client.program.display();
        format!("check terminal.docker in config.yaml, and that the daemon's user can `{program} run {}`", self.image)
    }
}

struct Container {
    containers: Arc<Containers>,
    name: String,
    keeper: Shell,
}

#[async_trait]
impl Machine for Container {
    async fn shell(self: Arc<Self>) -> Result<Shell, Fault> {
        if self.keeper.heard.is_closed() {
            return Err(Fault::Failed("the container has stopped".into()));
        }
        let client = &self.containers.client;
        client.shell(client.command().args(["exec", "--interactive", &self.name, "sh", "-c", BOOT]), WORKSPACE)
    }
}
