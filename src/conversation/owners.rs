//! Who owns a profile, and how the first owner comes to.

use async_trait::async_trait;
use parking_lot::{Mutex, RwLock};

use crate::config::{ConfigFile, Profile};
use crate::message::text::one_line;
use crate::message::*;
use crate::platform::{terminal, web};
use crate::store::{self, Store};

const LONGEST_NAME: usize = 80;

pub struct Owners {
    people: RwLock<Vec<PersonId>>,
    /// Lives as long as the process, or until it is used.
    code: Mutex<Option<String>>,
    file: ConfigFile,
    store: Store,
    /// The profile's.
    pub language: Language,
}

impl Owners {
    pub fn new(profile: &Profile, people: Vec<PersonId>, store: Store) -> Self {
        let language = profile.settings.language.0;
        Self { people: RwLock::new(people), code: Mutex::default(), file: profile.file.clone(), store, language }
    }

    pub fn first(&self) -> Option<PersonId> {
        self.people.read().first().cloned()
    }

    /// Whoever sits at this machine speaks as the first owner.
    pub fn local(&self) -> Caller {
        let person = self.first().unwrap_or_else(PersonId::local);
        Caller {
            audience: Audience::person(&person),
            person,
            name: "the owner".into(),
            role: Role::Owner,
            setting: ChatKind::Private,
            language: self.language,
            places: Vec::new(),
            overrides: Default::default(),
        }
    }

    /// Who sent a message, as of now. `chat` is the first id that its chat had.
    pub fn caller(&self, inbound: &Inbound, chat: &ChatId) -> Caller {
        let Inbound { chat: Chat { platform, kind, id }, sender, thread, .. } = inbound;
        let names = |id| [LaneId::at(platform, id, None), LaneId::at(platform, id, thread.as_ref())];
        let language = sender.language.unwrap_or(self.language);
        let places = [names(id), names(chat)].concat();
        if sender.kind == SenderKind::Local {
            // A job from this machine works among the notes and files of the chat that it writes to.
            let is_an_owners = self.people.read().contains(&PersonId::on(platform, &UserId::new(chat)));
            let is_shared = match platform.as_str() {
                terminal::NAME => false,
                web::NAME => inbound.run().is_some_and(|run| run.audience != self.first_audience()),
                _ => !is_an_owners,
            };
            let setting = if is_shared { ChatKind::Group } else { *kind };
            return Caller { setting, places, language, ..self.local() };
        }
        let person = PersonId::on(platform, &sender.id);
        let is_owner = sender.kind.is_person() && self.people.read().contains(&person);
        let audience = match kind {
            ChatKind::Private => Audience::person(&person),
            ChatKind::Group => Audience::group(platform, chat),
        };
        Caller {
            person,
            name: display_name(&sender.name),
            role: if is_owner { Role::Owner } else { Role::Member },
            audience,
            setting: *kind,
            language,
            places,
            overrides: Default::default(),
        }
    }

    /// The code that makes its first bearer the owner. There is none once there is an owner.
    pub fn claim_code(&self) -> Option<String> {
        let mut code = self.code.lock();
        if code.is_none() && self.first().is_none() {
            *code = getrandom::u64().and_then(|high| Ok(format!("{high:016x}{:016x}", getrandom::u64()?))).ok();
        }
        code.clone()
    }

    /// So that the link that has been printed still works after a reload.
    pub fn keep_code_of(&self, earlier: &Self) {
        *self.code.lock() = earlier.code.lock().clone().filter(|_| self.first().is_none());
    }

    pub fn is_claim_code(&self, given: &str) -> bool {
        self.code.lock().as_deref() == Some(given)
    }

    /// Written to the config, where the owner can see it and change it.
    pub async fn claim(&self, person: PersonId) -> Result<(), Problem> {
        let (file, owners) = (self.file.clone(), serde_json::json!([person]));
        let saved = tokio::task::spawn_blocking(move || file.save(&[("owners", owners)])).await;
        saved.map_err(|error| Problem::new(error.to_string(), "open the link again"))??;
        *self.code.lock() = None;
        self.people.write().push(person);
        Ok(self.inherit_local().await?)
    }

    /// What was said at the terminal before there was an owner becomes the first owner's.
    pub async fn inherit_local(&self) -> store::Result<()> {
        let Some(first) = self.first() else { return Ok(()) };
        self.store.merge_audience(Audience::person(&PersonId::local()), Audience::person(&first)).await
    }
}

#[async_trait]
impl OwnerContact for Owners {
    fn includes(&self, person: &PersonId) -> bool {
        self.people.read().contains(person)
    }

    fn first_audience(&self) -> Audience {
        self.local().audience
    }

    async fn language_of(&self, person: &PersonId) -> Language {
        self.store.language_of(person).await.ok().flatten().unwrap_or(self.language)
    }

    async fn contact(&self) -> Option<Contact> {
        let people = self.people.read().clone();
        for person in people {
            if let Some(place) = self.store.private_chat_of(&person).await.ok()? {
                return Some(Contact { place, language: self.language_of(&person).await });
            }
        }
        None
    }
}

/// People choose their own names, so a name cannot hold the marks that frame a message for the model.
pub fn display_name(name: &str) -> String {
    one_line(&name.replace(['[', ']', '<', '>', ':', '"'], " "), LONGEST_NAME)
}
