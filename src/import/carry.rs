//! Makes a plan so. What the profile has already is kept, and each thing is carried at most once.

use std::path::Path;

use serde_json::{Value, json};

use super::plan::{Left, Plan, PlannedNote};
use super::{Progress, door, hermes, skills};
use crate::config::{self, Home, Secrets};
use crate::daemon::{self, Parts, doorbell};
use crate::job::JobError;
use crate::memory::Edit;
use crate::message::{Audience, PersonId, Problem};
use crate::platform::KINDS;
use crate::skill::Bundle;
use crate::store::{Change, Note, Store};

const KEPT: &str = "talaria has another already, which is kept";

#[derive(Default)]
pub struct Report {
    /// How many of each kind of thing are new.
    pub carried: Vec<(&'static str, u64)>,
    pub left: Left,
}

pub struct Move<'a> {
    pub store: Store,
    pub report: Report,
    home: &'a Home,
    source: &'static str,
}

/// In a rehearsal `home` is a copy of `real`.
pub async fn carry(
    mut plan: Plan,
    home: &Home,
    real: &Home,
    owner: Option<PersonId>,
    progress: Progress<'_>,
) -> Result<Report, Problem> {
    door::settle(&mut plan);
    let (skills, variables) = skills::find(&mut plan);
    pass_through(&mut plan, variables);
    home.create()?;
    let report = Report { left: std::mem::take(&mut plan.left), ..Report::default() };
    let mut moving = Move { store: Parts::of(&daemon::load(home)?)?.store, report, home, source: plan.source.title() };

    let written = json!(plan.settings).to_string();
    let is_used = |name: &str| written.contains(name) || skills::is_the_daemons(name) || name.ends_with("_ALL_USERS");
    for name in plan.env.keys().filter(|name| !is_used(name)) {
        moving.report.left.add(name, "copied to .env, but no setting that was carried names them");
    }
    // A running daemon connects as soon as it has a token, and must find all else in place by then.
    let is_token = |name: &String| KINDS.iter().any(|kind| kind.secret == name) && !written.contains(name);
    let (tokens, secrets): (Vec<_>, Vec<_>) = plan.env.into_iter().partition(|(name, _)| is_token(name));
    moving.secrets(secrets).await?;
    moving.owner(owner.as_ref())?;
    moving.settings(plan.settings).await?;
    moving.persona(plan.persona).await?;
    moving.skills(skills, real.dir()).await?;

    let profile = daemon::load(home)?;
    tokens.iter().filter(|(name, _)| config::is_secret_like(name)).for_each(|(_, token)| profile.secrets.hide(token));
    let parts = Parts::of(&profile)?;
    let owner = owner.unwrap_or(parts.owners.local().person);
    let audience = Audience::person(&moving.store.first_account(&owner).await?);
    moving.notes(plan.notes, &owner, &audience, &parts).await?;
    hermes::carry_history(&mut moving, plan.sessions, &audience, &parts, progress).await?;
    for job in plan.jobs {
        let (key, title) = (moving.key("job", &job.id), job.title());
        if moving.is_new(&key).await? {
            match job.compose(&parts, &mut moving.report.left).await {
                Ok(job) => moving.done("jobs", key, vec![Change::SaveJob(job.into())]).await?,
                Err(JobError(why)) => moving.report.left.add(title, why.to_string()),
            }
        }
    }
    moving.secrets(tokens).await?;
    moving.store.sync().await?;
    doorbell::ring(home.dir());
    Ok(moving.report)
}

fn pass_through(plan: &mut Plan, mut names: Vec<String>) {
    const KEY: &str = "terminal.env_passthrough";
    let listed =
        plan.settings.extract_if(.., |(key, _)| key == KEY).flat_map(|(_, names)| serde_json::from_value(names));
    names.extend(listed.flat_map(|names: Vec<String>| names));
    names.sort();
    names.dedup();
    plan.set(KEY, names);
}

