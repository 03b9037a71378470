//! The `patch` tool. Every change is worked out before the first is made.

mod format;
mod hunks;
mod misses;
mod replace;
mod steps;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Files;
use super::site::Site;
use super::text::TextFile;
use crate::message::ToolSpec;
use crate::tool::{Context, Impact, Need, Output, Tool, ToolError, parse, spec};
use format::{Action, Operation};
use steps::Step;

pub struct Patch(pub Files);

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    mode: Option<Mode>,
    path: Option<String>,
    old_string: Option<String>,
    new_string: Option<String>,
    #[serde(default)]
    replace_all: bool,
    /// V4A: *** Update File: path, then @@ and -/+ lines
    patch: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    Replace,
    Patch,
}

enum Request {
    Replace { path: String, old: String, new: String, all: bool },
    Patch(Vec<Operation>),
}

impl Request {
    fn parse(arguments: &str) -> Result<Self, ToolError> {
        let Arguments { mode, path, old_string, new_string, replace_all, patch } = parse(arguments)?;
        let (path, patch) = (path.filter(|path| !path.is_empty()), patch.filter(|patch| !patch.is_empty()));
        match (mode, patch, path, old_string.zip(new_string)) {
            (Some(Mode::Patch) | None, Some(patch), path, _) => {
                let operations = format::parse(&patch)?;
                // A permission rule may have allowed this call for its `path`.
                if path.is_some_and(|path| operations.iter().flat_map(Operation::paths).any(|named| named != path)) {
                    return Err(ToolError("the patch names a file other than `path`. Leave `path` out.".into()));
                }
                Ok(Self::Patch(operations))
            }
            (Some(Mode::Replace) | None, _, Some(path), Some((old, new))) => {
                Ok(Self::Replace { path, old, new, all: replace_all })
            }
            _ => Err(ToolError(
                "mode replace needs `path`, `old_string` and `new_string`; mode patch needs `patch`".into(),
            )),
        }
    }

    async fn plan(self, site: &Site<'_>) -> Result<Vec<Step>, ToolError> {
        let operations = match self {
            Self::Replace { path, old, new, all } => {
                return Ok(vec![edit(site, path, move |text| replace::apply(text, &old, &new, all)).await?]);
            }
            Self::Patch(operations) => operations,
        };
        let mut steps = Vec::new();
        for Operation { path, action } in operations {
            match action {
                Action::Add(content) => {
                    steps::require_absent(site, &path).await?;
                    steps.push(Step::Add { path, content });
                }
                Action::Delete => steps.push(Step::Delete { before: site.read(&path).await?, path }),
                Action::Update { hunks, move_to } => {
                    if hunks.is_empty() {
                        site.read(&path).await?;
                    } else {
                        steps.push(edit(site, path.clone(), move |text| hunks::apply(text, &hunks)).await?);
                    }
                    if let Some(to) = move_to {
                        steps::require_absent(site, &to).await?;
                        steps.push(Step::Move { from: path, to });
                    }
                }
            }
        }
        Ok(steps)
    }
}

async fn edit(
    site: &Site<'_>,
    path: String,
    change: impl FnOnce(&str) -> Result<String, ToolError> + Send + 'static,
) -> Result<Step, ToolError> {
    let before = site.read(&path).await?;
    let edited = tokio::task::spawn_blocking(move || {
        let file = TextFile::decode(&path, &before)?;
        let after = change(&file.text).and_then(|text| file.encode(&text));
        let after = after.map_err(|ToolError(why)| ToolError(format!("{path}: {why}")))?;
        Ok(Step::Edit { path, before, after })
    });
    edited.await?
}

#[async_trait]
impl Tool for Patch {
    fn spec(&self) -> ToolSpec {
        spec::<Arguments>("patch", "Replace a unique old_string in a file, or apply a patch to several.")
    }

    fn impact(&self) -> Impact {
        Impact::External
    }

    fn is_common(&self) -> bool {
        true
    }

    async fn need(&self, arguments: &str, _: Context<'_>) -> Result<Need, ToolError> {
        Request::parse(arguments)?;
        Ok(self.0.need_to_write().await)
    }

    async fn call(&self, arguments: &str, context: Context<'_>) -> Result<Output, ToolError> {
        let site = self.0.site(context)?;
        let steps = Request::parse(arguments)?.plan(&site).await;
        let steps = steps.map_err(|ToolError(why)| ToolError(format!("nothing was changed. {why}")))?;
        Ok(steps::take(&site, &steps).await?.into())
    }
}
