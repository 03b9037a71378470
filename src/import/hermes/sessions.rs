//! Hermes's sessions: whose each is, and which are current. One whose audience is in doubt is not carried.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::rc::Rc;

use serde_json::Value;

use super::kind_named;
use crate::config::foreign;
use crate::import::door;
use crate::import::plan::Plan;
use crate::import::tree::Tree;
use crate::message::{ChatKind, PersonId, Problem, Recipient};
use crate::store::Foreign;

const AT_THE_MACHINE: [&str; 5] = ["cli", "tui", "acp", "desktop", "local"];
const LONGEST_ANCESTRY: usize = 1000;

pub struct Session {
    pub profile: String,
    rows: Rows,
    who: Who,
    is_current: bool,
}

pub struct Rows {
    pub database: Rc<Foreign>,
    pub id: String,
    pub title: Option<String>,
    pub last: i64,
    pub count: i64,
}

#[derive(Clone, Default)]
struct Who {
    source: String,
    user: Option<String>,
    name: Option<String>,
    chat: Option<String>,
    chat_type: Option<String>,
    thread: Option<String>,
    key: Option<String>,
    /// For a job's run.
    job: Option<String>,
    parent: Option<String>,
}

/// A session that has an audience.
pub struct Past {
    pub rows: Rows,
    pub place: Place,
    pub person: Option<PersonId>,
    /// Of the one member whose history of a group it is.
    pub speaker: Option<String>,
    pub is_current: bool,
}

pub enum Place {
    Chat(Recipient),
    Terminal,
    /// With the chat that the job was made in.
    Job(String, Option<Recipient>),
}

impl Past {
    pub fn chat(&self) -> Option<&Recipient> {
        if let Place::Chat(place) = &self.place { Some(place) } else { None }
    }
}

/// A multiplexing gateway keeps other profiles' sessions in its own database.
pub fn read(dir: &Path, profile: &str, scratch: &Path) -> Result<Vec<Session>, Problem> {
    let Some(database) = Foreign::open(&dir.join("state.db"), scratch)?.map(Rc::new) else { return Ok(Vec::new()) };
    let current = current(dir, &database)?;
    let keys: HashMap<_, _> = current.iter().map(|(key, id)| (id, key)).collect();
    let columns = [
        "id",
        "source",
        "user_id",
        "chat_id",
        "chat_type",
        "thread_id",
        "session_key",
        "origin_json",
        "parent_session_id",
        "title",
        "ended_at",
        "end_reason",
        "profile_name",
    ];
    let rows = database.rows("sessions", columns, |row| {
        let [id, source, user, chat, chat_type, thread, key, origin, parent, title, ended, why, profile] =
            row.map(|text| text.filter(|text| !text.is_empty()));
        let (id, mut origin) = (id.unwrap_or_default(), parsed(origin));
        let key = key.or_else(|| keys.get(&id).map(|key| (*key).clone()));
        let routed = key.as_ref().and_then(|key| current.get(key));
        let is_current = routed.map_or(ended.is_none(), |now| *now == id && why.as_deref() != Some("session_reset"));
        let part = |at: usize| key.as_ref().and_then(|key| key.split(':').nth(at)).map(str::to_owned);
        let profile = profile.or(part(1).filter(|space| space != "main"));
        let chat = origin.text("parent_chat_id").or(chat).or(part(4));
        let (chat_type, name, source) = (chat_type.or(part(3)), origin.text("user_name"), source.unwrap_or_default());
        let job = id.strip_prefix("cron_").and_then(|rest| rest.split('_').next()).map(str::to_owned);
        (id, (Who { source, user, name, chat, chat_type, thread, key, job, parent }, profile, title, is_current))
    })?;
    let rows = HashMap::<_, _>::from_iter(rows);
    let session = |(id, last, count): (String, i64, i64)| {
        let parent = |(who, ..): &&(Who, _, _, _)| rows.get(who.parent.as_ref()?);
        let line = Vec::from_iter(std::iter::successors(rows.get(&id), parent).take(LONGEST_ANCESTRY));
        // A sub-agent's session, and in older homes one that a compression began, has only its parent's word.
        let who = line.iter().find(|(who, ..)| who.chat.is_some()).or(line.last()).map(|(who, ..)| who.clone());
        let who = who.unwrap_or_else(|| Who { source: "an unknown place".into(), ..Who::default() });
        let named = line.iter().find_map(|(_, profile, ..)| profile.clone());
        let is_current = line.first().is_some_and(|(own, .., is_current)| *is_current && own.chat.is_some());
        let title = line.first().and_then(|(.., title, _)| title.clone());
        let rows = Rows { database: database.clone(), id, title, last, count };
        Session { profile: named.unwrap_or_else(|| profile.to_owned()), rows, who, is_current }
    };
    let mut sessions = Vec::from_iter(database.hermes_extents()?.into_iter().map(session));
    sessions.sort_by_key(|session| session.rows.last);
    Ok(sessions)
}

