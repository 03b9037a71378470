//! What the sandbox adds to starting a command, with this shell's PATH and a new network each time.

use std::time::Instant;

use talaria::config::Home;
use talaria::daemon;
use talaria::message::Audience;
use talaria::sandbox::{Backend, Command, Local, Place, Widening};

use crate::support::*;
use crate::{percentile, row};

const ROUNDS: usize = 200;

pub async fn run() {
    let gw = Gateway::prepare().await;
    gw.write("workspace/note", "a few words");
    let profile = daemon::load(&Home::at(gw.home())).unwrap();
    let backend = Local::new(&profile, env!("CARGO_BIN_EXE_talaria").into()).unwrap();
    let (audience, workspace) = (Audience::new("bench"), gw.home().join("workspace"));
    let place = Place { audience, workspace, is_trusted: true, wider: Widening::default() };

    let began = Instant::now();
    println!("confinement: {:?}", backend.confinement().await);
    row("probing the sandbox, once, ms", crate::millis(began.elapsed()));
    let [mut bare, mut sandboxed, mut reading] = [const { Vec::new() }; 3];
    for _ in 0..ROUNDS {
        let began = Instant::now();
        assert!(tokio::process::Command::new("/bin/sh").args(["-c", "true"]).status().await.unwrap().success());
        bare.push(began.elapsed());

        let (began, command) =
            (Instant::now(), Command { script: "true".into(), has_network: true, ..Command::default() });
        assert_eq!(backend.spawn(&place, command).await.unwrap().control.wait().await.unwrap(), 0);
        sandboxed.push(began.elapsed());

        let began = Instant::now();
        backend.read(&place, "note", 100).await.unwrap();
        reading.push(began.elapsed());
    }
    let bare = percentile(&mut bare, 50);
    row("a bare `true` p50, ms", bare);
    row("added by the sandbox p50, ms", percentile(&mut sandboxed, 50) - bare);
    row("added by the sandbox p95, ms", percentile(&mut sandboxed, 95) - bare);
    row("a file read in the sandbox p50, ms", percentile(&mut reading, 50));
}
