//! The ready-made profiles in `profiles/`.

use crate::message::Problem;

/// One profile's files.
pub struct Template {
    /// For a template of several profiles, what this one adds to their common name.
    pub member: Option<&'static str>,
    pub config: &'static str,
    pub persona: &'static str,
}

macro_rules! template {
    ($folder:literal, $member:expr) => {
        Template {
            member: $member,
            config: include_str!(concat!("../../profiles/", $folder, "/config.yaml")),
            persona: include_str!(concat!("../../profiles/", $folder, "/SOUL.md")),
        }
    };
}

pub const TEMPLATES: &[(&str, &[Template])] = &[
    ("assistant", &[template!("assistant", None)]),
    ("group-bot", &[template!("group-bot", None)]),
    ("scheduler", &[template!("scheduler", None)]),
    (
        "team",
        &[
            template!("team/lead", Some("lead")),
            template!("team/researcher", Some("researcher")),
            template!("team/critic", Some("critic")),
        ],
    ),
];

impl Template {
    pub fn named(name: &str) -> Result<&'static [Self], Problem> {
        let found = TEMPLATES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        let names = || TEMPLATES.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
        found
            .map(|(_, profiles)| *profiles)
            .ok_or_else(|| Problem::new(format!("there is no template {name}"), format!("choose one of {}", names())))
    }

    /// A team's members name each other as `team-lead` and so on, which becomes the name that it was given.
    pub fn write_to(&self, dir: &std::path::Path, team: &str) -> Result<(), Problem> {
        let named = |text: &str| text.replace("team-", &format!("{team}-"));
        super::files::replace(&dir.join("config.yaml"), named(self.config))?;
        super::files::replace(&dir.join("SOUL.md"), named(self.persona))
    }
}
