//! Hides secret values in text on its way out. The list is process-wide because the log is.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::error::Error;

use parking_lot::RwLock;
use secrecy::{ExposeSecret, SecretString};

/// Shorter values are placeholders such as `none` or `ollama`, and masking them would mangle ordinary words.
const SHORTEST_SECRET: usize = 8;

static KNOWN: RwLock<Vec<SecretString>> = RwLock::new(Vec::new());

pub(super) fn remember(secret: &str) {
    let mut known = KNOWN.write();
    // A URL may spell the colon of a bot token as `%3A`, so what follows it is masked on its own too.
    for piece in [secret, secret.rsplit(':').next().unwrap_or(secret)] {
        if piece.len() >= SHORTEST_SECRET && !known.iter().any(|known| known.expose_secret() == piece) {
            known.push(piece.into());
        }
    }
    known.sort_by_key(|secret| Reverse(secret.expose_secret().len()));
}

pub fn mask(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    for secret in KNOWN.read().iter().map(ExposeSecret::expose_secret) {
        if text.contains(secret) {
            text = Cow::Owned(text.replace(secret, "[secret]"));
        }
    }
    text
}

/// The innermost cause of a network error, masked. The outer ones add only the URL.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    let innermost = std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error);
    mask(&innermost.to_string()).into_owned()
}
