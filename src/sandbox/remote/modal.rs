//! Modal, whose API is gRPC with no public contract. A Python child speaks it through the official package.

use async_trait::async_trait;
use secrecy::{ExposeSecret, SecretString};

use super::client::Client;
use super::names::Names;
use super::script::BOOT;
use super::shell::Shell;
use super::{DEFAULT_IMAGE, Fault, Host};
use crate::config::Profile;
use crate::message::Problem;
use crate::sandbox::{Confinement, Place};

pub struct Modal {
    client: Client,
    image: String,
    idle_seconds: String,
    tokens: [(&'static str, Result<SecretString, Problem>); 2],
    names: Names,
}

impl Modal {
    pub fn new(profile: &Profile) -> Self {
        let terminal = &profile.settings.terminal;
        Self {
            client: Client::new(terminal.modal.python.clone().unwrap_or_else(|| "python3".into()), &[]),
            image: terminal.modal.image.clone().unwrap_or_else(|| DEFAULT_IMAGE.into()),
            idle_seconds: terminal.idle_seconds.0.to_string(),
            tokens: ["MODAL_TOKEN_ID", "MODAL_TOKEN_SECRET"].map(|key| (key, profile.secrets.require(key))),
            names: Names::of(profile),
        }
    }
}

#[async_trait]
impl Host for Modal {
    fn confinement(&self) -> Confinement {
        Confinement::Full
    }

    async fn open(&self, place: &Place, _has_network: bool) -> Result<Shell, Fault> {
        let mut python = self.client.command();
        for (key, token) in self.tokens.clone() {
            python.env(key, token?.expose_secret());
        }
        let name = self.names.name(place).await?;
        python.args(["-c", include_str!("modal_shell.py"), &name, &self.image, &self.idle_seconds, BOOT]);
        self.client.shell(&mut python, "~")
    }

    fn fix(&self) -> String {
        format!(
            "run `{} -m pip install modal`, and check MODAL_TOKEN_ID and MODAL_TOKEN_SECRET in .env and terminal.modal in config.yaml",
            self.client.program.display()
        )
    }
}
