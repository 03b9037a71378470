//! What this program does as the child that `search_files` starts inside the sandbox.

use std::process::ExitCode;

use super::{exit_code, print};
use crate::tool::files;

pub fn run(query: &str) -> ExitCode {
    let found = files::scan(query);
    match &found {
        Ok(lines) => lines.lines().for_each(print),
        Err(why) => print(why),
    }
    exit_code(found.is_ok())
}
