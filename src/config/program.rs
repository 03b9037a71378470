//! Where this program is, for running it again as a child.

use std::io;
use std::path::PathBuf;

/// On Linux this stays the running version after an upgrade has replaced the file.
pub fn own_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}
