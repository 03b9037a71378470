//! Hides secret values in text on its way out. The list is process-wide because the log is.
//! Invariant: a profile's `Mask` hides only its own, since hiding a neighbour's would garble a text and confirm a guess.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::error::Error;

use parking_lot::RwLock;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use crate::message::ProfileName;

/// Shorter values are placeholders such as `none` or `ollama`, and masking them would mangle ordinary words.
const SHORTEST_SECRET: usize = 8;

static KNOWN: RwLock<Vec<(ProfileName, SecretString)>> = RwLock::new(Vec::new());

pub(super) fn remember(profile: &ProfileName, secret: &str) {
    let mut known = KNOWN.write();
    // A URL may spell the colon of a bot token as `%3A`, so what follows it is masked on its own too.
    // JSON, as in a log line or a call's arguments, spells quotation marks and backslashes differently.
    let escaped = secret.replace('\\', r"\\").replace('"', "\\\"");
    for piece in [secret, secret.rsplit(':').next().unwrap_or(secret), &escaped] {
        if piece.len() >= SHORTEST_SECRET
            && !known.iter().any(|(owner, known)| owner == profile && known.expose_secret() == piece)
        {
            known.push((profile.clone(), piece.into()));
        }
    }
    known.sort_by_key(|(_, secret)| Reverse(secret.expose_secret().len()));
}

/// Whose secrets to hide. The default is everyone's.
#[derive(Clone, Default)]
pub struct Mask(Option<ProfileName>);

impl Mask {
    pub fn of(profile: &ProfileName) -> Self {
        Self(Some(profile.clone()))
    }

    pub fn apply<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        for (owner, secret) in KNOWN.read().iter() {
            if self.0.as_ref().is_none_or(|profile| profile == owner) && text.contains(secret.expose_secret()) {
                text = Cow::Owned(text.replace(secret.expose_secret(), "[secret]"));
            }
        }
        text
    }

    /// For text that arrives in pieces: takes out of `held`, masked, all that cannot be part of an unfinished secret.
    pub fn release(&self, held: &mut String) -> String {
        let mut end = held.len();
        let known = KNOWN.read();
        let own = known.iter().filter(|(owner, _)| self.0.as_ref().is_none_or(|profile| profile == owner));
        let secrets: Vec<_> = own.map(|(_, secret)| secret.expose_secret()).collect();
        // From the back, since holding the start of one secret may cut another in two.
        for (at, _) in held.char_indices().rev() {
            let rest = held.get(at..).unwrap_or_default();
            let is_cut =
                |secret: &&str| at + secret.len() > end && (secret.starts_with(rest) || rest.starts_with(secret));
            if secrets.iter().any(is_cut) {
                end = at;
            }
        }
        drop(known);
        self.apply(held.drain(..end).as_str()).into_owned()
    }
}

/// Hides every profile's secrets: for the log, the command line and the errors of services.
pub fn mask(text: &str) -> Cow<'_, str> {
    Mask::default().apply(text)
}

/// For a title, which may have been cut in the middle of a secret. It shows whether a text begins one, so it is only
/// for whoever runs this machine.
pub fn mask_excerpt(text: &str) -> String {
    text.strip_suffix('…').map_or_else(|| mask(text).into(), |cut| Mask::default().release(&mut cut.into()) + "…")
}

/// Masks every text in a value. That must happen before they are written as JSON, whose escapes would disguise a secret.
pub fn mask_texts(value: &mut Value) {
    match value {
        Value::String(text) => *text = mask(text).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(mask_texts),
        Value::Object(fields) => fields.values_mut().for_each(mask_texts),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// The innermost cause of a network error, masked. The outer ones add only the URL.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    let innermost = std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error);
    mask(&innermost.to_string()).into_owned()
}
