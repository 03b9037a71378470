//! This program as its own child, for work that is kept out of the main process.

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(disable_help_flag = true)]
struct Child {
    /// Parses one untrusted file.
    #[arg(long)]
    parse_file: bool,
    /// Searches a workspace.
    #[arg(long)]
    search_files: Option<String>,
    /// Confines one command.
    #[arg(long)]
    launch_sandbox: bool,
}

/// Does a child's work if this process was started as one, and then returns the code to exit with.
/// A program that uses the library calls it first in `main`, before there is a second thread.
pub fn run_if_child() -> Option<ExitCode> {
    match Child::try_parse().ok()? {
        Child { launch_sandbox: true, .. } => Some(crate::sandbox::launch()),
        Child { parse_file: true, .. } => Some(crate::document::serve()),
        Child { search_files, .. } => search_files.map(|query| super::search_files::run(&query)),
    }
}
