//! What each search service is sent, and what it answers.

use dom_query::Document;
use reqwest::header::ACCEPT;
use reqwest::{Client, RequestBuilder, StatusCode};
use serde::Deserialize;
use serde_json::json;
use url::Url;

use crate::config::SearchEngine::{self, Brave, DuckDuckGo, SearXng, Tavily};

#[derive(Deserialize)]
pub struct Hit {
    pub title: Option<String>,
    pub url: Option<String>,
    #[serde(alias = "description")]
    pub content: Option<String>,
}

#[derive(Deserialize)]
struct Hits {
    results: Vec<Hit>,
}

#[derive(Deserialize)]
struct BraveAnswer {
    /// Absent when nothing was found.
    web: Option<Hits>,
}

/// The first whose entry in `.env` is set, or else the one that needs none.
pub fn by_secrets(is_set: impl Fn(&str) -> bool) -> SearchEngine {
    [Brave, Tavily, SearXng].into_iter().find(|engine| secret_name(*engine).is_some_and(&is_set)).unwrap_or(DuckDuckGo)
}

/// The entry in `.env` that turns it on: its key, or for SearXNG its address.
pub fn secret_name(engine: SearchEngine) -> Option<&'static str> {
    match engine {
        Brave => Some("BRAVE_SEARCH_API_KEY"),
        Tavily => Some("TAVILY_API_KEY"),
        SearXng => Some("SEARXNG_URL"),
        DuckDuckGo => None,
    }
}

pub fn usual_address(engine: SearchEngine) -> Option<&'static str> {
    match engine {
        Brave => Some("https://api.search.brave.com"),
        Tavily => Some("https://api.tavily.com"),
        SearXng => None,
        DuckDuckGo => Some("https://html.duckduckgo.com"),
    }
}

pub fn request(
    engine: SearchEngine,
    client: &Client,
    base: &Url,
    key: &str,
    query: &str,
    count: usize,
) -> RequestBuilder {
    let at = |path: &str| format!("{}/{path}", base.as_str().trim_end_matches('/'));
    match engine {
        Brave => client
            .get(at("res/v1/web/search"))
            .query(&[("q", query), ("count", &count.to_string()), ("text_decorations", "false")])
            .header(ACCEPT, "application/json")
            .header("X-Subscription-Token", key),
        Tavily => client.post(at("search")).bearer_auth(key).json(&json!({"query": query, "max_results": count})),
        SearXng => client.get(at("search")).query(&[("q", query), ("format", "json")]),
        DuckDuckGo => client.post(at("html/")).form(&[("q", query)]),
    }
}

/// What would mend a refusal.
pub fn advice(engine: SearchEngine, status: StatusCode) -> String {
    match (engine, status.as_u16()) {
        (DuckDuckGo, _) => {
            "It limits programs. An owner can set BRAVE_SEARCH_API_KEY or TAVILY_API_KEY in .env.".into()
        }
        (SearXng, 403) => "An owner must list json under search.formats in its settings.yml.".into(),
        (_, 300..=399) => "An owner should check web.search_url in config.yaml.".into(),
        (_, 402 | 429 | 432 | 433) => "Its rate limit or quota is used up.".into(),
        (_, 401 | 403 | 422) => format!("An owner should check {} in .env.", secret_name(engine).unwrap_or_default()),
        _ => String::new(),
    }
}

pub fn hits(engine: SearchEngine, body: &[u8]) -> Result<Vec<Hit>, serde_json::Error> {
    Ok(match engine {
        Brave => {
            let hits = serde_json::from_slice::<BraveAnswer>(body)?.web.into_iter().flat_map(|web| web.results);
            let plain = |html: Option<String>| html.map(|html| Document::fragment(html).text().to_string());
            hits.map(|hit| Hit { title: plain(hit.title), content: plain(hit.content), ..hit }).collect()
        }
        Tavily | SearXng => serde_json::from_slice::<Hits>(body)?.results,
        DuckDuckGo => duckduckgo_hits(&String::from_utf8_lossy(body)),
    })
}

fn duckduckgo_hits(page: &str) -> Vec<Hit> {
    let page = Document::from(page);
    let results = page.select(".result:not(.result--ad)");
    let hits = results.iter().map(|result| {
        let link = result.select("a.result__a");
        Hit {
            title: Some(link.text().to_string()),
            url: link.attr("href").map(|href| destination(&href)),
            content: Some(result.select(".result__snippet").text().to_string()),
        }
    });
    hits.collect()
}

/// Some links go through DuckDuckGo's own redirect.
fn destination(href: &str) -> String {
    let query = href.split_once("duckduckgo.com/l/?").map_or("", |(_, query)| query);
    let target = url::form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == "uddg");
    target.map_or_else(|| href.to_owned(), |(_, target)| target.into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_secret_that_is_set_chooses_the_engine() {
        for (set, engine) in [
            (&["TAVILY_API_KEY", "BRAVE_SEARCH_API_KEY"][..], Brave),
            (&["SEARXNG_URL", "TAVILY_API_KEY"], Tavily),
            (&["SEARXNG_URL"], SearXng),
            (&[], DuckDuckGo),
        ] {
            assert_eq!(by_secrets(|name| set.contains(&name)), engine);
        }
    }
}