impl Move<'_> {
    pub fn key(&self, kind: &str, name: &str) -> String {
        format!("{}:{kind}:{name}", self.source)
    }

    pub fn count(&mut self, what: &'static str, more: u64) {
        match self.report.carried.iter_mut().find(|(known, _)| *known == what) {
            Some((_, count)) => *count += more,
            None => self.report.carried.extend((more > 0).then_some((what, more))),
        }
    }

    async fn is_new(&self, key: &str) -> Result<bool, Problem> {
        Ok(self.store.imported_through(key).await?.is_none())
    }

    async fn done(&mut self, what: &'static str, key: String, changes: Vec<Change>) -> Result<(), Problem> {
        let is_new = self.store.import_once(key, changes).await?;
        self.count(what, is_new.into());
        Ok(())
    }

    /// Whether something is to be written, given whether the profile has one, and whether that is the same.
    async fn is_wanted(&mut self, key: &str, what: &str, is_same: Option<bool>) -> Result<bool, Problem> {
        match is_same {
            Some(true) => drop(self.store.import_once(key.to_owned(), Vec::new()).await?),
            Some(false) => self.report.left.add(what, KEPT),
            None if self.is_new(key).await? => return Ok(true),
            None => self.report.left.add(what, "carried before, and removed here since"),
        }
        Ok(false)
    }

    async fn secrets(&mut self, entries: Vec<(String, String)>) -> Result<(), Problem> {
        let mut secrets = Secrets::load(self.home)?;
        let stored = secrets.stored()?;
        for (name, value) in entries {
            let held = secrets.plain(&name).filter(|_| stored.iter().any(|(stored, _)| *stored == name));
            let key = self.key("secret", &name);
            if self.is_wanted(&key, &name, held.map(|held| held == value)).await? {
                secrets.set(&name, value.into());
                secrets.save(&name)?;
                self.done("entries of .env", key, Vec::new()).await?;
            }
        }
        Ok(())
    }

    fn owner(&self, owner: Option<&PersonId>) -> Result<(), Problem> {
        let profile = daemon::load(self.home)?;
        let Some(owner) = owner.filter(|owner| !profile.settings.owners.contains(owner.as_str())) else {
            return Ok(());
        };
        profile.file.save(&[("owners", json!([profile.settings.owners.0.clone(), vec![owner.to_string()]].concat()))])
    }

    async fn settings(&mut self, settings: Vec<(String, Value)>) -> Result<(), Problem> {
        let path = self.home.dir().join("config.yaml");
        let mut wanted = Vec::new();
        for (name, value) in &settings {
            let held = Some(config::setting(&path, name)?).filter(|held| !held.is_null());
            if self.is_wanted(&self.key("setting", name), name, held.map(|held| held == *value)).await? {
                wanted.push((name.as_str(), value.clone()));
            }
        }
        if self.fault_with(&path, &wanted).is_some() {
            for change in std::mem::take(&mut wanted) {
                wanted.push(change.clone());
                if let Some(fault) = self.fault_with(&path, &wanted) {
                    self.report.left.add(change.0, fault);
                    wanted.pop();
                }
            }
        }
        config::save_settings(&path, &wanted)?;
        for (name, _) in wanted {
            self.done("settings", self.key("setting", name), Vec::new()).await?;
        }
        Ok(())
    }

    /// What the daemon would say of the config, less the place in a file that is never written.
    fn fault_with(&self, path: &Path, changes: &[(&str, Value)]) -> Option<String> {
        let profile =
            config::edited(path, changes).and_then(|text| self.home.profile_with(&daemon::config_keys(), text));
        let Problem { cause, .. } = profile.and_then(|profile| Parts::of(&profile)).err()?;
        let fault = cause.strip_prefix(&path.display().to_string()).and_then(|rest| rest.split_once(": "));
        Some(fault.map_or(&*cause, |(_, fault)| fault).to_owned())
    }

    async fn persona(&mut self, persona: Option<Vec<u8>>) -> Result<(), Problem> {
        let Some(persona) = persona else { return Ok(()) };
        let (path, key) = (self.home.dir().join("SOUL.md"), self.key("persona", ""));
        let held = std::fs::read(&path).ok().filter(|_| !self.home.has_first_persona());
        if self.is_wanted(&key, "SOUL.md", held.map(|held| held == persona)).await? {
            config::replace(&path, persona)?;
            self.done("persona", key, Vec::new()).await?;
        }
        Ok(())
    }

    async fn skills(&mut self, skills: Vec<skills::Found>, real: &Path) -> Result<(), Problem> {
        for skill in skills {
            let (key, what) = (self.key("skill", &skill.name), format!("the skill {}", skill.name));
            let failed = |why: String| Problem::new(format!("cannot copy {what}: {why}"), "import again");
            let (bundle, path) = (skill.bundle().map_err(failed)?, Path::new("skills").join(&skill.path));
            // A folder without its main file is a copy that was cut short.
            let is_there = real.join(&path).join(bundle.main_file()).exists();
            let is_same = is_there.then(|| Bundle::read(real, &path).is_ok_and(|held| held == bundle));
            if self.is_wanted(&key, &what, is_same).await? {
                bundle
                    .write(&Bundle::default(), &self.home.dir().join(path))
                    .map_err(|error| failed(error.to_string()))?;
                self.done("skills", key, Vec::new()).await?;
            }
        }
        Ok(())
    }

    async fn notes(
        &mut self,
        notes: Vec<PlannedNote>,
        owner: &PersonId,
        audience: &Audience,
        parts: &Parts,
    ) -> Result<(), Problem> {
        for PlannedNote { kind, is_about_owner, text, at } in notes {
            let key = self.key("note", &hex::encode(ring::digest::digest(&ring::digest::SHA256, text.as_bytes())));
            if self.is_new(&key).await? {
                let about = is_about_owner.then(|| parts.owners.local().name);
                let note = Note { kind, about, text, author: owner.clone(), turn: None, noted_at: at };
                self.done("notes", key, parts.memory.notebook.edit(audience, vec![Edit::Add(note)]).await?).await?;
            }
        }
        Ok(())
    }
}
