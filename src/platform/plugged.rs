//! The `Kind` of a platform that a plugin provides.

use parking_lot::Mutex;

use super::{KINDS, Kind, sibling, terminal, web};
use crate::config::{Keys, Settings, SetupError};
use crate::message::Problem;

static MADE: Mutex<Vec<&'static Kind>> = Mutex::new(Vec::new());

impl Kind {
    /// The built-in kinds, then those of the plugins that a config names.
    pub fn all_in(settings: &Settings) -> impl Iterator<Item = &'static Self> {
        let plugged = settings.plugins.iter().filter(|(name, plugin)| plugin.is_a_platform() && !Self::is_taken(name));
        KINDS.iter().chain(plugged.map(|(name, _)| Self::of_plugin(name)))
    }

    pub fn named_in(settings: &Settings, name: &str) -> Option<&'static Self> {
        Self::all_in(settings).find(|kind| kind.name.eq_ignore_ascii_case(name))
    }

    /// With those of plugins that have since been taken out of a config.
    pub fn ever_named() -> impl Iterator<Item = &'static str> {
        KINDS.iter().chain(MADE.lock().clone()).map(|kind| kind.name)
    }

    pub fn is_taken(name: &str) -> bool {
        Self::named(name).is_some() || [sibling::NAME, terminal::NAME, web::NAME].contains(&name)
    }

    /// It holds nothing but the name, so one serves every profile and lasts as long as the process.
    pub fn of_plugin(name: &str) -> &'static Self {
        let mut made = MADE.lock();
        made.iter().copied().find(|kind| kind.name == name).unwrap_or_else(|| {
            let name = name.to_owned().leak();
            let kind = Box::leak(Box::new(Self { name, title: name, ..PLUGGED }));
            made.push(kind);
            kind
        })
    }
}

const PLUGGED: Kind = Kind {
    name: "",
    title: "",
    secret: "",
    credentials: &[],
    guide: "",
    command_mark: '/',
    keys: Keys::default,
    check_id: |id, _| if id.is_empty() { Err("an id is empty") } else { Ok(()) },
    build: |_| {
        Err(SetupError::Missing(Problem::new("its plugin is disabled", "turn it on with `talaria plugins enable`")))
    },
};
