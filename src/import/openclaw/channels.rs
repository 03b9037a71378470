//! OpenClaw's channels: the default account of each, and who was admitted there.

use std::path::Path;

use serde_json::{Value, json};

use super::secret;
use crate::config::foreign::{self, filled_in};
use crate::config::{Environment, read_text};
use crate::import::door::{self, Door, checked};
use crate::import::plan::Plan;
use crate::import::tree::{Tree, given};
use crate::message::{ChatKind, Problem};
use crate::platform::Kind;
use crate::store::Foreign;

/// Each channel that talaria reaches in the same way, with its keys and our variables for them.
const CHANNELS: [(&str, &[(&str, &str)]); 8] = [
    ("telegram", &[("botToken", "TELEGRAM_BOT_TOKEN")]),
    ("discord", &[("token", "DISCORD_BOT_TOKEN")]),
    ("slack", &[("botToken", "SLACK_BOT_TOKEN"), ("appToken", "SLACK_APP_TOKEN")]),
    ("mattermost", &[("botToken", "MATTERMOST_TOKEN"), ("baseUrl", "MATTERMOST_URL")]),
    (
        "matrix",
        &[
            ("homeserver", "MATRIX_HOMESERVER"),
            ("accessToken", "MATRIX_ACCESS_TOKEN"),
            ("userId", "MATRIX_USER_ID"),
            ("password", "MATRIX_PASSWORD"),
        ],
    ),
    ("signal", &[("account", "SIGNAL_ACCOUNT"), ("httpUrl", "SIGNAL_HTTP_URL")]),
    ("feishu", &[("appId", "FEISHU_APP_ID"), ("appSecret", "FEISHU_APP_SECRET")]),
    ("qqbot", &[("appId", "QQ_APP_ID"), ("clientSecret", "QQ_CLIENT_SECRET")]),
];

pub fn kind_named(name: &str) -> Option<&'static Kind> {
    CHANNELS.iter().find(|(known, _)| *known == name).and_then(|_| Kind::named(name.trim_end_matches("bot")))
}

/// An id without the labels that may stand before it.
pub fn bare<'a>(channel: &str, id: &'a str) -> &'a str {
    let labels = [channel, "tg", "user", "channel", "group", "room"];
    labels.iter().fold(id, |id, label| id.strip_prefix(label).and_then(|rest| rest.strip_prefix(':')).unwrap_or(id))
}

pub fn read(
    plan: &mut Plan,
    config: &mut Tree,
    shared: &mut Tree,
    root: &Path,
    state: Option<&Foreign>,
    environment: &Environment,
) -> Result<(), Problem> {
    let columns = ["channel_key", "account_id", "entry"];
    let approved = state
        .map(|state| state.rows("channel_pairing_allow_entries", columns, |row| row.map(Option::unwrap_or_default)));
    let approved = approved.transpose()?.unwrap_or_default();
    let wake_words = door::wake_words(shared.take("messages.groupChat.mentionPatterns"), &mut plan.left);
    let (owners, defaults) = (config.list("commands.ownerAllowFrom"), config.take("channels.defaults"));
    for (name, credentials) in CHANNELS {
        let Some(kind) = kind_named(name) else { continue };
        let mut section = config.take(&format!("channels.{name}"));
        let is_off = section.flag("enabled") == Some(false);
        let mut section = section
            .take("accounts.default")
            .over(section)
            .over(Tree(json!({"groupPolicy": defaults.0["groupPolicy"]})));
        let prefix = format!("channels.{name}.");
        plan.left.all(
            section.take("accounts"),
            &format!("{prefix}accounts."),
            "a profile has one bot on each platform",
        );
        if let Some(file) = section.text("tokenFile") {
            section.0[credentials[0].0] = read_text(&root.join(environment.path(&file)))?.into();
        }
        for (key, variable) in credentials {
            let value = secret(plan, &mut section, key, variable).map(|written| filled_in(&written, &plan.env));
            plan.env
                .extend(value.filter(|it| !it.is_empty() && !it.contains("${")).map(|it| ((*variable).to_owned(), it)));
        }
        if is_off || section.flag("enabled") == Some(false) || !plan.env.contains_key(kind.secret) {
            section.take("groupPolicy");
            plan.left.all(section, &prefix, "that platform is turned off there, or its token could not be read");
            continue;
        }
        let stored = approved.iter().filter(|[channel, account, _]| channel == name && account == "default");
        let mut paired = Vec::from_iter(stored.map(|[.., id]| id.clone()));
        for file in [format!("{name}-allowFrom.json"), format!("{name}-default-allowFrom.json")] {
            paired.extend(Tree(foreign::read_json(&root.join("credentials").join(file))?).list("allowFrom"));
        }
        let mut door = door_of(plan, name, kind, &mut section, paired);
        door.settings.insert("wake_words".into(), wake_words.clone().into());
        let listed = owners.iter().filter(|owner| owner.starts_with(name) || !owner.contains(':'));
        let listed = listed.map(|owner| bare(name, owner)).filter(|id| door.allow_from.iter().any(|known| known == id));
        plan.likely_owners.extend(listed.map(|id| door::person(kind, id)));
        plan.doors.push(door);
        plan.left.remains_of(section, &prefix);
    }
    for (name, _) in config.take("channels").entries().into_iter().filter(|(_, section)| !section.is_empty()) {
        plan.left
            .add(format!("channels.{name}"), "talaria lacks that platform, or it is set up anew with `talaria init`");
    }
    Ok(())
}

