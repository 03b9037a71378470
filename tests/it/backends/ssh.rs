//! OpenSSH's own server on loopback, with keys and a config made for one test.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};

use super::*;

pub struct Sshd {
    folder: TempDir,
    port: u16,
    server: Option<Child>,
}

impl Sshd {
    pub async fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let script = format!(
            r#"for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done
            echo "[127.0.0.1]:{port} $(cat host.pub)" >known_hosts
            printf '%s\n' "UserKnownHostsFile $PWD/known_hosts" 'IdentitiesOnly yes' 'IdentityAgent none' >client
            printf '%s\n' 'ListenAddress 127.0.0.1:{port}' "HostKey $PWD/host" "AuthorizedKeysFile $PWD/user.pub" \
                'PidFile none' 'StrictModes no' 'PasswordAuthentication no' 'KbdInteractiveAuthentication no' \
                "SetEnv HOME=$PWD" >server
            echo 'echo Welcome' >.bashrc"#
        );
        set_up(folder.path(), &script);
        let mut sshd = Self { folder, port, server: None };
        sshd.come_back().await;
        sshd
    }

    fn stop(&mut self) {
        if let Some(mut server) = self.server.take() {
            server.kill().and_then(|()| server.wait()).unwrap();
        }
    }
}

#[async_trait]
impl Site for Sshd {
    fn settings(&self) -> Value {
        let file = |name| self.folder.path().join(name);
        json!({"backend": "ssh", "ssh": {
            "host": "127.0.0.1", "port": self.port, "key_file": file("user"), "config_file": file("client"),
            "folder": file("it's here"),
        }})
    }

    async fn go_down(&mut self) -> [&'static str; 2] {
        self.stop();
        ["Connection refused", "terminal.ssh"]
    }

    async fn come_back(&mut self) {
        let mut server = std::process::Command::new("/usr/sbin/sshd");
        server.args(["-D", "-f"]).arg(self.folder.path().join("server")).env_clear().stdin(Stdio::null());
        self.server = Some(server.spawn().unwrap());
        until("sshd listens", || TcpStream::connect(("127.0.0.1", self.port)).is_ok()).await;
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        self.stop();
    }
}

#[tokio::test]
#[ignore = "needs OpenSSH's client and server"]
async fn it_promises_nothing_and_trusts_no_unknown_host() {
    let sshd = Sshd::start().await;
    let bench = Bench::on(&sshd);
    assert!(matches!(bench.backend.confinement().await, Confinement::None(_)));
    set_up(sshd.folder.path(), "rm known_hosts");
    assert_has(bench.error().await, &["Host key verification failed", "`ssh 127.0.0.1`"]);
}
