//! The `cronjob` tool. Saving a job takes the approval that its script and its targets would take now.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;

use super::permission::{Ruling, ruling};
use super::{Context, Impact, Need, Output, Scripts, Tool, ToolError, parse, spec};
use crate::config::{JobDraft, Permissions};
use crate::job::{Action, Author, Done, JobError, Jobs};
use crate::message::{Job, ToolSpec, words};
use crate::store::Change;

pub struct CronJob {
    pub jobs: Arc<Jobs>,
    pub scripts: Arc<Scripts>,
    pub permissions: Permissions,
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    action: Action,
    #[serde(alias = "job_id")]
    id: Option<String>,
    #[serde(flatten)]
    draft: JobDraft,
}

#[async_trait]
impl Tool for CronJob {
    fn spec(&self) -> ToolSpec {
        spec::<Arguments>("cronjob", "Reminders and scheduled tasks.")
    }

    fn impact(&self) -> Impact {
        Impact::Transactional
    }

    fn is_common(&self) -> bool {
        true
    }

    async fn need(&self, arguments: &str, context: Context<'_>) -> Result<Need, ToolError> {
        if !matches!(parse::<Arguments>(arguments)?.action, Action::Create | Action::Edit) {
            return Ok(Need::Nothing);
        }
        let changes = self.act(arguments, context).await?.changes;
        let [Change::SaveJob(job)] = changes.as_slice() else { return Ok(Need::Nothing) };
        let Job { plan, .. } = &**job;
        let mut reasons = Vec::new();
        if let Some(script) = &plan.task.script {
            match ruling(&self.permissions, &Scripts::call(script), &self.scripts.need().await, context.caller) {
                Ruling::Deny(why) => return Err(ToolError(why)),
                // An edit may leave the script out of the arguments, which are all else that the owner sees.
                Ruling::Ask(why) => reasons.push(words::for_a_jobs_script(script, why)),
                Ruling::Allow => {}
            }
        }
        let elsewhere = plan.targets.iter().filter(|target| target.chat != context.origin.chat);
        reasons.extend(elsewhere.map(|target| words::for_a_jobs_target(&crate::job::wording::address(target))));
        Ok(if reasons.is_empty() { Need::Nothing } else { Need::Tap(words::AND.join(reasons)) })
    }

    async fn call(&self, arguments: &str, context: Context<'_>) -> Result<Output, ToolError> {
        let Done { text, changes } = self.act(arguments, context).await?;
        // The chat sees the times as they were saved, whatever the model makes of them.
        Ok(Output {
            notice: (!changes.is_empty()).then(|| text.map(|text| format!("⏰ {text}"))),
            text: text.to_string(),
            changes,
            ends_turn: false,
        })
    }
}

impl CronJob {
    async fn act(&self, arguments: &str, Context { caller, origin, .. }: Context<'_>) -> Result<Done, ToolError> {
        let Arguments { action, id, draft } = parse(arguments)?;
        let (which, author) = (id.or(draft.name.clone()).unwrap_or_default(), Author::in_chat(caller, origin));
        self.jobs
            .act(action, &which, &draft, &author, Timestamp::now())
            .await
            .map_err(|JobError(why)| ToolError(why.to_string()))
    }
}
