//! The local sandbox, for root and for an ordinary user, with namespaces and without.

#![cfg(target_os = "linux")]

mod host;
mod network;

use std::fs;
use std::io::{Cursor, Write};
use std::os::unix::fs::{PermissionsExt, symlink};

use axum::Router;
use axum::response::Html;
use axum::routing::get;

use crate::support::*;
use crate::terminal::{Sleeper, sh};
use host::{Host, Kernel};

async fn read(gw: &Gateway, path: &str) -> String {
    gw.use_tool(dm(OWNER, "read"), "read_file", json!({"path": path})).await
}

async fn write(gw: &Gateway, path: &str) -> String {
    gw.use_tool(dm(OWNER, "write"), "write_file", json!({"path": path, "content": "written"})).await
}

/// Serves one package, `greeting`, and returns its address and port.
async fn package_index() -> String {
    const WHEEL: &str = "/greeting-1.0-py3-none-any.whl";
    let mut wheel = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in [
        ("greeting.py", "TEXT = 'hello from a package'\n"),
        ("greeting-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n"),
        ("greeting-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"),
        ("greeting-1.0.dist-info/RECORD", ""),
    ] {
        wheel.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        wheel.write_all(content.as_bytes()).unwrap();
    }
    let (page, wheel) = (Html(format!("<a href='{WHEEL}'>it</a>")), wheel.finish().unwrap().into_inner());
    let routes = Router::new().route("/greeting/", get(page)).route(WHEEL, get(wheel));
    serve(routes).await.replace("http://", "")
}

#[tokio::test]
async fn a_turn_installs_a_package_commits_and_sends_the_result_unasked() {
    let index = package_index().await;
    for host in Host::all() {
        let gw = host.start(json!({"sandbox": {"hosts": [index]}})).await;
        let commands = [
            "python3 -m venv env",
            &format!("env/bin/pip install --disable-pip-version-check --index-url http://{index}/ greeting"),
            "git init -q work && env/bin/python -c 'import greeting; print(greeting.TEXT)' > work/result.txt",
            "cd work && git add . && git commit -qm 'Add the result' && git log --oneline",
        ];
        let steps = commands.map(|command| calls("terminal", json!({"command": command})));
        gw.model.script(steps.into_iter().chain([calls("send_file", json!({"path": "work/result.txt"}))]));
        gw.ask(dm(OWNER, "build it")).await;
        let request = gw.model.last();
        request.results()[..4].iter().for_each(|result| assert_has(result, &["[exit code 0]"]));
        assert_has(request.results()[3], &["Add the result"]);
        assert_eq!(gw.telegram.uploads()[0].content, b"hello from a package\n");
        assert!(gw.telegram.sent(OWNER).iter().all(|sent| sent.buttons().count() == 0));
    }
}

#[tokio::test]
async fn a_command_sees_its_workspace_and_programs_and_nothing_private() {
    for host in Host::all() {
        let user = host.folder(&[
            (".ssh/key", "private: ssh"),
            (".kit/bin/greet", "#!/bin/sh\ncat $(dirname $0)/../lib/word"),
            (".kit/lib/word", "a program in the home"),
            (".kit/credentials.toml", "private: registry"),
        ]);
        let (mut gw, user) = (host.prepare(json!({})).await, user.path().display());
        gw.env.insert("HOME".into(), user.to_string());
        gw.env.insert("PATH".into(), format!("{user}/.kit/bin:{user}:/usr/bin:/bin"));
        gw.env.insert("OF_THE_DAEMON".into(), "private: environment".into());
        gw.write("workspaces/other/diary", "private: audience");
        host.run(&mut gw).await;
        let (home, pid) = (gw.home().display().to_string(), gw.pid());

        let own = sh(&gw, "greet; echo kept > $TMPDIR/a; echo to-stderr > /dev/stderr; cat <(pwd)").await;
        assert_has(own, &["a program in the home", "to-stderr", &format!("{home}/workspace\n[exit code 0]")]);
        assert_has(sh(&gw, "mv $TMPDIR/a b; cat b").await, &["kept"]);
        let files =
            format!("{user}/.ssh/key {user}/.kit/credentials.toml ../.env ../config.yaml ../workspaces/other/diary");
        let pried =
            sh(&gw, &format!("env; cat /proc/{pid}/environ /proc/{pid}/cmdline {files} | tr '\\0' ' '; ls ..; false"))
                .await;
        assert_lacks(&pried, &["private:", "MODEL_API_KEY", "api_url", "state.db", "talaria run"]);
        assert_has(pried, &["sandbox.read"]);
        for denied in [
            "head -c0 /etc/shadow".into(),
            format!("kill -0 {pid}"),
            "touch ../planted".into(),
            format!("touch {user}/.kit/bin/planted"),
            "ln ../.env linked".into(),
            "unshare --user true".into(),
        ] {
            assert_has(sh(&gw, &denied).await, &["exit code 1"]);
        }
    }
}