/// The current session of each key. Older homes have that in a file.
fn current(dir: &Path, database: &Foreign) -> Result<HashMap<String, String>, Problem> {
    let mut entries = Tree(foreign::read_json(&dir.join("sessions/sessions.json")).unwrap_or_default()).entries();
    let entry = |[key, entry]: [Option<String>; 2]| (key.unwrap_or_default(), parsed(entry));
    entries.extend(database.rows("gateway_routing", ["session_key", "entry_json"], entry)?);
    Ok(entries.into_iter().filter_map(|(key, mut entry)| Some((key, entry.text("session_id")?))).collect())
}

fn parsed(json: Option<String>) -> Tree {
    Tree(json.and_then(|json| serde_json::from_str::<Value>(&json).ok()).unwrap_or_default())
}

/// The person in each private chat, by `platform:chat`.
pub fn private_chats(sessions: &[Session]) -> HashMap<String, String> {
    let entry = |Session { who, .. }: &Session| {
        let kind = kind_named(&who.source).filter(|_| who.chat_type.as_deref() == Some("dm"))?;
        Some((format!("{}:{}", kind.name, who.chat.as_ref()?), who.user.clone()?))
    };
    sessions.iter().filter_map(entry).collect()
}

pub fn place(plan: &mut Plan, sessions: Vec<Session>) {
    let mut unplaced = BTreeMap::<_, u32>::new();
    for Session { rows, who, is_current, .. } in sessions {
        let place = match place_of(&who, plan) {
            Ok(place) => place,
            Err(why) => {
                *unplaced.entry((why, who.source)).or_default() += 1;
                continue;
            }
        };
        let is_in_group = matches!(&place, Place::Chat(place) if place.chat.kind == ChatKind::Group);
        let is_own =
            |user: &String| !is_in_group || who.key.as_ref().is_some_and(|key| key.ends_with(&format!(":{user}")));
        let user = who.user.filter(is_own);
        let person = kind_named(&who.source).zip(user.as_ref()).map(|(kind, user)| door::person(kind, user));
        let speaker = user.filter(|_| is_in_group).map(|user| who.name.unwrap_or(user));
        plan.sessions.push(Past { rows, place, person, speaker, is_current });
    }
    for ((why, source), count) in unplaced {
        plan.left.add(format!("sessions from {source} ({count})"), why);
    }
}

fn place_of(who: &Who, plan: &Plan) -> Result<Place, &'static str> {
    if AT_THE_MACHINE.contains(&who.source.as_str()) {
        return Ok(Place::Terminal);
    }
    if let Some(id) = &who.job {
        let job =
            plan.jobs.iter().find(|job| job.id == *id).ok_or("their job is gone, so nobody knows whose they are")?;
        return Ok(Place::Job(id.clone(), job.origin.as_ref().map(|(place, _)| place.clone())));
    }
    let kind =
        kind_named(&who.source).ok_or("talaria does not have that platform, so nobody here is their audience")?;
    let (of, id) = match (who.chat_type.as_deref(), &who.chat) {
        // Older homes record only the person, who has seen all of it, wherever it took place.
        (Some("dm") | None, chat) => (ChatKind::Private, who.user.as_deref().or(chat.as_deref())),
        (Some(_), chat) => (ChatKind::Group, chat.as_deref().map(|id| id.trim_start_matches("group:"))),
    };
    let place = id.and_then(|id| door::place(kind, of, id, who.thread.clone()));
    place.map(Place::Chat).ok_or("they name no person or group by an id that talaria knows")
}
