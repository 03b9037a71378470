//! File locks, which the kernel lets go of however a process ends.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::config::{create_private_dir, private_file};
use crate::message::{ChatId, Problem};

const DAEMON: &str = "daemon.lock";
const SERVED: &str = "served.lock";
const TERMINALS: &str = "terminals";
const MOST_TERMINALS: u32 = 256;

pub struct Lock {
    _file: File,
}

impl Lock {
    /// Two daemons on one home would answer everything twice.
    pub fn daemon(home: &Path) -> Result<Self, Problem> {
        let taken = || {
            Problem::new(
                format!("another talaria is already serving {}", home.display()),
                "stop it, or set TALARIA_HOME to another folder",
            )
        };
        Self::take(&home.join(DAEMON))?.ok_or_else(taken)
    }

    /// Held while a profile is served, so that a command can tell when its folder may be moved.
    pub fn profile(dir: &Path) -> Result<Self, Problem> {
        Self::take(&dir.join(SERVED))?
            .ok_or_else(|| Problem::new(format!("another talaria is already serving {}", dir.display()), "stop it"))
    }

    pub fn is_daemon_running(home: &Path) -> bool {
        Self::is_held(&home.join(DAEMON))
    }

    pub fn is_served(dir: &Path) -> bool {
        Self::is_held(&dir.join(SERVED))
    }

    fn is_held(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| file.try_lock_shared().is_err())
    }

    /// `is_held` takes it for a moment, so one refusal proves nothing.
    fn take(path: &Path) -> Result<Option<Self>, Problem> {
        for _ in 0..20 {
            if let Some(lock) = Self::try_take(path)? {
                return Ok(Some(lock));
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(None)
    }

    /// The first terminal chat, of those numbered after `prefix`, that nobody has open.
    pub fn first_free_chat(home: &Path, prefix: &str) -> Result<(Self, ChatId), Problem> {
        for chat in (1..=MOST_TERMINALS).map(|number| ChatId::new(format!("{prefix}{number}"))) {
            if let Some(lock) = Self::chat(home, &chat)? {
                return Ok((lock, chat));
            }
        }
        Err(Problem::new(format!("{MOST_TERMINALS} terminal chats are open"), "close one"))
    }

    /// None if it is open elsewhere.
    pub fn chat(home: &Path, chat: &ChatId) -> Result<Option<Self>, Problem> {
        create_private_dir(&home.join(TERMINALS))?;
        Self::try_take(&Self::of_chat(home, chat))
    }

    pub fn is_chat_open(home: &Path, chat: &ChatId) -> bool {
        Self::is_held(&Self::of_chat(home, chat))
    }

    pub fn has_chat_been_open(home: &Path, chat: &ChatId) -> bool {
        Self::of_chat(home, chat).exists()
    }

    fn of_chat(home: &Path, chat: &ChatId) -> PathBuf {
        home.join(TERMINALS).join(format!("{chat}.lock"))
    }

    fn try_take(path: &Path) -> Result<Option<Self>, Problem> {
        let file = private_file(path)?;
        Ok(file.try_lock().is_ok().then_some(Self { _file: file }))
    }
}
