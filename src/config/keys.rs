//! The keys that `config.yaml` may hold, read off the types that it is parsed into.
//!
//! They are checked apart from parsing, so that two types (an adapter's and the access policy) can share a section.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use crate::message::text::nearest;

/// Empty for a value that has no keys of its own. A list has the keys of its items.
#[derive(Clone, Debug, Default)]
pub struct Keys(BTreeMap<String, Keys>);

impl Keys {
    pub fn of<T: JsonSchema>() -> Self {
        let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
        Self::in_schema(settings.into_generator().into_root_schema_for::<T>().as_value())
    }

    fn in_schema(schema: &Value) -> Self {
        let properties = schema["properties"].as_object().into_iter().flatten();
        let own = Self(properties.map(|(key, schema)| (key.clone(), Self::in_schema(schema))).collect());
        let inner = schema["anyOf"].as_array().into_iter().flatten().chain(schema.get("items"));
        inner.map(Self::in_schema).fold(own, Self::and)
    }

    pub fn and(mut self, other: Self) -> Self {
        for (key, keys) in other.0 {
            let merged = self.0.remove(&key).unwrap_or_default().and(keys);
            self.0.insert(key, merged);
        }
        self
    }

    pub fn under(self, key: &str) -> Self {
        Self(BTreeMap::from([(key.to_owned(), self)]))
    }

    /// Every key, dotted: `limits`, `limits.concurrent_turns`.
    pub fn paths(&self) -> Vec<String> {
        let below = |(key, keys): (&String, &Keys)| {
            let mut paths: Vec<_> = keys.paths().iter().map(|path| format!("{key}.{path}")).collect();
            paths.insert(0, key.clone());
            paths
        };
        self.0.iter().flat_map(below).collect()
    }

    /// The whole path of a key that was written without its start.
    pub fn place_of(&self, key: &str) -> Option<String> {
        let (mut places, ending) = (self.paths(), format!(".{key}"));
        places.retain(|path| path == key || path.ends_with(&ending));
        let within = |path: &String| Some(path.strip_prefix("platforms.")?.split_once('.')?.1.to_owned());
        // Every platform has the access keys, and naming one would mislead those who use another.
        let shared = within(places.first()?).filter(|_| places.iter().filter_map(within).count() > 1);
        shared.map(|rest| format!("platforms.NAME.{rest}")).or(places.into_iter().next())
    }

    /// Fails at the first key that does not belong, so that the parser adds its line.
    pub(super) fn check<'de, D: Deserializer<'de>>(&self, document: D) -> Result<(), D::Error> {
        Check { here: self, root: self }.deserialize(document)
    }
}

#[derive(Clone, Copy)]
struct Check<'a> {
    here: &'a Keys,
    root: &'a Keys,
}

impl Check<'_> {
    fn unknown(self, key: &str) -> String {
        if ["token", "bot_token", "api_key", "key", "password"].contains(&key) {
            return format!("unknown key `{key}`; secrets go in .env, where `talaria init` saves them");
        }
        let siblings = || self.here.0.keys().map(String::as_str);
        match self.root.place_of(key).as_deref().or_else(|| nearest(key, siblings())) {
            Some(meant) => format!("unknown key `{key}`; did you mean `{meant}`?"),
            None => format!("unknown key `{key}`; the keys here are {}", siblings().collect::<Vec<_>>().join(", ")),
        }
    }
}

impl<'de> DeserializeSeed<'de> for Check<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, value: D) -> Result<(), D::Error> {
        if self.here.0.is_empty() {
            return value.deserialize_ignored_any(IgnoredAny).map(drop);
        }
        value.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Check<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keys: Vec<_> = self.here.0.keys().map(String::as_str).collect();
        write!(f, "keys beneath it ({})", keys.join(", "))
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_none<E: Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(self)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let mut seen = Vec::new();
        while let Some(here) = entries.next_key_seed(Key { check: self, seen: &mut seen })? {
            entries.next_value_seed(Check { here, ..self })?;
        }
        Ok(())
    }
}

struct Key<'a, 's> {
    check: Check<'a>,
    seen: &'s mut Vec<String>,
}

impl<'de, 'a> DeserializeSeed<'de> for Key<'a, '_> {
    type Value = &'a Keys;

    fn deserialize<D: Deserializer<'de>>(self, key: D) -> Result<Self::Value, D::Error> {
        key.deserialize_str(self)
    }
}

impl<'a> Visitor<'_> for Key<'a, '_> {
    type Value = &'a Keys;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: Error>(self, key: &str) -> Result<Self::Value, E> {
        if self.seen.iter().any(|seen| seen == key) {
            return Err(E::custom(format!("`{key}` is set twice; keep one")));
        }
        self.seen.push(key.to_owned());
        self.check.here.0.get(key).ok_or_else(|| E::custom(self.check.unknown(key)))
    }
}
