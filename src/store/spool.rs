//! Copies of the files that wait in the outbox, so that what is sent is what was there when the tool was called.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::fs;
use tokio::io::AsyncWriteExt;

/// Another process may have spooled a file whose outbox row is about to commit.
const ORPHAN_AFTER: Duration = Duration::from_secs(3600);

#[derive(Clone)]
pub struct Spool(PathBuf);

impl Spool {
    pub fn of(profile_dir: &Path) -> Self {
        Self(profile_dir.join("outbox"))
    }

    /// Returns its name once it is on the disk.
    pub async fn put(&self, content: &[u8]) -> io::Result<String> {
        let name = format!("{:032x}", fastrand::u128(..));
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.0).await?;
        let mut file = fs::File::create_new(self.0.join(&name)).await?;
        file.write_all(content).await?;
        file.flush().await?;
        file.sync_all().await?;
        fs::File::open(&self.0).await?.sync_all().await?;
        Ok(name)
    }

    pub async fn get(&self, name: &str) -> io::Result<Vec<u8>> {
        fs::read(self.0.join(name)).await
    }

    /// What cannot be removed now is swept later.
    pub async fn remove(&self, name: &str) {
        let _ = fs::remove_file(self.0.join(name)).await;
    }

    /// Removes what a crash left behind. It is for when the outbox is empty.
    pub async fn sweep(&self) -> io::Result<()> {
        let mut entries = fs::read_dir(&self.0).await?;
        while let Some(entry) = entries.next_entry().await? {
            if entry.metadata().await?.modified()?.elapsed().is_ok_and(|age| age > ORPHAN_AFTER) {
                fs::remove_file(entry.path()).await?;
            }
        }
        Ok(())
    }
}
