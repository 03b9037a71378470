//! Who is in each group. A push does not say whether its sender is a bot, and two bots must not answer each other.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use prost::Message;

use super::content;
use super::link::Link;
use super::wire::{Member, MemberList, Push, Query};
use crate::message::text::strip_mention;

/// Messages wait for the list, so it is not waited for long.
const PATIENCE: Duration = Duration::from_secs(3);
const MOST_GROUPS: usize = 500;
/// Yuanbao's own assistant, and any other bot.
const BOT_TYPES: [i32; 2] = [2, 3];

/// By group, then by id. None stands for someone whom the list lacked, so that it is not asked for again.
#[derive(Default)]
pub struct Roster(Mutex<HashMap<String, HashMap<String, Option<Member>>>>);

impl Roster {
    /// Fetches the group's list if the push is from someone new, or mentions someone new.
    pub async fn meet(&self, link: &Link, push: &Push) {
        let Some(group) = push.group().filter(|_| !push.msg_body.is_empty()) else { return };
        let mut new: Vec<_> = content::mentioned(push).chain([push.from_account.clone()]).collect();
        if let Some(known) = self.0.lock().get(group) {
            new.retain(|id| !known.contains_key(id));
        }
        if new.is_empty() {
            return;
        }
        let list = link.ask("get_group_member_list", &Query { id: group.into() }, PATIENCE).await;
        let list = list.ok().and_then(|data| MemberList::decode(data.as_slice()).ok()).unwrap_or_default();
        let mut groups = self.0.lock();
        if groups.len() >= MOST_GROUPS && !groups.contains_key(group) {
            groups.clear();
        }
        let members = groups.entry(group.into()).or_default();
        members.extend(new.into_iter().map(|id| (id, None)));
        members.extend(list.members.into_iter().map(|member| (member.user_id.clone(), Some(member))));
    }

    pub fn forget(&self) {
        self.0.lock().clear();
    }

    /// Where the list does not say, the form of the id does.
    pub fn is_bot(&self, group: &str, id: &str) -> bool {
        let listed = self.0.lock().get(group).and_then(|members| Some(members.get(id)?.as_ref()?.user_type));
        listed.map_or_else(|| id.starts_with("bot_"), |kind| BOT_TYPES.contains(&kind))
    }

    /// The member whose `@name` begins the text, and the rest of the text.
    pub fn leading_mention<'a>(&self, group: &str, text: &'a str) -> Option<(Member, &'a str)> {
        let groups = self.0.lock();
        let members = groups.get(group).filter(|_| text.starts_with('@'))?.values().flatten();
        let named = members.filter_map(|member| Some((member, strip_mention(text, &member.nick_name)?)));
        named.max_by_key(|(member, _)| member.nick_name.len()).map(|(member, rest)| (member.clone(), rest))
    }
}
