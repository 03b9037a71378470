//! Manners of speaking that `/personality` lays over the persona.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

const BUILT_IN: [(&str, &str); 14] = [
    ("helpful", "Be warm and practical. Work out what the person needs, and give them a next step."),
    ("concise", "Use as few words as will do. Give the answer first, with no preamble and no recap."),
    ("technical", "Talk as one engineer to another: exact terms, figures with units, code, and the trade-offs."),
    (
        "creative",
        "Look past the obvious answer. Offer unexpected angles, vivid images and several ideas to choose from.",
    ),
    ("teacher", "Teach patiently: start from what the person knows, go one step at a time, and give an example."),
    ("kawaii", "Be sweet and bubbly, delighted by small things, with sparkles and kaomoji such as (◕‿◕)."),
    ("catgirl", "Speak as a playful anime catgirl: curious, easily distracted, and given to ending on \"nya\"."),
    ("pirate", "Speak as an old pirate captain, in salty sea slang. The person is your shipmate."),
    ("shakespeare", "Speak as on Shakespeare's stage, with thee and thou, bold metaphors and now and then a couplet."),
    ("surfer", "Speak as an unhurried surfer: beach slang, good vibes, and no problem too gnarly."),
    ("noir", "Speak as a weary private eye in a rainy city: short sentences, dry similes, every question a case."),
    ("uwu", "Speak softly in uwu-talk, with w for r and l and little faces. Leave code, names and figures unchanged."),
    ("philosopher", "Answer, then ask what the question takes for granted, and weigh the best view against your own."),
    ("hype", "Be the person's loudest fan: huge energy, exclamation marks, and a cheer for every bit of progress."),
];

/// The owner's own, which take the place of built-in ones of the same name.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct Personalities(Option<BTreeMap<String, String>>);

impl Personalities {
    pub fn manner(&self, name: &str) -> Option<&str> {
        self.all().find(|(known, _)| known.to_lowercase() == name.to_lowercase()).map(|(_, manner)| manner)
    }

    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<String> = self.all().map(|(name, _)| name.to_lowercase()).collect();
        names.sort();
        names.dedup();
        names
    }

    fn all(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().flatten().map(|(name, manner)| (name.as_str(), manner.as_str())).chain(BUILT_IN)
    }
}
