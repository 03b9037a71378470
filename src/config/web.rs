//! What `config.yaml` can say about searching the web.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

use super::HttpUrl;
use super::values::{one_of, text_values};

text_values!(SearchEngine);

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct WebSettings {
    pub search: Option<SearchEngine>,
    pub search_url: Option<HttpUrl>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SearchEngine {
    Brave,
    Tavily,
    SearXng,
    DuckDuckGo,
}

impl FromStr for SearchEngine {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let choices = [
            ("brave", Self::Brave),
            ("tavily", Self::Tavily),
            ("searxng", Self::SearXng),
            ("duckduckgo", Self::DuckDuckGo),
        ];
        one_of(text, &choices)
    }
}
