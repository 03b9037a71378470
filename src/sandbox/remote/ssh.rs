//! Another machine, through the `ssh` program. Each audience has a folder there, and nothing keeps it inside.

use std::ffi::OsString;

use async_trait::async_trait;

use super::client::Client;
use super::names::Names;
use super::script::{BOOT, quote};
use super::shell::Shell;
use super::{Fault, Host};
use crate::config::Profile;
use crate::message::Problem;
use crate::sandbox::{Confinement, Place};

/// These win over the user's config: nobody can answer a prompt, and nothing of this machine is lent to the host.
const OPTIONS: [&str; 8] = [
    "BatchMode=yes",
    "ConnectTimeout=20",
    "ServerAliveInterval=15",
    "ForwardAgent=no",
    "ForwardX11=no",
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
    "RequestTTY=no",
];

pub struct Ssh {
    client: Client,
    arguments: Vec<OsString>,
    host: String,
    folder: String,
    names: Names,
}

impl Ssh {
    pub fn new(profile: &Profile) -> Result<Self, Problem> {
        let settings = profile.settings.terminal.ssh.clone();
        let missing = || profile.file.blame(&["terminal", "backend"], "ssh needs terminal.ssh.host");
        let host = settings.host.ok_or_else(missing)?;
        let file = |path: std::path::PathBuf| match path.starts_with("~") {
            true => path.into_os_string(),
            false => std::path::absolute(profile.dir.join(&path)).unwrap_or(path).into_os_string(),
        };
        let given = [
            ("-l", settings.user.map(OsString::from)),
            ("-p", settings.port.map(|port| port.to_string().into())),
            ("-i", settings.key_file.map(file)),
            ("-F", settings.config_file.map(file)),
        ];
        let options = OPTIONS.into_iter().map(|option| ("-o", Some(option.into()))).chain(given);
        Ok(Self {
            client: Client::new("ssh", &["SSH_AUTH_SOCK"]),
            arguments: options.filter_map(|(flag, value)| Some([flag.into(), value?])).flatten().collect(),
            host,
            folder: settings.folder.unwrap_or_else(|| "~/talaria".into()),
            names: Names::of(profile),
        })
    }
}

#[async_trait]
impl Host for Ssh {
    fn confinement(&self) -> Confinement {
        Confinement::None(format!("over ssh, a command can do all that its account on {} can", self.host))
    }

    async fn open(&self, place: &Place, _has_network: bool) -> Result<Shell, Fault> {
        let folder = format!("{}/{}", self.folder, self.names.name(place).await?);
        let mut command = self.client.command();
        command.args(&self.arguments).args(["--", &self.host, &format!("exec sh -c {}", quote(BOOT))]);
        self.client.shell(&mut command, &folder)
    }

    fn fix(&self) -> String {
        format!(
            "check terminal.ssh in config.yaml, and that the daemon's user can run `ssh {}` without being asked anything",
            self.host
        )
    }
}
