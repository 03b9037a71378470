//! What only the clouds must do.

use tokio::io::AsyncWriteExt;

use super::daytona::Daytona;
use super::service::{KEY, Service};
use super::vercel::{BREAK, Vercel};
use super::*;

async fn starts_late_and_on_a_lease(site: &dyn Site, service: &Service, lease: Value, renewal: &str) {
    let bench = Bench::on(site);
    assert_eq!(bench.backend.confinement().await, Confinement::Full);
    assert_eq!(service.requests.lock().len(), 0);
    for _ in 0..2 {
        assert_eq!(bench.run(sh("true")).await.0, 0);
    }
    assert_eq!(service.requests.lock().iter().filter(|request| request.path.ends_with(renewal)).count(), 1);
    let created: Vec<_> = service.sandboxes.lock().values().map(|sandbox| sandbox.created_with.clone()).collect();
    let mut with_lease = created[0].clone();
    merge(&mut with_lease, lease);
    assert_eq!(created, [with_lease]);
    assert_lacks(created[0].to_string(), &["telegram", KEY]);

    service.set_all("stopped");
    assert_eq!(bench.run(sh("echo awake")).await, (0, "awake\n".into()));
    service.set_all("failed");
    assert_has(bench.error().await, &["the sandbox talaria-default-", "failed"]);
}

#[tokio::test]
async fn a_paid_sandbox_starts_late_and_on_a_lease() {
    let (daytona, vercel) = (Daytona::start().await, Vercel::start().await);
    let lease = json!({"persistent": true, "lifecycle_policy": {"timeout_seconds": 300, "on_timeout": "stop"}});
    starts_late_and_on_a_lease(&daytona, &daytona.service, lease, "lifecycle-policy").await;
    let lease = json!({"persistent": true, "timeout": 300_000});
    starts_late_and_on_a_lease(&vercel, &vercel.service, lease, "extend-timeout").await;
}

#[tokio::test]
async fn a_missing_or_wrong_key_is_named() {
    let mut bench = Bench::on(&Daytona::start().await);
    for (secrets, words) in [("", "has no DAYTONA_API_KEY"), ("DAYTONA_API_KEY=wrong-key-123", "refused the key")] {
        std::fs::write(bench.home.path().join(".env"), secrets).unwrap();
        bench.restart();
        assert_has(bench.error().await, &[words, ".env"]);
    }
}

#[tokio::test]
async fn a_sandbox_that_stops_under_a_command_is_an_error_and_no_exit_code() {
    let daytona = Daytona::start().await;
    let bench = Bench::on(&daytona);
    let mut process = bench.spawn(Command { has_input: true, ..sh("cat") }).await;
    daytona.service.set_all("stopped");
    assert_has(process.control.wait().await.unwrap_err().0, &["daytona", "SANDBOX_NOT_RUNNING"]);
}

#[tokio::test]
async fn a_broken_log_is_followed_again_and_nothing_is_repeated() {
    let vercel = Vercel::start().await;
    let bench = Bench::on(&vercel);
    let mut process = bench.spawn(Command { has_input: true, ..sh(&format!("printf 'é {BREAK}'; cat")) }).await;
    expect_output(&mut process, &format!("é {BREAK}")).await;
    process.input.take().unwrap().write_all(b"and on").await.unwrap();
    assert_eq!(finish(process).await, (0, "and on".into()));
    assert_eq!(vercel.service.requests.lock().iter().filter(|request| request.path.ends_with("logs")).count(), 2);
}
