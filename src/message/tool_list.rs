//! The tools that a request offers. Every request repeats them, so what follows from them is worked out once.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Deref;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::text::tokens_in;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema for an object.
    pub parameters: Value,
}

#[derive(Clone, Debug)]
pub struct ToolList(Arc<Listing>);

#[derive(Debug)]
struct Listing {
    specs: Vec<ToolSpec>,
    json: String,
    digest: i64,
    tokens: u32,
    /// By wire format.
    encodings: Mutex<Vec<(u8, Arc<RawValue>)>>,
}

impl ToolList {
    pub fn none() -> &'static Self {
        static NONE: LazyLock<ToolList> = LazyLock::new(|| ToolList::from_iter([]));
        &NONE
    }

    pub fn json(&self) -> &str {
        &self.0.json
    }

    pub fn digest(&self) -> i64 {
        self.0.digest
    }

    pub fn tokens(&self) -> u32 {
        self.0.tokens
    }

    /// As one wire format has them. None if there are none.
    pub fn encoded(&self, format: u8, encode: impl FnOnce(&[ToolSpec]) -> Value) -> Option<Arc<RawValue>> {
        let mut encodings = self.0.encodings.lock();
        if !self.is_empty() && encodings.iter().all(|(known, _)| *known != format) {
            encodings.push((format, serde_json::value::to_raw_value(&encode(self)).ok()?.into()));
        }
        encodings.iter().find(|(known, _)| *known == format).map(|(_, encoded)| encoded.clone())
    }
}

impl FromIterator<ToolSpec> for ToolList {
    fn from_iter<I: IntoIterator<Item = ToolSpec>>(specs: I) -> Self {
        let (specs, mut digest) = (Vec::from_iter(specs), DefaultHasher::new());
        let json = serde_json::to_string(&specs).unwrap_or_default();
        json.hash(&mut digest);
        let (digest, tokens) = (digest.finish().cast_signed(), tokens_in(&json));
        Self(Arc::new(Listing { specs, json, digest, tokens, encodings: Mutex::default() }))
    }
}

impl Deref for ToolList {
    type Target = [ToolSpec];

    fn deref(&self) -> &[ToolSpec] {
        &self.0.specs
    }
}
