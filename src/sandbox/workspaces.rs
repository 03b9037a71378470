//! Each audience's folder. `workspace/` is the first owner's, and no other lies inside it.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Place, SandboxError, Widening};
use crate::config::create_private_dir;
use crate::message::{Audience, OwnerContact};

pub struct Workspaces {
    pub profile_dir: PathBuf,
    pub owners: Arc<dyn OwnerContact>,
}

impl Workspaces {
    /// Creates the folder if need be.
    pub fn place(&self, audience: &Audience, is_trusted: bool) -> Result<Place, SandboxError> {
        let workspace = self.folder_of(audience);
        create_private_dir(&workspace).map_err(|problem| SandboxError(problem.to_string()))?;
        Ok(Place { audience: audience.clone(), workspace, is_trusted, wider: Widening::default() })
    }

    pub fn folder_of(&self, audience: &Audience) -> PathBuf {
        if *audience == self.owners.first_audience() {
            self.profile_dir.join("workspace")
        } else {
            self.profile_dir.join("workspaces").join(Self::name_for(audience))
        }
    }

    /// Safe in a path, a shell or a container's name, and different for any two audiences even where case is ignored.
    pub fn name_for(audience: &Audience) -> String {
        let spell = |byte: u8| match byte {
            b':' => ".".to_owned(),
            b'a'..=b'z' | b'0'..=b'9' | b'-' => char::from(byte).to_string(),
            _ => format!("_{byte:02x}"),
        };
        audience.as_str().bytes().map(spell).collect()
    }
}
