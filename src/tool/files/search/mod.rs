//! The `search_files` tool.

mod query;
mod scan;
mod script;

use async_trait::async_trait;

pub use scan::scan;

use super::Files;
use super::site::{Site, output_of};
use crate::message::ToolSpec;
use crate::message::text::excerpt;
use crate::tool::{Context, Impact, Need, Output, Tool, ToolError, parse, spec};
use query::{LONGEST_LINE, Query};

pub struct SearchFiles(pub Files);

#[async_trait]
impl Tool for SearchFiles {
    fn spec(&self) -> ToolSpec {
        spec::<Query>("search_files", "Search content by regex, or file names by glob.")
    }

    fn impact(&self) -> Impact {
        Impact::ReadOnly
    }

    fn is_common(&self) -> bool {
        true
    }

    async fn need(&self, arguments: &str, _: Context<'_>) -> Result<Need, ToolError> {
        parse::<Query>(arguments)?;
        Ok(self.0.need_to_read().await)
    }

    async fn call(&self, arguments: &str, context: Context<'_>) -> Result<Output, ToolError> {
        let query: Query = parse(arguments)?;
        let found = search(&self.0.site(context)?, &query).await?;
        Ok(page(&found, &query).into())
    }
}

async fn search(site: &Site<'_>, query: &Query) -> Result<String, ToolError> {
    let arguments = vec!["--search-files".to_owned(), serde_json::json!(query).to_string()];
    match site.backend.spawn_own(&site.place, arguments).await? {
        Some(process) => output_of(process).await,
        None => site.run(script::for_query(query)?).await,
    }
}

fn page(found: &str, query: &Query) -> String {
    let mut lines = found.lines().skip(query.offset());
    // A line of the answer is a path and then a line of the file.
    let shown = lines.by_ref().take(query.limit()).map(|line| excerpt(line.trim_start_matches("./"), 2 * LONGEST_LINE));
    let shown = shown.collect::<Vec<_>>().join("\n");
    match lines.next() {
        Some(_) => format!("{shown}\n[There is more. Go on with offset {}.]", query.offset() + query.limit()),
        None if found.is_empty() => {
            "No matches. Hidden and ignored files are searched only when `path` names them.".into()
        }
        None if shown.is_empty() => format!("The answer has only {} lines.", found.lines().count()),
        None => shown,
    }
}
