//! How a command tells a running daemon that the store has work for it: by touching a file that the daemon looks at.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::config::private_file;

const LOOK_EVERY: Duration = Duration::from_millis(500);

pub struct Doorbell {
    path: PathBuf,
    heard: Option<SystemTime>,
}

impl Doorbell {
    pub fn of(profile_dir: &Path) -> Self {
        let path = profile_dir.join("doorbell");
        Self { heard: last_rung(&path), path }
    }

    /// With no daemon to hear it, the work is found at the next start.
    pub fn ring(&self) {
        let _ = private_file(&self.path).map(|file| file.set_modified(SystemTime::now()));
    }

    pub async fn rung(&mut self) {
        while last_rung(&self.path) == self.heard {
            tokio::time::sleep(LOOK_EVERY).await;
        }
        self.heard = last_rung(&self.path);
    }
}

fn last_rung(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|file| file.modified()).ok()
}
