//! The `web_extract` tool.

use async_trait::async_trait;
use futures_util::future::join_all;
use schemars::JsonSchema;
use serde::Deserialize;

use super::as_data;
use crate::document::Queue;
use crate::message::ToolSpec;
use crate::message::text::{excerpt, one_line};
use crate::sandbox::Hosts;
use crate::tool::fetch::{self, Fetched};
use crate::tool::{Context, Impact, Output, Tool, ToolError, parse, spec};

const MOST_URLS: usize = 5;
const LARGEST_DOWNLOAD: usize = 10_000_000;
/// Of one page. What the model has no room for is set aside, where it can read on.
const MOST_CHARACTERS: usize = 500_000;
const LONGEST_URL_SHOWN: usize = 300;

/// Holds the private hosts that the config lists.
pub struct WebExtract(pub Hosts, pub Queue);

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    urls: Vec<String>,
    char_limit: Option<usize>,
}

#[async_trait]
impl Tool for WebExtract {
    fn spec(&self) -> ToolSpec {
        spec::<Arguments>("web_extract", "Read up to 5 web pages or PDFs as Markdown.")
    }

    fn impact(&self) -> Impact {
        Impact::ReadOnly
    }

    fn is_common(&self) -> bool {
        true
    }

    async fn call(&self, arguments: &str, context: Context<'_>) -> Result<Output, ToolError> {
        let Arguments { urls, char_limit } = parse(arguments)?;
        if !(1..=MOST_URLS).contains(&urls.len()) {
            return Err(ToolError(format!("give from 1 to {MOST_URLS} URLs")));
        }
        let hosts = if context.is_trusted { &self.0 } else { &Hosts::default() };
        let limit = char_limit.filter(|limit| *limit > 0).map_or(MOST_CHARACTERS, |limit| limit.min(MOST_CHARACTERS));
        let pages = join_all(urls.iter().map(|url| page(url, hosts, limit, &self.1))).await;
        let has_failed = pages.iter().all(Result::is_err);
        let pages = urls.iter().zip(pages).map(|(url, page)| {
            page.unwrap_or_else(|ToolError(why)| format!("Could not read {}: {why}", one_line(url, LONGEST_URL_SHOWN)))
        });
        let text = pages.collect::<Vec<_>>().join("\n\n---\n\n");
        if has_failed { Err(ToolError(text)) } else { Ok(as_data(&text).into()) }
    }
}

async fn page(url: &str, hosts: &Hosts, limit: usize, parsers: &Queue) -> Result<String, ToolError> {
    let Fetched { url, content_type, body } = fetch::get(url, hosts, LARGEST_DOWNLOAD).await?;
    let kind = content_type.as_deref().filter(|kind| *kind != "application/octet-stream").unwrap_or(url.path());
    let text = parsers.read(&body, kind, Some(&url)).await.map_err(|why| ToolError(why.to_string()))?;
    let length = text.chars().count();
    let cut = if length > limit { format!("\n[Cut at {limit} of {length} characters.]") } else { String::new() };
    Ok(format!("Source: {}\n\n{}{cut}", one_line(url.as_str(), LONGEST_URL_SHOWN), excerpt(&text, limit)))
}
