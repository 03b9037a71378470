//! What every platform's section of `config.yaml` can say about who may talk to the bot.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{one_of, text_values};
use super::{Flag, IdList};
use crate::message::{Audience, Chat, ChatId, Overrides};

text_values!(Policy);

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AccessSettings {
    pub dm_policy: Policy,
    pub allow_from: IdList,
    pub group_policy: Policy,
    pub group_allow_from: IdList,
    pub require_mention: Flag,
    pub wake_words: Phrases,
    pub allow_bots: IdList,
    pub groups: Vec<GroupSettings>,
    pub bindings: Vec<Binding>,
    /// The profile whose bot account fronts this one.
    pub via: Option<String>,
    /// Whether the secret that `open` also needs is set.
    #[serde(skip)]
    pub may_be_open: bool,
}

impl Default for AccessSettings {
    fn default() -> Self {
        let (allow_from, group_allow_from, wake_words, allow_bots, groups, bindings, via, may_be_open) =
            Default::default();
        let (dm_policy, group_policy, require_mention) = (Policy::Allowlist, Policy::Allowlist, Flag(true));
        Self {
            dm_policy,
            allow_from,
            group_policy,
            group_allow_from,
            require_mention,
            wake_words,
            allow_bots,
            groups,
            bindings,
            via,
            may_be_open,
        }
    }
}

impl AccessSettings {
    /// A group that has moved may be listed under its present id or its first, which its audience keeps.
    pub fn group(&self, chat: &Chat, audience: &Audience) -> Option<&GroupSettings> {
        let is_it =
            |id: &String| id == chat.id.as_str() || Audience::group(&chat.platform, &ChatId::new(id)) == *audience;
        self.groups.iter().find(|group| group.id.0.iter().any(is_it))
    }

    /// The name of the second switch, so that one line of the config cannot open a bot to the world.
    pub fn open_switch(platform: &str) -> String {
        format!("{}_ALLOW_ALL_USERS", platform.to_uppercase())
    }

    pub fn is_half_open(&self) -> bool {
        !self.may_be_open && [self.dm_policy, self.group_policy].contains(&Policy::Open)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Policy {
    Allowlist,
    Pairing,
    Open,
    Disabled,
}

impl FromStr for Policy {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        one_of(
            text,
            &[
                ("allowlist", Self::Allowlist),
                ("pairing", Self::Pairing),
                ("open", Self::Open),
                ("disabled", Self::Disabled),
            ],
        )
    }
}

/// Admits a group, and says how it differs from the rest.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct GroupSettings {
    pub id: IdList,
    pub require_mention: Option<Flag>,
    pub wake_words: Option<Phrases>,
    /// Who may speak to the bot there, beside owners.
    #[serde(default, deserialize_with = "super::values::given")]
    pub allow_from: Option<IdList>,
    pub persona: Option<String>,
    pub model: Option<String>,
    #[serde(default, deserialize_with = "super::values::given")]
    pub tools: Option<IdList>,
}

impl GroupSettings {
    pub fn overrides(&self) -> Overrides {
        Overrides {
            persona: self.persona.clone(),
            model: self.model.clone(),
            tools: self.tools.clone().map(|tools| tools.0),
            duty: None,
        }
    }
}

/// Hands another profile the messages that match all that it names.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Binding {
    pub profile: String,
    #[serde(default, deserialize_with = "super::values::given")]
    pub chat: Option<IdList>,
    #[serde(default, deserialize_with = "super::values::given")]
    pub topic: Option<IdList>,
    #[serde(default, deserialize_with = "super::values::given")]
    pub sender: Option<IdList>,
}

/// A list, or one string with commas between its items.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "write words or phrases, in quotation marks if they look like numbers")]
pub enum Phrases {
    Several(Vec<String>),
    One(String),
}

impl Default for Phrases {
    fn default() -> Self {
        Self::Several(Vec::new())
    }
}

impl Phrases {
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        let written = match self {
            Self::Several(phrases) => phrases.as_slice(),
            Self::One(phrases) => std::slice::from_ref(phrases),
        };
        written.iter().flat_map(|phrases| phrases.split([',', '，'])).map(str::trim).filter(|phrase| !phrase.is_empty())
    }
}
