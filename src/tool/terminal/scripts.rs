//! Runs a job's script as the `terminal` tool would, but to its end and with no model.

use super::launcher::Launcher;
use super::session::End;
use super::wording;
use crate::message::{Audience, ToolCall};
use crate::sandbox::{Command, Process};
use crate::tool::{Need, ToolError, Workshop};

pub struct Scripts(Launcher);

impl Scripts {
    pub fn new(workshop: &Workshop) -> Self {
        Self(Launcher::new(workshop))
    }

    /// The call that a script amounts to, so that the rules for `terminal` hold for it.
    pub fn call(script: &str) -> ToolCall {
        let arguments = serde_json::json!({ "command": script }).to_string();
        ToolCall { id: "script".into(), name: "terminal".into(), arguments, flaw: None }
    }

    pub async fn need(&self) -> Need {
        self.0.need(false).await
    }

    /// Fails unless it exits with 0.
    pub async fn run(&self, script: &str, audience: &Audience, is_trusted: bool) -> Result<String, ToolError> {
        let (place, command) =
            (self.0.place(audience, is_trusted)?, Command { script: script.into(), ..Command::default() });
        let (session, Process { output, control, .. }) = self.0.start(&place, command).await?;
        session.run(output, control, self.0.lifetime).await;
        let output = session.mask.apply(&session.output()).into_owned();
        let has_succeeded = *session.end.borrow() == Some(End::Exited(0));
        if has_succeeded { Ok(output) } else { Err(ToolError(wording::result(&session, &output).text)) }
    }
}
