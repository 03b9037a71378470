//! The catalogue of all that the bot itself says in a chat. What is for the model or the operator is not here.
//! Invariant: an entry that lacks a language, or a text that lacks or misnames an argument, does not compile.
//!
//! To add a language, add it to [`Language`] and to [`Words`]; the compiler then lists the entries to translate.

use std::borrow::Cow;
use std::fmt;
use std::ops::{Add, AddAssign};

use jiff::ZonedDateTime;

use super::{Language, Money};

/// `NAME { en: "…", zh: "…" }` is a constant, and `name(count: usize) { en: "… {count}", zh: "{count} …" }` a function.
macro_rules! catalogue {
    (@entry $name:ident { $($tag:ident: $text:literal,)+ }) => {
        pub const $name: Words = Words { $($tag: std::borrow::Cow::Borrowed($text)),+ };
        $(const _: fn() -> String = || format!($text);)+
    };
    (@entry $name:ident $arguments:tt { $($tag:ident: $text:literal,)+ }) => {
        catalogue!(@function $name $arguments Words { $($tag: catalogue!(@fill $tag $text $arguments)),+ });
    };
    (@function $name:ident ($($argument:ident: $kind:ty),+) $words:expr) => {
        pub fn $name($($argument: $kind),+) -> Words {
            $(let $argument = Words::from($argument);)+
            $words
        }
    };
    (@fill $tag:ident $text:literal ($($argument:ident: $kind:ty),+)) => {
        format!($text, $($argument = $argument.$tag),+).into()
    };
    ($($name:ident $(($($arguments:tt)+))? { $($texts:tt)+ })+) => {
        $(catalogue!(@entry $name $(($($arguments)+))? { $($texts)+ });)+
    };
}

mod access;
mod approvals;
mod commands;
mod common;
mod conversations;
mod delegation;
mod jobs;
mod media;
mod memory;
mod menu;
mod plugins;
mod runs;
mod schedules;
mod spending;
mod turns;

pub use access::*;
pub use approvals::*;
pub use commands::*;
pub use common::*;
pub use conversations::*;
pub use delegation::*;
pub use jobs::*;
pub use media::*;
pub use memory::*;
pub use menu::*;
pub use plugins::*;
pub use runs::*;
pub use schedules::*;
pub use spending::*;
pub use turns::*;

/// Where there are no buttons each is a line such as `Approve: /approve CODE`, which people copy whole.
pub static LABELS: [Words; 7] = [APPROVE, DENY, ALWAYS, SNOOZE, DONE, FORGET_EVERYTHING, IT_IS_MINE];

pub fn is_label(text: &str) -> bool {
    LABELS.iter().flat_map(Words::in_every_language).any(|label| label == text)
}

/// Something to say, in every language, so that only the code that addresses it need know who is listening.
/// It displays in English, for the model and the operator.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Words {
    en: Cow<'static, str>,
    zh: Cow<'static, str>,
}

impl Words {
    fn each(text: impl Fn(Language) -> String) -> Self {
        Self { en: text(Language::English).into(), zh: text(Language::Chinese).into() }
    }

    pub fn get(&self, language: Language) -> &str {
        match language {
            Language::English => &self.en,
            Language::Chinese => &self.zh,
        }
    }

    pub fn say(&self, language: Language) -> String {
        self.get(language).to_owned()
    }

    pub fn in_every_language(&self) -> [&str; Language::ALL.len()] {
        Language::ALL.map(|language| self.get(language))
    }

    pub fn map(&self, change: impl Fn(&str) -> String) -> Self {
        Self::each(|language| change(self.get(language)))
    }

    pub fn join(&self, parts: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        let parts: Vec<Self> = parts.into_iter().map(Into::into).collect();
        Self::each(|language| Vec::from_iter(parts.iter().map(|part| part.get(language))).join(self.get(language)))
    }

    /// The one of `known` that was stored as this English text, or else the text.
    pub fn stored_as(english: &str, known: &[Self]) -> Self {
        known.iter().find(|words| words.en == english).cloned().unwrap_or_else(|| english.into())
    }

    /// With these words as its `strftime` format.
    pub fn of_time(&self, time: &ZonedDateTime) -> Self {
        let (weekdays, day) = (WEEKDAYS, time.weekday().to_monday_zero_offset().unsigned_abs());
        Self::each(|language| {
            let weekday = weekdays.get(language).split(' ').nth(day.into()).unwrap_or_default();
            time.strftime(&self.get(language).replace("%a", weekday)).to_string()
        })
    }
}

pub fn lines(parts: impl IntoIterator<Item = impl Into<Words>>) -> Words {
    Words::from("\n").join(parts)
}

/// What is the same in every language: names, numbers, and other people's words.
macro_rules! verbatim {
    ($($kind:ty),+) => {$(
        impl From<$kind> for Words {
            fn from(value: $kind) -> Self {
                Self::each(|_| value.to_string())
            }
        }
    )+};
}
verbatim!(&str, String, usize, u32, u64, i64, Money);

impl<T: Into<Self>> AddAssign<T> for Words {
    fn add_assign(&mut self, more: T) {
        let more = more.into();
        *self = Self::each(|language| [self.get(language), more.get(language)].concat());
    }
}

impl<T: Into<Self>> Add<T> for Words {
    type Output = Self;

    fn add(mut self, more: T) -> Self {
        self += more;
        self
    }
}

impl FromIterator<Self> for Words {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        Self::default().join(parts)
    }
}

impl fmt::Display for Words {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.en)
    }
}
