//! Singularity and Apptainer. They start quickly, so each command has a container that ends with it.

use async_trait::async_trait;

use super::container::{Containers, Folders, WORKSPACE};
use super::script::BOOT;
use super::shell::Shell;
use super::{Fault, Host};
use crate::config::Profile;
use crate::message::Problem;
use crate::sandbox::{Confinement, Place};

const NEEDS: [&str; 4] = ["APPTAINER_CACHEDIR", "APPTAINER_TMPDIR", "SINGULARITY_CACHEDIR", "SINGULARITY_TMPDIR"];

pub struct Singularity {
    containers: Containers,
    image: String,
}

impl Singularity {
    pub fn new(profile: &Profile) -> Result<Self, Problem> {
        let settings = &profile.settings.terminal.singularity;
        let missing = || profile.file.blame(&["terminal", "backend"], "it needs terminal.singularity.image");
        let image = settings.image.clone().ok_or_else(missing)?;
        Ok(Self { containers: Containers::new(profile, settings, &NEEDS), image })
    }
}

#[async_trait]
impl Host for Singularity {
    fn confinement(&self) -> Confinement {
        self.containers.confinement("singularity")
    }

    async fn open(&self, place: &Place, has_network: bool) -> Result<Shell, Fault> {
        let Containers { client, limits, allows_network, .. } = &self.containers;
        let Folders { workspace, scratch } = self.containers.folders(place).await?;
        let mut exec = client.command();
        // Unless told otherwise it mounts the home, and whatever the administrator has listed.
        exec.args(["--silent", "exec", "--containall", "--no-mount=bind-paths,hostfs,cwd", "--no-privs"]).args(limits);
        if !(has_network && *allows_network) {
            exec.args(["--net", "--network=none"]);
        }
        exec.arg(format!("--home={workspace}:{WORKSPACE}")).arg(format!("--bind={scratch}:/tmp"));
        client.shell(exec.args(["--", &self.image, "sh", "-c", BOOT]), WORKSPACE)
    }

    fn fix(&self) -> String {
        format!(
            "check that the daemon's user can `{} exec {} true`; without cgroups, set terminal.singularity.limits to false",
            self.containers.client.program.display(),
            self.image
        )
    }
}
