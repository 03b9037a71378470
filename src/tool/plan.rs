//! The `submit_plan` tool: the way out of `/plan`, which only an owner's tap opens.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Context, Impact, Need, Output, Tool, ToolError, parse, spec};
use crate::message::{ToolSpec, words};
use crate::store::Change;

pub struct SubmitPlan;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// The steps, in full.
    plan: String,
}

#[async_trait]
impl Tool for SubmitPlan {
    fn spec(&self) -> ToolSpec {
        spec::<Arguments>(
            "submit_plan",
            "While planning, put your plan to the owner. Once they approve it you may act.",
        )
    }

    fn impact(&self) -> Impact {
        Impact::Transactional
    }

    async fn need(&self, arguments: &str, _: Context<'_>) -> Result<Need, ToolError> {
        match parse::<Arguments>(arguments)?.plan.trim() {
            "" => Err(ToolError("the plan is empty".into())),
            _ => Ok(Need::Tap(words::FOR_A_PLAN)),
        }
    }

    async fn call(&self, _: &str, context: Context<'_>) -> Result<Output, ToolError> {
        let changes = vec![Change::SetPlanning { lane: context.lane.clone(), is_planning: false }];
        Ok(Output { text: "Approved. Carry it out.".into(), changes, ..Output::default() })
    }
}
