//! File locks, which the kernel lets go of however a process ends.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use crate::config::private_file;
use crate::message::{ChatId, Problem};

const DAEMON: &str = "daemon.lock";
const SERVED: &str = "served.lock";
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

    /// The first terminal chat that nobody has open.
    pub fn terminal(home: &Path) -> Result<(Self, ChatId), Problem> {
        for number in 1..=MOST_TERMINALS {
            if let Some(lock) = Self::try_take(&home.join(format!("terminal-{number}.lock")))? {
                return Ok((lock, ChatId::new(number)));
            }
        }
        Err(Problem::new(format!("{MOST_TERMINALS} terminal chats are open"), "close one"))
    }

    fn try_take(path: &Path) -> Result<Option<Self>, Problem> {
        let file = private_file(path)?;
        Ok(file.try_lock().is_ok().then_some(Self { _file: file }))
    }
}
