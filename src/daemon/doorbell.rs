//! How a command tells a running daemon that the store has work for it: by touching a file that the daemon watches.

use std::path::Path;
use std::time::SystemTime;

use crate::config::private_file;

pub const FILE: &str = "doorbell";

/// With no daemon to hear it, the work is found at the next start.
pub fn ring(profile_dir: &Path) {
    let _ = private_file(&profile_dir.join(FILE)).map(|file| file.set_modified(SystemTime::now()));
}
