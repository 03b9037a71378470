//! File locks, which the kernel lets go of however a process ends.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use crate::config::private_file;
use crate::message::{ChatId, Problem};

const DAEMON: &str = "daemon.lock";
const MOST_TERMINALS: u32 = 256;

pub struct Lock {
    _file: File,
}

impl Lock {
    /// Two daemons on one home would answer everything twice.
    pub fn daemon(home: &Path) -> Result<Self, Problem> {
        // `talaria status` holds it for a moment to see whether it is free.
        for _ in 0..10 {
            if let Some(lock) = Self::try_take(&home.join(DAEMON))? {
                return Ok(lock);
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        Err(Problem::new(
            format!("another talaria is already serving {}", home.display()),
            "stop it, or set TALARIA_HOME to another folder",
        ))
    }

    pub fn is_daemon_running(home: &Path) -> bool {
        File::open(home.join(DAEMON)).is_ok_and(|file| file.try_lock_shared().is_err())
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