#[tokio::test]
async fn a_listed_folder_above_the_home_opens_all_but_the_home() {
    for host in Host::all() {
        let mut gw = host.prepare(json!({})).await;
        let above = gw.home().parent().unwrap().to_owned();
        fs::create_dir(above.join("dotfiles")).unwrap();
        fs::write(above.join("dotfiles/vimrc"), "shared\n").unwrap();
        fs::rename(gw.home().join(".env"), above.join("dotfiles/env")).unwrap();
        symlink(above.join("dotfiles/env"), gw.home().join(".env")).unwrap();
        gw.write("workspaces/other/diary", "private");
        fs::write(above.join("dotfiles/key"), "private").unwrap();
        gw.env.insert("TALARIA_KEY_FILE".into(), above.join("dotfiles/key").display().to_string());
        gw.configure(json!({"sandbox": {"write": [above], "read": [gw.home(), gw.home().join("config.yaml")]}}));
        host.run(&mut gw).await;
        let result = sh(
            &gw,
            "cd ../..; cat dotfiles/{vimrc,env,key} home/{.env,config.yaml,workspaces/other/diary}; mv home moved",
        )
        .await;
        assert_has(&result, &["shared"]);
        assert_lacks(result, &["MODEL_API_KEY", "api_url", "private"]);
        assert!(gw.home().exists());
        assert_has(sh(&gw, "echo more >> ../../dotfiles/vimrc").await, &["exit code 0"]);
    }
}

#[tokio::test]
async fn what_is_listed_is_for_trusted_calls_and_reading_is_not_writing() {
    for host in Host::with(Kernel::Whole) {
        let (docs, out) = (host.folder(&[("page", "listed text")]), host.folder(&[]));
        let sandbox = json!({"read": [docs.path()], "write": [out.path()]});
        let gw = host.start(json!({"sandbox": sandbox, "permissions": {"allow": [{"tool": "terminal"}]}})).await;
        let command = format!(
            "cat {0}/page; touch {0}/new {1}/new $TMPDIR/$$-mine; ls /tmp",
            docs.path().display(),
            out.path().display()
        );
        assert_lacks(gw.use_tool(dm(ANA, "try"), "terminal", json!({"command": command})).await, &["listed text"]);
        assert!(!out.path().join("new").exists());
        assert_lacks(sh(&gw, "ls /tmp").await, &["-mine"]);
        assert_has(sh(&gw, &command).await, &["listed text", "Read-only"]);
        assert!(out.path().join("new").exists() && !docs.path().join("new").exists());
    }
}

