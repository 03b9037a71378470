//! Runs a job's script as the `terminal` tool would, but to its end and with no model.

use std::sync::Arc;
use std::time::Duration;

use secrecy::SecretString;
use tokio::sync::watch;

use super::session::{End, Session};
use super::{need, wording};
use crate::config::Mask;
use crate::message::{Audience, ToolCall};
use crate::sandbox::{Backend, Command, Process, Workspaces};
use crate::tool::{Need, ToolError, Workshop};

pub struct Scripts {
    backend: Arc<dyn Backend>,
    workspaces: Arc<Workspaces>,
    secrets: Vec<(String, SecretString)>,
    lifetime: Duration,
    mask: Mask,
}

impl Scripts {
    pub fn new(Workshop { profile, backend, workspaces, .. }: &Workshop) -> Self {
        let settings = &profile.settings.terminal;
        let passed = settings.env_passthrough.0.iter();
        Self {
            backend: Arc::clone(backend),
            workspaces: Arc::clone(workspaces),
            secrets: passed.filter_map(|name| Some((name.clone(), profile.secrets.get(name)?))).collect(),
            lifetime: Duration::from_secs(settings.max_seconds.get().into()),
            mask: Mask::of(&profile.name),
        }
    }

    /// The call that a script amounts to, so that the rules for `terminal` hold for it.
    pub fn call(script: &str) -> ToolCall {
        let arguments = serde_json::json!({ "command": script }).to_string();
        ToolCall { id: "script".into(), name: "terminal".into(), arguments, flaw: None }
    }

    pub async fn need(&self) -> Need {
        need(&*self.backend, false).await
    }

    /// Fails unless it exits with 0.
    pub async fn run(&self, script: &str, audience: &Audience, is_trusted: bool) -> Result<String, ToolError> {
        let env = if is_trusted { self.secrets.clone() } else { Vec::new() };
        let command = Command { script: script.into(), env, has_network: true, ..Command::default() };
        let Process { output, control, .. } =
            self.backend.spawn(&self.workspaces.place(audience, is_trusted)?, command).await?;
        let session = Session {
            id: String::new(),
            command: script.into(),
            is_trusted,
            is_widened: false,
            mask: self.mask.clone(),
            input: None.into(),
            kill: Default::default(),
            is_abandoned: Default::default(),
            capture: Default::default(),
            denials: Default::default(),
            end: watch::Sender::new(None),
        };
        session.run(output, control, self.lifetime).await;
        let output = self.mask.apply(&session.output()).into_owned();
        let has_succeeded = *session.end.borrow() == Some(End::Exited(0));
        if has_succeeded { Ok(output) } else { Err(ToolError(wording::result(&session, &output).text)) }
    }
}
