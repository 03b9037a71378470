//! `talaria completions`.

use std::process::ExitCode;

use clap_complete::Shell;

#[derive(clap::Args)]
pub struct Options {
    shell: Shell,
}

pub fn run(mut command: clap::Command, Options { shell }: Options) -> ExitCode {
    // The generator panics where it cannot write, as in a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "talaria", &mut script);
    super::print(String::from_utf8_lossy(&script).trim_end());
    ExitCode::SUCCESS
}