#[tokio::test]
async fn reading_and_writing_files_keeps_the_same_bounds() {
    for host in Host::all().chain(Host::with(Kernel::WithoutAnySandbox)) {
        let allow = json!([{"tool": ["terminal", "read_file", "write_file"]}]);
        let (gw, outside) = (host.start(json!({"permissions": {"allow": allow}})).await, host.folder(&[]));
        sh(&gw, &format!("ln -s ../.env link; ln -s {}/new dangling; mkfifo pipe", outside.path().display())).await;
        write(&gw, "deep/down/note").await;
        assert_has(read(&gw, "~/deep/down/note").await, &["written"]);
        assert_lacks(read(&gw, "missing").await, &["sandbox.read"]);
        let secrets = gw.read(".env");
        for path in ["link", "../.env", "new/../../.env"] {
            let result = read(&gw, path).await;
            assert_lacks(&result, &["MODEL_API_KEY"]);
            assert_has(result, &["sandbox.read"]);
            write(&gw, path).await;
        }
        assert_has(write(&gw, "../planted").await, &["sandbox.write"]);
        write(&gw, "dangling").await;
        assert!(gw.read(".env") == secrets && !outside.path().join("new").exists());
        assert_has(read(&gw, "pipe").await, &["not an ordinary file"]);
        assert_has(read(&gw, "/dev/zero").await, &["/dev/zero: "]);
        assert_has(write(&gw, "pipe").await, &["pipe: "]);
    }
}

#[tokio::test]
async fn temporary_files_last_until_the_next_start() {
    let mut gw = Gateway::start().await;
    sh(&gw, "echo kept > /tmp/note").await;
    gw.cli(&["doctor"]).await;
    assert_has(read(&gw, "/tmp/note").await, &["kept"]);
    gw.restart().await;
    assert_has(sh(&gw, "cat /tmp/note").await, &["No such file"]);
}

#[tokio::test]
async fn a_command_cannot_open_up_roots_files() {
    for host in Host::with(Kernel::Whole).chain(Host::with(Kernel::WithoutNamespaces).filter(|host| host.is_root())) {
        let gw = host.start(json!({})).await;
        let mode = || gw.home().join(".env").metadata().unwrap().permissions().mode();
        let before = mode();
        assert_has(sh(&gw, "chmod 777 ../.env").await, &["exit code 1"]);
        assert_eq!(mode(), before);
    }
}

#[tokio::test]
async fn memory_and_processes_are_limited() {
    for host in Host::all() {
        let gw = host.start(json!({"terminal": {"max_memory_mb": 100, "max_processes": 20}})).await;
        let hog = |megabytes| format!("python3 -c 'import time; held = b\"x\" * ({megabytes} << 20); time.sleep(600)'");
        assert_has(sh(&gw, &hog(200)).await, &["MemoryError", "terminal.max_memory_mb"]);
        assert_has(sh(&gw, &format!("{0} & {0} & wait", hog(60))).await, &["Killed", "terminal.max_memory_mb"]);
        let many = "sh -c 'for n in $(seq 40); do sleep 600 & done; wait'";
        assert_has(sh(&gw, many).await, &["terminal.max_processes"]);
    }
}

#[tokio::test]
async fn everything_dies_with_the_daemon() {
    for host in Host::all().chain(Host::with(Kernel::WithoutAnySandbox)) {
        let (mut gw, sleeper) = (host.start(json!({})).await, Sleeper::new());
        let command = format!("(setsid {sleeper} &); {sleeper}");
        gw.use_tool(dm(OWNER, "go"), "terminal", json!({"command": command, "background": true})).await;
        gw.until("both sleep", || sleeper.count() == 2).await;
        gw.kill();
        gw.until("both are gone", || sleeper.count() == 0).await;
    }
}

#[tokio::test]
async fn a_weaker_sandbox_is_reported_and_makes_commands_need_a_tap() {
    for host in Host::with(Kernel::Whole) {
        assert_has(host.doctor(&host.start(json!({})).await).await, &["✓ sandbox"]);
    }
    for (kernel, finding) in [(Kernel::WithoutNamespaces, "partial"), (Kernel::WithoutAnySandbox, "none")] {
        for host in Host::with(kernel) {
            let gw = host.start(json!({"permissions": null})).await;
            assert_has(host.doctor(&gw).await, &[&format!("! sandbox: {finding}"), "creating a user namespace"]);
            gw.model.script([calls("terminal", json!({"command": "echo ran"}))]);
            gw.telegram.post(dm(OWNER, "go"));
            let question = gw.question_in(OWNER).await;
            assert_has(&question.text, &["sandbox", "creating a user namespace"]);
            gw.telegram.press(OWNER, &question, "Approve");
            gw.settle().await;
            assert_has(gw.last_result(), &["ran"]);
        }
    }
}