fn door_of(plan: &mut Plan, name: &str, kind: &'static Kind, section: &mut Tree, paired: Vec<String>) -> Door {
    let ids = |plan: &mut Plan, of, written: Vec<String>| {
        let written = Vec::from_iter(written.iter().map(|id| bare(name, &filled_in(id, &plan.env)).to_owned()));
        checked(kind, of, written, &mut plan.left)
    };
    let mut listed = [section.list("allowFrom"), section.list("dm.allowFrom")].concat();
    let has_star = listed.extract_if(.., |id| id == "*").count() > 0;
    let dm_policy = match section.any(&["dmPolicy", "dm.policy"]).as_deref() {
        _ if section.flag("dm.enabled") == Some(false) => "disabled",
        Some("disabled") => "disabled",
        Some("open") if has_star => "open",
        Some("pairing") | None => "pairing",
        Some(_) => "allowlist",
    };
    // An approval admits in private only, and only under that policy.
    let allow_from = ids(
        plan,
        ChatKind::Private,
        [listed.clone(), if dm_policy == "pairing" { paired } else { Vec::new() }].concat(),
    );
    let speakers = Some(section.list("groupAllowFrom")).filter(|ids| !ids.is_empty()).unwrap_or(listed);
    let policy = section.text("groupPolicy").unwrap_or_default();
    let mut entries =
        Vec::from_iter(["groups", "channels", "rooms"].iter().flat_map(|key| section.take(key).entries()));
    for (id, mut guild) in section.take("guilds").entries() {
        let channels = guild.take("channels").entries();
        if channels.is_empty() {
            plan.left.add(format!("the guild {id}"), "channels are admitted one by one, by their ids");
        }
        guild.take("slug");
        entries.extend(channels.into_iter().map(|(id, channel)| (id, channel.over(guild.clone()))));
    }
    let mut every = entries.iter().find(|(id, _)| id == "*").map(|(_, entry)| entry.clone());
    if every.is_some() || (policy == "open" && entries.is_empty()) {
        let why = "a group is admitted by its id; mention the bot there, and the owner is asked";
        plan.left.add(format!("{} groups that are not listed", kind.title), why);
    }
    let require_mention =
        every.as_mut().and_then(|every| every.flag("requireMention")).or(section.flag("requireMention"));
    let mut groups = Vec::new();
    for (id, entry) in entries.into_iter().filter(|(id, _)| id != "*") {
        let mut entry = entry.over(every.clone().unwrap_or_default());
        let own_policy = entry.text("groupPolicy").unwrap_or(policy.clone());
        if entry.flag("enabled").or(entry.flag("allow")) == Some(false) || own_policy == "disabled" {
            continue;
        }
        let own = Some([entry.list("allowFrom"), entry.list("users")].concat()).filter(|ids| !ids.is_empty());
        let is_open =
            own.as_ref().map_or(own_policy == "open" || speakers == ["*"], |own| own.iter().any(|id| id == "*"));
        let allow_from = (!is_open).then(|| ids(plan, ChatKind::Private, own.unwrap_or(speakers.clone())));
        let require_mention = entry.flag("requireMention");
        plan.left.remains_of(entry, &format!("channels.{name}.groups.{id}."));
        let group = |id| given(json!({"id": id, "allow_from": allow_from, "require_mention": require_mention}));
        groups.extend(ids(plan, ChatKind::Group, vec![id]).into_iter().map(group));
    }
    let settings = json!({
        "api_url": section.text("apiRoot"), "dm_policy": dm_policy, "require_mention": require_mention,
        "group_policy": if policy == "disabled" { "disabled" } else { "allowlist" }, "groups": Value::from(groups),
    });
    Door { kind, allow_from, settings: given(settings).as_object().cloned().unwrap_or_default() }
}
