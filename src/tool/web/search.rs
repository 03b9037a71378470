//! The `web_search` tool.

use async_trait::async_trait;
use reqwest::StatusCode;
use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use url::Url;

use super::engines::Hit;
use super::{as_data, engines};
use crate::config::{HttpUrl, Profile, SearchEngine, WebSettings};
use crate::message::text::one_line;
use crate::message::{Problem, ToolSpec};
use crate::tool::{Context, Impact, Output, Tool, ToolError, fetch, parse, spec};

const USUAL_RESULTS: usize = 5;
/// Brave and Tavily refuse to give more.
const MOST_RESULTS: usize = 20;
const LARGEST_ANSWER: usize = 2_000_000;
const LONGEST_LINE: usize = 600;

/// A missing key is told to whoever searches, and stops nothing else.
pub struct WebSearch(Result<Service, Problem>);

struct Service {
    engine: SearchEngine,
    base: Url,
    key: SecretString,
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    query: String,
    limit: Option<usize>,
}

impl WebSearch {
    pub fn new(profile: &Profile) -> Result<Self, Problem> {
        // Guessing could send one service's key to another.
        if let WebSettings { search: None, search_url: Some(_) } = profile.settings.web {
            let fix = "set web.search in config.yaml to brave, tavily, searxng or duckduckgo";
            return Err(Problem::new("web.search_url is set, but not which service is there", fix));
        }
        Ok(Self(Service::of(profile)))
    }
}

impl Service {
    fn of(Profile { settings, secrets, .. }: &Profile) -> Result<Self, Problem> {
        let engine = settings.web.search.unwrap_or_else(|| engines::by_secrets(|name| secrets.has(name)));
        let secret = || engines::secret_name(engine).map_or(Ok(SecretString::default()), |name| secrets.require(name));
        let address = |text: &str| text.parse().map_err(|why: String| Problem::new(why, "correct SEARXNG_URL in .env"));
        let (HttpUrl(base), key) = match (settings.web.search_url.clone(), engines::usual_address(engine)) {
            (Some(url), Some(_)) => (url, secret()?),
            (None, Some(usual)) => (address(usual)?, secret()?),
            (Some(url), None) => (url, SecretString::default()),
            (None, None) => (address(secret()?.expose_secret())?, SecretString::default()),
        };
        Ok(Self { engine, base, key })
    }

    async fn search(&self, query: &str, count: usize) -> Result<Vec<Hit>, ToolError> {
        let (engine, client) = (self.engine, fetch::client_plainured(&self.base).await?);
        let response =
            engines::request(engine, &client, &self.base, self.key.expose_secret(), query, count).send().await?;
        // DuckDuckGo sends its puzzle for robots with 202.
        let status = response.status();
        if status != StatusCode::OK {
            return Err(ToolError(format!("{engine:?} answered {status}. {}", engines::advice(engine, status))));
        }
        let body = fetch::body(response, LARGEST_ANSWER).await?;
        let hits = tokio::task::spawn_blocking(move || engines::hits(engine, &body)).await?;
        hits.map_err(|error| ToolError(format!("{engine:?} answered with no list of results: {error}")))
    }
}

#[async_trait]
impl Tool for WebSearch {
    fn spec(&self) -> ToolSpec {
        spec::<Arguments>("web_search", "Search the web.")
    }

    fn impact(&self) -> Impact {
        Impact::ReadOnly
    }

    fn is_common(&self) -> bool {
        true
    }

    async fn call(&self, arguments: &str, _: Context<'_>) -> Result<Output, ToolError> {
        let Arguments { query, limit } = parse(arguments)?;
        if query.trim().is_empty() {
            return Err(ToolError("`query` is empty".into()));
        }
        let service = self.0.as_ref().map_err(|problem| ToolError(problem.to_string()))?;
        let count = limit.unwrap_or(USUAL_RESULTS).clamp(1, MOST_RESULTS);
        let hits: Vec<_> = service.search(&query, count).await?.into_iter().filter_map(describe).take(count).collect();
        Ok(if hits.is_empty() { "Nothing was found.".to_owned() } else { as_data(&hits.join("\n\n")) }.into())
    }
}

fn describe(Hit { title, url, content }: Hit) -> Option<String> {
    let line = |text: Option<String>| one_line(&text.unwrap_or_default(), LONGEST_LINE);
    Some(format!("{}\n{}\n{}", line(title), Url::parse(&url?).ok()?, line(content)))
}
