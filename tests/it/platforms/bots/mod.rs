//! Bots made with the vendors' SDKs, to see that those accept a stand-in too.

use std::process::Stdio;

use tempfile::TempDir;
use tokio::process::{Child, Command};

/// It runs until this is dropped. The variable `python` names the interpreter that has the SDK.
pub fn start(python: &str, script: &str, arguments: &[&str]) -> (Child, TempDir) {
    let (mut command, folder) = (Command::new(std::env::var_os(python).unwrap()), TempDir::new().unwrap());
    command.arg(format!("{}/tests/it/platforms/bots/{script}", env!("CARGO_MANIFEST_DIR"))).args(arguments);
    command.env_clear().current_dir(folder.path()).stdin(Stdio::null()).kill_on_drop(true);
    (command.spawn().unwrap(), folder)
}
