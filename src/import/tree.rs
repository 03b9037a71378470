//! A config from which values are taken out as they are understood.

use serde_json::{Map, Value};

use crate::config::Flag;

#[derive(Clone, Default)]
pub struct Tree(pub Value);

impl Tree {
    /// `path` has dots between its keys.
    pub fn take(&mut self, path: &str) -> Self {
        let value = path.split('.').try_fold(&mut self.0, |value, key| value.get_mut(key));
        Self(value.map(Value::take).unwrap_or_default())
    }

    /// What is no single value stays, and so is reported.
    pub fn text(&mut self, path: &str) -> Option<String> {
        self.read(path, scalar).filter(|text| !text.is_empty())
    }

    /// The first of several spellings that has a value.
    pub fn any(&mut self, paths: &[&str]) -> Option<String> {
        paths.iter().find_map(|path| self.text(path))
    }

    pub fn flag(&mut self, path: &str) -> Option<bool> {
        self.read(path, |value| flag(&scalar(value)?))
    }

    pub fn number(&mut self, path: &str) -> Option<i64> {
        self.read(path, |value| value.as_f64().or_else(|| scalar(value)?.parse().ok()).map(|number| number as i64))
    }

    /// A list, or one text with commas.
    pub fn list(&mut self, path: &str) -> Vec<String> {
        self.take(path).items().iter().filter_map(|item| scalar(&item.0)).flat_map(|text| split(&text)).collect()
    }

    /// A list's, or else itself alone.
    pub fn items(self) -> Vec<Self> {
        match self.0 {
            Value::Array(items) => items.into_iter().map(Self).collect(),
            Value::Null => Vec::new(),
            one => vec![Self(one)],
        }
    }

    pub fn entries(self) -> Vec<(String, Self)> {
        let entries = if let Value::Object(entries) = self.0 { entries } else { Map::new() };
        entries.into_iter().map(|(key, value)| (key, Self(value))).collect()
    }

    /// One map of two. This one's entries win.
    pub fn over(self, base: Self) -> Self {
        let own = self.entries().into_iter().filter(|(_, value)| !value.0.is_null());
        Self(base.entries().into_iter().chain(own).map(|(key, value)| (key, value.0)).collect())
    }

    pub fn is_empty(&self) -> bool {
        is_empty(&self.0)
    }

    /// The keys that still have values, as `display.{skin, compact}`. Values may be secrets, and are never named.
    pub fn remains(self, prefix: &str) -> Vec<String> {
        if !self.0.is_object() {
            return Vec::from_iter((!self.is_empty()).then(|| prefix.trim_end_matches('.').to_owned()));
        }
        let filled = |tree: Self| tree.entries().into_iter().filter(|(_, value)| !value.is_empty());
        let named = |(key, value)| match Vec::from_iter(filled(value).map(|(key, _)| key)).as_slice() {
            [] => format!("{prefix}{key}"),
            [one] => format!("{prefix}{key}.{one}"),
            several => format!("{prefix}{key}.{{{}}}", several.join(", ")),
        };
        filled(self).map(named).collect()
    }

    fn read<T>(&mut self, path: &str, read: impl FnOnce(&Value) -> Option<T>) -> Option<T> {
        read(path.split('.').try_fold(&self.0, |value, key| value.get(key))?).inspect(|_| drop(self.take(path)))
    }
}

pub fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

pub fn flag(text: &str) -> Option<bool> {
    text.parse().ok().map(|Flag(flag)| flag).or_else(|| text.parse::<u8>().ok().map(|number| number != 0))
}

pub fn split(text: &str) -> Vec<String> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.iter().all(is_empty),
        Value::Object(entries) => entries.values().all(is_empty),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// A map without the keys that have no value.
pub fn given(mut map: Value) -> Value {
    map.as_object_mut().into_iter().for_each(|entries| entries.retain(|_, value| !value.is_null()));
    map
}
