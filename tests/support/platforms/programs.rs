//! Real servers, run on loopback from a scratch folder. Starting them takes root, which most of them then give up.

use std::fs::{self, File, Permissions};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU16, Ordering};

use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;

use crate::support::until;

pub const NOBODY: u32 = 65534;

/// Holds `server.pem` and `server.key` for 127.0.0.1, and `ca.pem`, which has signed it.
pub struct Yard {
    children: Vec<Child>,
    folder: TempDir,
}

pub fn can_run(programs: &[&str]) -> bool {
    geteuid().is_root() && programs.iter().all(|program| Path::new(program).exists())
}

/// Below those that the kernel hands out, so that nothing takes it before its server does.
pub fn spare_port() -> u16 {
    static TAKEN: AtomicU16 = AtomicU16::new(0);
    let next = || 10_000 + (std::process::id() % 20) as u16 * 1000 + TAKEN.fetch_add(1, Ordering::Relaxed) % 1000;
    std::iter::repeat_with(next).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

pub async fn until_listening(port: u16) {
    until("a server listens", || TcpStream::connect(("127.0.0.1", port)).is_ok()).await;
}

impl Yard {
    pub fn lay_out() -> Self {
        let yard = Self { children: Vec::new(), folder: TempDir::new().unwrap() };
        yard.make_folder("");
        let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
        yard.run("openssl", &format!("{new} -subj /CN=authority -keyout ca.key -out ca.pem"));
        let leaf = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE -CA ca.pem -CAkey ca.key";
        yard.run("openssl", &format!("{new} -subj /CN=server -keyout server.key -out server.pem {leaf}"));
        fs::set_permissions(yard.path("server.key"), Permissions::from_mode(0o644)).unwrap();
        yard
    }

    pub fn path(&self, name: &str) -> String {
        self.folder.path().join(name).display().to_string()
    }

    pub fn make_folder(&self, name: &str) {
        fs::create_dir_all(self.path(name)).unwrap();
        std::os::unix::fs::chown(self.path(name), Some(NOBODY), Some(NOBODY)).unwrap();
        fs::set_permissions(self.path(name), Permissions::from_mode(0o755)).unwrap();
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    /// With `$DIR` and each `$NAME` filled in.
    pub fn write_config(&self, name: &str, template: &str, values: &[(&str, &dyn ToString)]) {
        let fill = |text: String, (name, value): &(&str, &dyn ToString)| text.replace(name, &value.to_string());
        self.write(name, values.iter().fold(template.replace("$DIR/", &self.path("")), fill));
    }

    pub fn run(&self, program: &str, words: &str) {
        let output = self.command(program, words).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    pub fn serve(&mut self, user: u32, program: &str, words: &str) {
        let log = || File::options().create(true).append(true).open(self.path("output")).unwrap();
        let child = self.command(program, words).uid(user).gid(user).stdout(log()).stderr(log()).spawn();
        self.children.push(child.unwrap_or_else(|error| panic!("{program}: {error}; see .ci/platforms.d")));
    }

    fn command(&self, program: &str, words: &str) -> Command {
        let mut command = Command::new(program);
        command.args(words.split(' ').map(|word| word.replace("$DIR/", &self.path(""))));
        // Dovecot would otherwise look this machine's name up.
        command.current_dir(self.folder.path()).env("DOVECOT_HOSTDOMAIN", "localhost").stdin(Stdio::null());
        command
    }
}

impl Drop for Yard {
    fn drop(&mut self) {
        for child in self.children.iter_mut().rev() {
            let _ = (kill_process(Pid::from_child(child), Signal::TERM), child.wait());
        }
        if std::thread::panicking() {
            let output = fs::read_to_string(self.path("output")).unwrap_or_default();
            let lines = Vec::from_iter(output.lines());
            eprintln!("The servers' last words:\n{}", lines[lines.len().saturating_sub(8)..].join("\n"));
        }
    }
}
