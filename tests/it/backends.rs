//! The remote backends. Each runs one suite, against the real program or against a stand-in for the service.
#![cfg(target_os = "linux")]

mod cloud;
mod containers;
mod daytona;
mod modal;
mod sdks;
mod service;
mod ssh;
mod suite;
mod vercel;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use talaria::config::Home;
use talaria::message::Audience;
use talaria::sandbox::{self, Backend, Command, Confinement, Place, Process, Widening, Workspaces};
use tempfile::TempDir;
use tokio::io::AsyncReadExt;

use crate::support::*;

/// Where a backend's commands really run.
#[async_trait]
trait Site: Send + Sync {
    /// The `terminal` section.
    fn settings(&self) -> Value;

    fn secrets(&self) -> Vec<(&str, &str)> {
        Vec::new()
    }

    /// Returns words that the error must then have: of the cause, and of the fix.
    async fn go_down(&mut self) -> [&'static str; 2];

    async fn come_back(&mut self);

    /// Whether a command ends with the daemon, and not only with its sandbox's lease.
    fn notices_a_dead_daemon(&self) -> bool {
        true
    }

    fn containers(&self) -> usize {
        0
    }
}

macro_rules! conformance {
    ($name:ident, $site:expr $(, #[$ignore:meta])?) => {
        mod $name {
            use super::*;

            conformance!(@cases $site, [$(#[$ignore])?],
                output_and_exit_code_come_back
                input_is_empty_unless_asked_for
                a_child_that_holds_the_pipe_delays_nothing
                input_arrives_as_it_is_written
                dropping_the_control_kills_all_that_it_started
                a_command_runs_in_its_workdir
                only_the_given_environment_arrives_and_on_no_command_line
                any_bytes_are_kept_under_any_name
                reading_stops_at_the_limit
                audiences_and_profiles_have_their_own_files
                a_dead_backend_is_an_error_until_it_is_back
                a_turn_runs_commands_and_handles_files
            );
        }
    };
    (@cases $site:expr, $ignore:tt, $($case:ident)*) => { $(conformance!(@case $site, $ignore, $case);)* };
    (@case $site:expr, [$($ignore:tt)*], $case:ident) => {
        #[tokio::test]
        $($ignore)*
        async fn $case() {
            suite::$case(&mut $site).await;
        }
    };
}

conformance!(on_daytona, daytona::Daytona::start().await);
conformance!(on_vercel, vercel::Vercel::start().await);
conformance!(on_modal, modal::Modal::new(), #[ignore = "needs python3"]);
conformance!(on_ssh, ssh::Sshd::start().await, #[ignore = "needs OpenSSH's client and server"]);
conformance!(on_podman, containers::Engine::podman(), #[ignore = "needs podman, runc and a static busybox"]);
conformance!(on_apptainer, containers::Engine::apptainer(), #[ignore = "needs apptainer and a static busybox"]);

/// A profile of its own, and its backend.
struct Bench {
    backend: Arc<dyn Backend>,
    home: TempDir,
}

impl Bench {
    fn on(site: &dyn Site) -> Self {
        Self::with(site, json!({}))
    }

    fn with(site: &dyn Site, changes: Value) -> Self {
        let (home, mut terminal) = (TempDir::new().unwrap(), site.settings());
        merge(&mut terminal, changes);
        let secrets: String = site.secrets().iter().map(|(key, value)| format!("{key}={value}\n")).collect();
        std::fs::write(home.path().join(".env"), secrets).unwrap();
        std::fs::write(home.path().join("config.yaml"), json!({"terminal": terminal}).to_string()).unwrap();
        Self { backend: Self::backend_in(home.path()), home }
    }

    fn backend_in(home: &Path) -> Arc<dyn Backend> {
        sandbox::build(&talaria::daemon::load(&Home::at(home)).unwrap()).unwrap()
    }

    fn restart(&mut self) {
        self.backend = Self::backend_in(self.home.path());
    }

    fn place_of(&self, person: i64) -> Place {
        let audience = Audience::new(format!("person:telegram:{person}"));
        let workspace = self.home.path().join("workspaces").join(Workspaces::name_for(&audience));
        std::fs::create_dir_all(&workspace).unwrap();
        Place { audience, workspace, is_trusted: false, wider: Widening::default() }
    }

    fn place(&self) -> Place {
        self.place_of(ANA)
    }

    async fn spawn(&self, command: Command) -> Process {
        self.backend.spawn(&self.place(), command).await.unwrap()
    }

    async fn run(&self, command: Command) -> (i32, String) {
        finish(self.spawn(command).await).await
    }

    async fn error(&self) -> String {
        self.backend.spawn(&self.place(), sh("true")).await.map(drop).unwrap_err().0
    }
}

fn sh(script: &str) -> Command {
    Command { script: script.into(), ..Command::default() }
}

async fn finish(mut process: Process) -> (i32, String) {
    let mut output = String::new();
    process.output.read_to_string(&mut output).await.unwrap();
    (process.control.wait().await.unwrap(), output)
}

async fn expect_output(process: &mut Process, expected: &str) {
    let mut output = vec![0; expected.len()];
    process.output.read_exact(&mut output).await.unwrap();
    assert_eq!(String::from_utf8_lossy(&output), expected);
}

/// Every site is on this machine, so its processes show here.
fn command_lines() -> Vec<String> {
    let processes = std::fs::read_dir("/proc").unwrap().flatten();
    let lines = processes.filter_map(|process| std::fs::read(process.path().join("cmdline")).ok());
    lines.map(|line| String::from_utf8_lossy(&line).replace('\0', " ").trim().to_owned()).collect()
}

/// A `sleep` that no other test runs.
fn own_sleep() -> String {
    format!("sleep {}", fastrand::u32(1_000_000..100_000_000))
}

fn running(command: &str) -> usize {
    command_lines().iter().filter(|line| *line == command).count()
}

#[track_caller]
fn set_up(folder: &Path, script: &str) -> String {
    let output = std::process::Command::new("sh").args(["-ec", script]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// A child writes it: a file that this process had open for writing could be busy when it is run.
fn write_program(folder: &Path, script: &str) -> PathBuf {
    set_up(folder, &format!("cat >program <<'END'\n#!/bin/sh\n{script}\nEND\nchmod +x program"));
    folder.join("program")
}

#[tokio::test]
async fn a_script_calls_tools_in_the_cloud() {
    suite::a_script_calls_tools(&mut daytona::Daytona::start().await).await;
    suite::a_script_calls_tools(&mut vercel::Vercel::start().await).await;
}

#[tokio::test]
#[ignore = "needs OpenSSH's client and server"]
async fn a_script_calls_tools_over_ssh() {
    suite::a_script_calls_tools(&mut ssh::Sshd::start().await).await;
}

#[tokio::test]
async fn a_backend_that_lacks_a_setting_is_refused_by_name() {
    let mut gw = Gateway::prepare().await;
    for (backend, wanted) in
        [("ssh", "terminal.ssh.host"), ("apptainer", "terminal.singularity.image"), ("dokcer", "docker, podman")]
    {
        gw.configure(json!({"terminal": {"backend": backend}}));
        let profile = talaria::daemon::load(&Home::at(gw.home())).unwrap();
        assert_has(sandbox::build(&profile).map(drop).unwrap_err().to_string(), &["terminal.backend", wanted]);
    }
}
