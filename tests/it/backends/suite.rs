//! What every backend must do.

use tokio::io::AsyncWriteExt;

use super::*;

const AWKWARD: &str = "-a 'b' \"c\" $(touch hit) `touch hit` \\n %s * 漢😀\n;.txt";

fn every_byte(count: usize) -> Vec<u8> {
    (0..=u8::MAX).cycle().take(count).collect()
}

pub async fn output_and_exit_code_come_back(site: &mut dyn Site) {
    let bench = Bench::on(site);
    assert_eq!(bench.run(sh("echo one; echo 二 >&2\nprintf 'a\\\\b'; exit 3")).await, (3, "one\n二\na\\b".into()));
    assert_eq!(bench.run(sh("exit 255")).await, (255, String::new()));
    assert_eq!(bench.run(sh("kill -9 $$")).await.0, 137);
    assert_eq!(bench.run(sh("kill 0")).await.0, 143);
    assert_eq!(bench.run(sh("echo 'unclosed")).await.0, 2);
    let lines: String = (1..=100_000).map(|n| format!("{n}\n")).collect();
    assert!(bench.run(sh("seq 100000")).await == (0, lines));
    assert_has(bench.backend.spawn(&bench.place(), sh("a\0b")).await.map(drop).unwrap_err().0, &["NUL"]);
}

pub async fn input_is_empty_unless_asked_for(site: &mut dyn Site) {
    let bench = Bench::on(site);
    let process = bench.spawn(sh("cat; echo done")).await;
    assert!(process.input.is_none());
    assert_eq!(finish(process).await, (0, "done\n".into()));
}

pub async fn a_child_that_holds_the_pipe_delays_nothing(site: &mut dyn Site) {
    let (bench, sleep) = (Bench::on(site), own_sleep());
    let mut process = bench.spawn(sh(&format!("{sleep} & echo ok"))).await;
    assert_eq!(process.control.wait().await.unwrap(), 0);
    expect_output(&mut process, "ok\n").await;
    until("the child runs", || running(&sleep) == 1).await;
    drop(process);
    until("the child is gone", || running(&sleep) == 0).await;
}

pub async fn input_arrives_as_it_is_written(site: &mut dyn Site) {
    let bench = Bench::on(site);
    let script = "read -r name; echo \"hello $name\"; cat >rest";
    let mut process = bench.spawn(Command { has_input: true, ..sh(script) }).await;
    let mut input = process.input.take().unwrap();
    input.write_all("\\n 'é' %s\n".as_bytes()).await.unwrap();
    expect_output(&mut process, "hello \\n 'é' %s\n").await;
    input.write_all(&every_byte(100_000)).await.unwrap();
    drop(input);
    assert_eq!(finish(process).await, (0, String::new()));
    assert!(bench.backend.read(&bench.place(), "rest", 100_000).await.unwrap() == every_byte(100_000));
}

pub async fn dropping_the_control_kills_all_that_it_started(site: &mut dyn Site) {
    let (bench, sleep, other) = (Bench::on(site), own_sleep(), own_sleep());
    let _neighbour = bench.spawn(sh(&other)).await;
    let script = format!("trap '' TERM HUP; (setsid {sleep} &); env -i {sleep} & {sleep}");
    let mut process = bench.spawn(Command { has_input: true, ..sh(&script) }).await;
    // More than its pipe holds, and it reads none.
    process.input.as_mut().unwrap().write_all(&[b'x'; 128 * 1024]).await.unwrap();
    until("all run", || running(&sleep) == 3 && running(&other) == 1).await;
    drop(process.control);
    until("all are gone", || running(&sleep) == 0).await;
    assert_eq!(running(&other), 1);
}

pub async fn a_command_runs_in_its_workdir(site: &mut dyn Site) {
    let bench = Bench::on(site);
    let within = |workdir: &str, script| Command { workdir: Some(workdir.into()), ..sh(script) };
    bench.backend.write(&bench.place(), &format!("{AWKWARD}/note"), b"here").await.unwrap();
    assert_eq!(bench.run(within(AWKWARD, "cat note")).await, (0, "here".into()));
    assert_eq!(bench.run(within("/", "pwd")).await, (0, "/\n".into()));
    let (code, output) = bench.run(within("nowhere", "echo it ran")).await;
    assert_ne!(code, 0);
    assert_has(&output, &["nowhere"]);
    assert_lacks(&output, &["it ran"]);
}

pub async fn only_the_given_environment_arrives_and_on_no_command_line(site: &mut dyn Site) {
    let (bench, secret) = (Bench::on(site), format!("secret-{}", fastrand::u64(..)));
    let value = format!("{AWKWARD}{secret}");
    let given = |name: &str, script| Command { env: vec![(name.into(), value.clone().into())], ..sh(script) };
    let mut process = bench.spawn(Command { has_input: true, ..given("GIVEN", "printf %s \"$GIVEN\"; cat") }).await;
    expect_output(&mut process, &value).await;
    assert_lacks(command_lines().concat(), &[&secret]);

    let (_, environment) = bench.run(sh("env")).await;
    assert_has(&environment, &["PATH="]);
    assert_lacks(&environment, &["GIVEN", "CARGO_MANIFEST_DIR"]);
    assert_lacks(&environment, &site.secrets().iter().map(|(_, value)| *value).collect::<Vec<_>>());
    assert!(bench.backend.spawn(&bench.place(), given("A;touch hit;B", "true")).await.is_err());
}

