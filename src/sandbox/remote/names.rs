//! What an audience's folder, container or sandbox is called where other profiles and other machines have theirs.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use ring::digest::{SHA256, digest};
use tokio::fs;

use crate::config::Profile;
use crate::message::Problem;
use crate::sandbox::{Place, Workspaces};

pub struct Names {
    profile: String,
    profile_dir: PathBuf,
    /// Holds a random id, since two machines may use one account and call their profiles the same.
    id_file: PathBuf,
}

impl Names {
    pub fn of(profile: &Profile) -> Self {
        Self {
            profile: profile.name.to_string(),
            profile_dir: profile.dir.clone(),
            id_file: profile.dir.join("backend.id"),
        }
    }

    /// At most 53 lower-case letters, digits and hyphens. It is the same after a restart, and tells nobody's id.
    pub async fn name(&self, place: &Place) -> Result<String, Problem> {
        let id = self.id().await.map_err(|error| {
            Problem::new(format!("cannot use {}: {error}", self.id_file.display()), "let this user write there")
        })?;
        let workspace = Workspaces::lasting_name(&self.profile_dir, &place.audience)?;
        let hash = digest(&SHA256, format!("{id}/{}/{workspace}", self.profile).as_bytes());
        let hash: String = hash.as_ref().iter().take(12).map(|byte| format!("{byte:02x}")).collect();
        let profile: String = self.profile.chars().filter(char::is_ascii_alphanumeric).take(20).collect();
        Ok(format!("talaria-{}-{hash}", profile.to_lowercase()))
    }

    async fn id(&self) -> io::Result<String> {
        if !fs::try_exists(&self.id_file).await? {
            let id = format!("{:016x}{:016x}", random()?, random()?);
            let draft = self.id_file.with_added_extension(&id);
            fs::write(&draft, id).await?;
            // Of two calls that race, the first wins, and neither sees half a file.
            let linked = fs::hard_link(&draft, &self.id_file).await;
            fs::remove_file(draft).await?;
            linked.or_else(|error| if error.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })?;
        }
        fs::read_to_string(&self.id_file).await
    }
}

fn random() -> io::Result<u64> {
    getrandom::u64().map_err(|error| io::Error::other(error.to_string()))
}
