//! The work itself, done from inside the sandbox.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use super::During;
use crate::config::own_program;
use crate::sandbox::local::plan::{Job, Mode, Plan};
use crate::sandbox::local::view::Access;

pub fn enter_folder(plan: &Plan) -> io::Result<()> {
    let workdir = if let Job::Shell { workdir: Some(workdir), .. } = &plan.job { workdir } else { "" };
    let folder = located(plan, workdir);
    rustix::process::chdir(&folder).map_err(|error| explained(plan, &folder, Access::Read, error.into()))
}

pub fn run(plan: &Plan) -> ExitCode {
    let execute = |command: &mut Command| Err(command.envs(plan.env.iter().cloned()).exec()).during("cannot start");
    let with_file = |path: &str, access, work: &dyn Fn(&Path) -> io::Result<()>| {
        let path = located(plan, path);
        let done = check_unconfined(plan, &path, access).and_then(|()| work(&path));
        done.map_err(|error| explained(plan, &path, access, error))
    };
    let done = match &plan.job {
        Job::Shell { script, .. } => {
            let shell = if Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" };
            execute(Command::new(shell).args(["-c", "--", script]))
        }
        Job::Own { arguments } => own_program().and_then(|program| execute(Command::new(program).args(arguments))),
        Job::Read { path, limit } => with_file(path, Access::Programs, &|path| read(path, *limit)),
        Job::Write { path } => with_file(path, Access::Write, &write),
    };
    done.map_or_else(
        |error| {
            let _ = writeln!(io::stderr(), "{error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// A command's home is its workspace.
fn located(plan: &Plan, path: &str) -> PathBuf {
    plan.view.workspace.join(Path::new(path).strip_prefix("~").unwrap_or(Path::new(path)))
}

fn read(path: &Path, limit: u64) -> io::Result<()> {
    let mut content = Vec::new();
    open(File::options().read(true), path)?.take(limit.saturating_add(1)).read_to_end(&mut content)?;
    if content.len() as u64 > limit {
        return Err(io::Error::other(format!("it is larger than {limit} bytes")));
    }
    io::stdout().write_all(&content).and_then(|()| io::stdout().flush())
}

fn write(path: &Path) -> io::Result<()> {
    // All of it first, so that a call that is stopped halfway leaves the old content.
    let mut content = Vec::new();
    io::stdin().read_to_end(&mut content)?;
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    open(File::options().write(true).create(true).truncate(true), path)?.write_all(&content)
}

/// Never waits, as opening a FIFO would.
fn open(options: &mut OpenOptions, path: &Path) -> io::Result<File> {
    let file = options.custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path)?;
    match file.metadata()? {
        found if found.is_file() => Ok(file),
        found if found.is_dir() => Err(io::Error::other("it is a folder")),
        _ => Err(io::Error::other("it is not an ordinary file")),
    }
}

/// With no kernel to refuse, the path is judged. Only a command could race that, and it is unconfined anyway.
fn check_unconfined(plan: &Plan, path: &Path, access: Access) -> io::Result<()> {
    let is_allowed = plan.mode != Mode::Unconfined || is_in_view(plan, path, access);
    if is_allowed { Ok(()) } else { Err(ErrorKind::PermissionDenied.into()) }
}

/// A path that does not exist yet goes by the nearest folder that does.
fn is_in_view(plan: &Plan, path: &Path, access: Access) -> bool {
    let Some(nearest) = path.ancestors().find(|path| path.symlink_metadata().is_ok()) else { return false };
    let climbs = path.strip_prefix(nearest).is_ok_and(|rest| rest.iter().any(|name| name == ".."));
    !climbs && nearest.canonicalize().is_ok_and(|real| plan.view.allows(&real, access))
}

fn explained(plan: &Plan, path: &Path, access: Access, error: io::Error) -> io::Error {
    let may_be_denial =
        matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem);
    let setting = if access == Access::Write { "write" } else { "read" };
    let advice = if may_be_denial && !is_in_view(plan, path, access) {
        format!(
            ". Paths outside the workspace are closed, unless an owner lists them under sandbox.{setting} in config.yaml. \
             Talaria's own files are always closed."
        )
    } else {
        String::new()
    };
    let shown = path.strip_prefix(&plan.view.workspace).unwrap_or(path);
    io::Error::other(format!("{}: {error}{advice}", shown.display()))
}