pub async fn any_bytes_are_kept_under_any_name(site: &mut dyn Site) {
    let bench = Bench::on(site);
    let (backend, place) = (&bench.backend, bench.place());
    for (name, size) in [(AWKWARD, 300), ("-", 1), ("new\n/folder/empty", 0), ("large", 3_000_000)] {
        backend.write(&place, name, &every_byte(size)).await.unwrap();
        assert!(backend.read(&place, name, u64::MAX).await.unwrap() == every_byte(size), "{name}");
    }
    assert_eq!(bench.run(sh("chmod +x large; mkfifo pipe; test ! -e hit")).await, (0, String::new()));
    backend.write(&place, "large", b"#!/bin/sh\necho short").await.unwrap();
    assert_eq!(bench.run(sh("./large")).await, (0, "short\n".into()));

    assert_has(backend.read(&place, "missing", 9).await.unwrap_err().0, &["missing", "No such file"]);
    for name in ["pipe", "new\n"] {
        assert_has(backend.read(&place, name, 9).await.unwrap_err().0, &["not a regular file"]);
        assert_has(backend.write(&place, name, &every_byte(600_000)).await.unwrap_err().0, &["not a regular file"]);
    }
    assert_has(backend.write(&place, "large/below", b"x").await.unwrap_err().0, &["cannot write large/below"]);
}

pub async fn reading_stops_at_the_limit(site: &mut dyn Site) {
    let bench = Bench::on(site);
    bench.backend.write(&bench.place(), "ten", b"0123456789").await.unwrap();
    assert_eq!(bench.backend.read(&bench.place(), "ten", 10).await.unwrap(), b"0123456789");
    assert_has(bench.backend.read(&bench.place(), "ten", 9).await.unwrap_err().0, &["larger than 9 bytes"]);
}

pub async fn audiences_and_profiles_have_their_own_files(site: &mut dyn Site) {
    let (mut bench, other_profile) = (Bench::on(site), Bench::on(site));
    let ana = bench.place();
    let (one, two) = tokio::join!(bench.backend.write(&ana, "one", b"1"), bench.backend.write(&ana, "two", b"2"));
    one.and(two).unwrap();
    let bens = bench.backend.spawn(&bench.place_of(BEN), sh("ls")).await.unwrap();
    assert_eq!(finish(bens).await, (0, String::new()));
    assert_eq!(other_profile.run(sh("ls")).await, (0, String::new()));
    bench.restart();
    assert_eq!(bench.run(sh("cat one two")).await, (0, "12".into()));
}

pub async fn a_dead_backend_is_an_error_until_it_is_back(site: &mut dyn Site) {
    let bench = Bench::on(site);
    for _never_started_and_then_in_use in 0..2 {
        let words = site.go_down().await;
        assert_has(bench.error().await, &words);
        assert_has(bench.backend.read(&bench.place(), "count", 9).await.unwrap_err().0, &words);
        site.come_back().await;
        assert_eq!(bench.run(sh("printf x >>count")).await, (0, String::new()));
    }
    assert_eq!(bench.run(sh("cat count")).await, (0, "xx".into()));
}

async fn gateway_on(site: &mut dyn Site) -> Gateway {
    let mut gw = Gateway::prepare().await;
    gw.env.insert("PATH".into(), std::env::var("PATH").unwrap());
    site.secrets().iter().for_each(|(key, value)| gw.add_secret(key, value));
    gw.configure(json!({"terminal": site.settings(), "permissions": {"allow": [{"tool": "*", "role": "owner"}]}}));
    gw.run().await;
    gw
}

/// Not for the containers, whose image has no Python.
pub async fn a_script_calls_tools(site: &mut dyn Site) {
    let code = "from hermes_tools import *\nwrite_file('a', '茶\\n' * 30_000)\n\
                print(len(read_file('a', limit=30_000)['content'].split()), terminal('wc -l <a')['output'])";
    let result = gateway_on(site).await.use_tool(dm(OWNER, "go"), "execute_code", json!({ "code": code })).await;
    assert_eq!(result, "30000 30000\n[exit code 0]");
}

pub async fn a_turn_runs_commands_and_handles_files(site: &mut dyn Site) {
    let mut gw = gateway_on(site).await;
    gw.model.script([
        calls("write_file", json!({"path": "notes/tea.txt", "content": "green tea\n"})),
        calls("patch", json!({"path": "notes/tea.txt", "old_string": "green", "new_string": "black"})),
        calls("terminal", json!({"command": "tr a-z A-Z <tea.txt >loud.txt; echo $((6 * 7))", "workdir": "notes"})),
        calls("read_file", json!({"path": "notes/loud.txt"})),
        calls("search_files", json!({"pattern": "BLACK"})),
        says("Done."),
    ]);
    assert_eq!(gw.ask(dm(OWNER, "shout my note")).await.last().unwrap(), "Done.");
    let last = gw.model.last();
    for (result, expected) in last.results()[2..].iter().zip(["42", "BLACK TEA", "loud.txt"]) {
        assert_has(result, &[expected]);
    }

    if !site.notices_a_dead_daemon() {
        return;
    }
    let sleep = own_sleep();
    gw.use_tool(dm(OWNER, "wait"), "terminal", json!({"command": sleep, "background": true})).await;
    until("it runs", || running(&sleep) == 1).await;
    gw.kill();
    until("it is gone", || running(&sleep) == 0 && site.containers() == 0).await;
}
