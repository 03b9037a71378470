//! The log file, and the commands that keep Hermes's spelling.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

#[tokio::test]
async fn the_log_is_kept_privately_and_a_turn_adds_nothing_to_it() {
    let mut gw = Gateway::prepare().await;
    let work = gw.add_profile("work").await;
    assert_has(gw.cli(&["logs"]).await.text, &["talaria run"]);
    gw.run().await;
    work.is_polling().await;
    gw.ask(dm(OWNER, "first")).await;
    let before = gw.read("logs/talaria.log");
    gw.ask(dm(OWNER, "second")).await;
    assert_eq!(gw.read("logs/talaria.log"), before);
    assert_eq!(gw.home().join("logs/talaria.log").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_has(gw.cli(&["gateway", "status"]).await.text, &["daemon     running"]);
    assert_has(gw.cli(&["gateway", "run"]).await.text, &["already serving"]);
    assert_has(gw.cli(&["setup", "--help"]).await.text, &["--provider"]);
    gw.stop().await;
    assert_eq!(gw.cli(&["logs", "-n", "1000"]).await.stdout, gw.log());
    let own = work.cli(&["logs"]).await.stdout;
    assert!(own.lines().count() > 0 && own.lines().all(|line| line.contains("name=work")), "{own}");
    assert_eq!(gw.cli(&["logs", "-n", "1"]).await.stdout.lines().count(), 1);
}

#[tokio::test]
async fn a_full_log_is_set_aside_and_followed_across_that() {
    let mut gw = Gateway::prepare().await;
    gw.write("logs/talaria.log.1", "oldest\n");
    gw.write("logs/talaria.log", "x".repeat((4 << 20) - 8) + "\nolder\n");
    let shown = gw.home().join("shown");
    let mut follower =
        gw.command(&["logs", "-f", "-n", "1"]).stdout(std::fs::File::create(shown).unwrap()).spawn().unwrap();
    gw.until("it shows the last line", || gw.read("shown") == "older\n").await;
    gw.run().await;
    gw.stop().await;
    gw.until("it has followed", || gw.read("shown") == format!("older\n{}", gw.log())).await;
    follower.kill().and_then(|()| follower.wait()).unwrap();
    assert_eq!(gw.read("logs/talaria.log"), gw.log());
    assert!(gw.read("logs/talaria.log.1").ends_with("x\nolder\n"));
}
