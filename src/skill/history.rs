//! The one way that a skill's files change. The version before and the version after are both kept.

use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;

use super::bundle::Bundle;
use super::{Result, Scope, Skills};
use crate::config::create_private_dir;
use crate::store::{SkillAuthor, SkillVersion};

/// A change that has been worked out and not yet made.
pub struct Revision {
    pub name: String,
    /// Within `skills/`.
    pub folder: String,
    pub old: Bundle,
    pub new: Bundle,
    pub author: SkillAuthor,
    pub note: String,
}

impl Revision {
    pub fn diff(&self) -> String {
        self.old.diff(&self.new, &self.folder)
    }
}

impl Skills {
    /// A revision that changes nothing yet. A skill that the profile does not have would go in `folder`.
    pub(super) async fn draft(self: &Arc<Self>, name: &str, folder: &str) -> Result<Revision> {
        let (wanted, folder) = (name.to_owned(), folder.to_owned());
        let found = self.blocking(move |skills| {
            let own = skills.named(&wanted, None).ok().filter(|skill| skill.scope() == Some(Scope::Profile));
            let folder = own.as_ref().and_then(|skill| skill.place()?.1.to_str()).unwrap_or(&folder).to_owned();
            let all = skills.catalogue(None, &|_| true).skills;
            let is_in_the_way = |other: &Path| other.starts_with(&folder) || Path::new(&folder).starts_with(other);
            let mut others = all.iter().filter(|other| other.scope() == Some(Scope::Profile) && other.name() != wanted);
            if let Some(other) = others.find(|other| other.place().is_some_and(|(_, at)| is_in_the_way(at))) {
                return Err(format!("skills/{folder} would overlap the folder of the skill {}", other.name()).into());
            }
            Ok((Bundle::read(&skills.folder(), folder.as_ref())?, folder))
        });
        let (old, folder) = found.await?;
        let last = self.store.skill_versions(name).await?.pop();
        // What the owner has edited is the owner's, though an installed skill keeps its source.
        let author = match last {
            Some(last) if last.hash == old.hash() || matches!(last.author, SkillAuthor::Source(_)) => last.author,
            _ => SkillAuthor::Owner,
        };
        Ok(Revision { name: name.to_owned(), folder, new: old.clone(), old, author, note: String::new() })
    }

    /// Returns the new version's number.
    pub async fn apply(self: &Arc<Self>, revision: Revision) -> Result<u32> {
        let _alone = self.changing.lock().await;
        let Revision { name, folder, old, new, author, note } = revision;
        let before = self.draft(&name, &folder).await?;
        if before.old != old {
            return Err(format!("{name} has changed meanwhile; try again").into());
        }
        let last = self.store.skill_versions(&name).await?.pop();
        let mut number = last.as_ref().map_or(0, |last| last.number);
        let is_kept = old.0.is_empty() || last.is_some_and(|last| last.hash == old.hash());
        let as_found = (!is_kept).then(|| (&old, before.author, "as it was found".to_owned()));
        for (bundle, author, note) in as_found.into_iter().chain([(&new, author, note)]) {
            number += 1;
            let (at, hash, folder) = (Timestamp::now(), bundle.hash(), folder.clone());
            let version = SkillVersion { number, at, note, hash, folder, author };
            self.store.add_skill_version(&name, version, bundle.pack()?).await?;
        }
        self.store.sync().await?;
        self.blocking(move |skills| {
            create_private_dir(&skills.folder()).map_err(|problem| problem.cause)?;
            Ok(new.write(&old, &skills.folder().join(folder)).map(|()| number)?)
        })
        .await
    }

    pub async fn removal(self: &Arc<Self>, name: &str) -> Result<Revision> {
        super::manifest::check_name(name)?;
        let draft = self.draft(name, name).await?;
        if draft.old.0.is_empty() {
            let why = format!("skills/ holds no `{name}`; skills.disabled in config.yaml hides one from elsewhere");
            return Err(why.into());
        }
        Ok(Revision { new: Bundle::default(), author: SkillAuthor::Owner, note: "removed".into(), ..draft })
    }

    /// Without a number, back to the latest version that differs from what is there.
    pub async fn restoration(self: &Arc<Self>, name: &str, number: Option<u32>) -> Result<Revision> {
        let versions = self.store.skill_versions(name).await?;
        let last = versions.last().ok_or_else(|| format!("no version of `{name}` is kept"))?;
        let draft = self.draft(name, &last.folder).await?;
        let pointless = [draft.old.hash(), Bundle::default().hash()];
        let is_wanted = |version: &SkillVersion| {
            number.map_or_else(|| !pointless.contains(&version.hash), |number| version.number == number)
        };
        let missing = || format!("there is no such version to go back to; `talaria skills history {name}` lists them");
        let version = versions.into_iter().rfind(is_wanted).ok_or_else(missing)?;
        let new = Bundle::unpack(&self.store.skill_files(name, version.number).await?)?;
        Ok(Revision { new, author: version.author, note: format!("restored version {}", version.number), ..draft })
    }
}
