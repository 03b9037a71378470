//! Config values that accept the ways people really write them.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use jiff::tz::TimeZone;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{Deserialize, Deserializer, Error, SeqAccess, Visitor};
use url::Url;

use crate::message::words;

/// Parses a scalar from its text as written, inside the visitor so that an error carries its line.
pub(super) struct FromText<T>(pub PhantomData<T>);

impl<T: FromStr<Err = String>> Visitor<'_> for FromText<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a single value")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
        text.trim().parse().map_err(E::custom)
    }
}

/// Makes types with a `FromStr` into config values.
macro_rules! text_values {
    ($($name:ty),*) => {$(
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
                value.deserialize_str($crate::config::values::FromText(std::marker::PhantomData))
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                String::json_schema(generator)
            }
        }
    )*};
}
pub(super) use text_values;

text_values!(Flag, HttpUrl, Zone, Id);

/// For a key that narrows something: left blank, it must not read as absent and so as everyone.
pub(super) fn given<'de, D: Deserializer<'de>, T: Deserialize<'de>>(value: D) -> Result<Option<T>, D::Error> {
    T::deserialize(value).map(Some)
}

/// One of a few words, in any letter case.
pub(super) fn one_of<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let chosen = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(text));
    chosen.map(|(_, value)| *value).ok_or_else(|| {
        let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
        format!("`{text}` is not one of {}", words.join(", "))
    })
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Flag(pub bool);

impl FromStr for Flag {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let choices = [("true", true), ("false", false), ("yes", true), ("no", false), ("on", true), ("off", false)];
        one_of(text, &choices).map(Self)
    }
}

/// Has no trailing slash beyond the root's, so that a path can be added to it.
#[derive(Clone, Debug, PartialEq)]
pub struct HttpUrl(pub Url);

impl FromStr for HttpUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let url = Url::parse(text.trim_end_matches('/')).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Self).ok_or_else(|| format!("`{text}` is not an address that begins with http:// or https://"))
    }
}

#[derive(Clone, Debug)]
pub struct Zone(pub TimeZone);

impl FromStr for Zone {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let zone = TimeZone::get(&text.replace(' ', "_"));
        zone.map(Self).map_err(|_| words::not_a_zone(text).to_string())
    }
}

/// Ids as numbers or strings: a list, a single one, or several in one string.
#[derive(Clone, Debug, Default, Hash)]
pub struct IdList(pub Vec<String>);

impl IdList {
    pub fn contains(&self, id: &str) -> bool {
        self.0.iter().any(|listed| listed == id)
    }
}

/// One item of a list, which may itself hold several ids.
struct Id(Vec<String>);

impl FromStr for Id {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match split_ids(text) {
            ids if ids.is_empty() => {
                Err("an id is empty; put quotation marks round one that begins with # or !".into())
            }
            ids => Ok(Self(ids)),
        }
    }
}

fn split_ids(text: &str) -> Vec<String> {
    let ids = text.split(|c: char| c.is_whitespace() || ",;，[]\"'".contains(c));
    ids.filter(|id| !id.is_empty()).map(str::to_owned).collect()
}

impl<'de> Deserialize<'de> for IdList {
    fn deserialize<D: Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
        value.deserialize_any(Ids).map(Self)
    }
}

struct Ids;

impl<'de> Visitor<'de> for Ids {
    type Value = Vec<String>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of ids")
    }

    fn visit_unit<E: Error>(self) -> Result<Self::Value, E> {
        Ok(Vec::new())
    }

    fn visit_i64<E: Error>(self, id: i64) -> Result<Self::Value, E> {
        Ok(vec![id.to_string()])
    }

    fn visit_u64<E: Error>(self, id: u64) -> Result<Self::Value, E> {
        Ok(vec![id.to_string()])
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(split_ids(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut ids = Vec::new();
        while let Some(Id(more)) = items.next_element()? {
            ids.extend(more);
        }
        Ok(ids)
    }
}

impl JsonSchema for IdList {
    fn schema_name() -> Cow<'static, str> {
        "IdList".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Vec::<String>::json_schema(generator)
    }
}
