//! Watches a job from outside its reach: ends it when the daemon lets go or it outgrows its limits, and reaps it all.

use std::collections::HashMap;
use std::fs;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, kill_process_group, wait};

use crate::sandbox::local::plan::{Mode, Plan};
use crate::sandbox::local::view::entries;

const CHECK_EVERY: Duration = Duration::from_millis(500);

pub fn watch(job: Pid, daemon: &UnixStream, plan: &Plan) -> ExitCode {
    let (memory_mb, processes) = (plan.memory_mb, plan.processes);
    let guard = daemon.try_clone().and_then(|daemon| {
        std::thread::Builder::new().spawn(move || {
            wait_for_cause(&daemon, memory_mb, processes);
            let _ = kill_process(job, Signal::KILL);
        })
    });
    if let Err(error) = guard {
        say(&format!("Killed: it cannot be watched ({error})."));
        let _ = kill_process(job, Signal::KILL);
    }
    let code = exit_code_of(job);
    if has_children() && code < 128 {
        say("What the command left running was ended. To keep it running, use `background` and no `&`.");
    }
    // The kernel empties a namespace when its first process ends.
    if plan.mode != Mode::Namespaces {
        let _ = kill_process_group(job, Signal::KILL);
        while has_children() {
            for member in family() {
                let _ = kill_process(member.pid, Signal::KILL);
            }
            std::thread::sleep(Duration::from_millis(2));
        }
    }
    ExitCode::from(code)
}

/// Reaps orphans meanwhile.
pub fn exit_code_of(child: Pid) -> u8 {
    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == child => {
                let code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
                return code.and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX);
            }
            Ok(_) | Err(Errno::INTR) => {}
            Err(_) => return u8::MAX,
        }
    }
}

fn has_children() -> bool {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            living => return living.is_ok(),
        }
    }
}

/// Resource limits bind each process alone, so the sums are checked here.
fn wait_for_cause(mut daemon: &UnixStream, memory_mb: u64, processes: u64) {
    let _ = daemon.set_read_timeout(Some(CHECK_EVERY));
    while daemon
        .read(&mut [0])
        .is_err_and(|error| matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted))
    {
        let family = family();
        if family.iter().map(|member| member.memory_kb).sum::<u64>() > memory_mb * 1024 {
            return say(&format!("Killed: it used more than {memory_mb} MB, which is terminal.max_memory_mb."));
        }
        if family.iter().map(|member| member.threads).sum::<u64>() > processes {
            return say(&format!("Killed: it ran more than {processes} processes, which is terminal.max_processes."));
        }
    }
}

/// Into the command's output, unless that is full: nothing may hold up a kill.
fn say(remark: &str) {
    let _ = rustix::io::ioctl_fionbio(io::stderr(), true);
    let _ = io::stderr().write_all(format!("\n[{remark}]\n").as_bytes());
}

struct Member {
    pid: Pid,
    memory_kb: u64,
    threads: u64,
}

/// Every descendant, where there is a `/proc` to tell.
fn family() -> Vec<Member> {
    let mut children: HashMap<u64, Vec<Member>> = HashMap::new();
    for entry in entries(Path::new("/proc")) {
        let Some(pid) = entry.file_name().to_str().and_then(|name| Pid::from_raw(name.parse().ok()?)) else { continue };
        let Ok(status) = fs::read(entry.path().join("status")) else { continue };
        let status = String::from_utf8_lossy(&status);
        let field = |name: &str| {
            let value = status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next());
            value.and_then(|value| value.parse().ok()).unwrap_or(0)
        };
        let member = Member { pid, memory_kb: field("RssAnon:") + field("RssShmem:"), threads: field("Threads:") };
        children.entry(field("PPid:")).or_default().push(member);
    }
    let (mut family, mut parents) = (Vec::new(), vec![getpid()]);
    while let Some(parent) = parents.pop() {
        let found = children.remove(&parent.as_raw_pid().unsigned_abs().into()).unwrap_or_default();
        parents.extend(found.iter().map(|member| member.pid));
        family.extend(found);
    }
    family
}
