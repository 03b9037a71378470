//! Real Podman and Apptainer, with an image made of this machine's static BusyBox.

use super::*;

const IMAGE: &str = r#"mkdir -p image/bin image/etc image/tmp image/var/tmp image/proc image/sys image/dev
    cp "$(command -v busybox)" image/bin
    for tool in $(busybox --list); do [ -e image/bin/$tool ] || ln -s busybox image/bin/$tool; done"#;
/// Modest limits, which need no privilege to set, and no bridge, so that the test leaves the machine's network alone.
const PODMAN_CONFIG: &str = r#"[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
netns = "host"
"#;

pub struct Engine {
    folder: TempDir,
    backend: &'static str,
    section: &'static str,
    image: String,
}

impl Engine {
    pub fn podman() -> Self {
        let folder = Self::folder_with(
            r#"CONTAINERS_CONF="$here/containers.conf" exec podman --root "$here/root" --runroot "$here/run" \
            --tmpdir "$here/tmp" --storage-driver vfs --runtime runc --cgroup-manager cgroupfs --events-backend none "$@""#,
        );
        std::fs::write(folder.path().join("containers.conf"), PODMAN_CONFIG).unwrap();
        set_up(folder.path(), "tar -C image -cf image.tar . && $PWD/program import image.tar localhost/tiny");
        Self { folder, backend: "podman", section: "docker", image: "localhost/tiny".into() }
    }

    pub fn apptainer() -> Self {
        let folder = Self::folder_with(r#"exec apptainer "$@""#);
        let image = folder.path().join("image").display().to_string();
        Self { folder, backend: "apptainer", section: "singularity", image }
    }

    fn folder_with(client: &str) -> TempDir {
        let folder = TempDir::new().unwrap();
        set_up(folder.path(), IMAGE);
        let switch = r#"here=${0%/*}; if [ -e "$here/down" ]; then echo 'the engine is down' >&2; exit 125; fi"#;
        write_program(folder.path(), &format!("{switch}\n{client}"));
        folder
    }

    fn remove_containers(&self) {
        if self.backend == "podman" {
            // It fails over one that is just removing itself.
            set_up(self.folder.path(), "$PWD/program rm --all --force --time 0 || true");
        }
    }
}

#[async_trait]
impl Site for Engine {
    fn settings(&self) -> Value {
        let program = self.folder.path().join("program");
        json!({"backend": self.backend, self.section: {"image": self.image, "program": program}})
    }

    async fn go_down(&mut self) -> [&'static str; 2] {
        self.remove_containers();
        set_up(self.folder.path(), "touch down");
        ["the engine is down", "the daemon's user can"]
    }

    async fn come_back(&mut self) {
        set_up(self.folder.path(), "rm down");
    }

    fn containers(&self) -> usize {
        let list = if self.backend == "podman" { "$PWD/program ps --all --quiet" } else { "" };
        set_up(self.folder.path(), list).lines().count()
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.remove_containers();
        // A Podman whose store is deleted under it waits for ever.
        let folder = self.folder.path().display().to_string();
        for _ in 0..200 {
            if !command_lines().iter().any(|line| line.contains(&folder)) {
                break;
            }
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
    }
}

async fn is_confined(engine: Engine) {
    let bench = Bench::with(&engine, json!({"max_memory_mb": 64, "max_processes": 40}));
    let (_, status) = bench.run(sh("cat /proc/self/status")).await;
    assert_has(status, &["CapEff:\t0000000000000000", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1"]);
    assert_eq!(bench.run(sh("dd if=/dev/zero of=/dev/null bs=200M count=1")).await.0, 137);
    assert_ne!(bench.run(sh(&format!("ls {}", bench.home.path().display()))).await.0, 0);

    bench.backend.write(&bench.place(), "/tmp/draft", b"mine").await.unwrap();
    assert_eq!(bench.run(Command { has_network: true, ..sh("cat /tmp/draft") }).await, (0, "mine".into()));
    assert!(bench.backend.read(&bench.place_of(BEN), "/tmp/draft", 9).await.is_err());

    let url = serve(axum::Router::new().fallback(async || "reached")).await;
    let fetch = |has_network| Command { has_network, ..sh(&format!("wget -qO- {url}")) };
    assert!(matches!(bench.backend.confinement().await, Confinement::FilesOnly(_)));
    assert_eq!(bench.run(fetch(true)).await, (0, "reached".into()));
    assert_ne!(bench.run(fetch(false)).await.0, 0);
    let closed = Bench::with(&engine, json!({engine.section: {"network": false}}));
    assert_eq!(closed.backend.confinement().await, Confinement::Full);
    assert_ne!(closed.run(fetch(true)).await.0, 0);

    let sleep = own_sleep();
    let mut crowd = bench.spawn(sh(&format!("for n in $(seq 60); do {sleep} & done"))).await;
    assert_ne!(crowd.control.wait().await.unwrap(), 0);
    drop(crowd);
    until("the crowd is gone", || running(&sleep) == 0).await;
}

#[tokio::test]
#[ignore = "needs podman, runc and a static busybox"]
async fn podman_confines() {
    is_confined(Engine::podman()).await;
}

#[tokio::test]
#[ignore = "needs apptainer and a static busybox"]
async fn apptainer_confines() {
    is_confined(Engine::apptainer()).await;
}

#[tokio::test]
#[ignore = "needs podman, runc and a static busybox"]
async fn a_podman_container_is_reused_until_it_is_idle_or_its_backend_is_dropped() {
    let engine = Engine::podman();
    let bench = Bench::on(&engine);
    assert_eq!(engine.containers(), 0);
    assert_eq!(bench.run(sh("hostname")).await, bench.run(sh("hostname")).await);
    assert_eq!(engine.containers(), 1);
    drop(bench);
    until("it is removed", || engine.containers() == 0).await;

    let bench = Bench::with(&engine, json!({"idle_seconds": 1}));
    for _ in 0..2 {
        assert_eq!(bench.run(sh("true")).await.0, 0);
        until("it is removed", || engine.containers() == 0).await;
    }
}

#[tokio::test]
async fn a_missing_program_is_named() {
    let folder = TempDir::new().unwrap();
    let engine = Engine { folder, backend: "docker", section: "docker", image: "tiny".into() };
    assert_has(Bench::on(&engine).error().await, &["cannot run", "/program", "terminal.docker"]);
}
