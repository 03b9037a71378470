//! `talaria status`. It exits with 1 unless the daemon runs and all its parts are healthy.

use std::process::ExitCode;

use jiff::{SignedDuration, Timestamp};

use super::{Scope, existing_store, exit_code, print, profile};
use crate::config::Home;
use crate::daemon::Lock;
use crate::message::Problem;
use crate::store::Health;

pub async fn run(home: &Home, scope: &Scope) -> Result<ExitCode, Problem> {
    let mut is_well = true;
    for home in if scope.all { home.profiles().into_iter().flatten().collect() } else { vec![home.clone()] } {
        scope.announce(&home);
        is_well &= show(&home).await?;
    }
    Ok(exit_code(is_well))
}

async fn show(home: &Home) -> Result<bool, Problem> {
    let (is_running, row) =
        (Lock::is_served(home.dir()), |part: &str, state: &str| print(format!("{part:<10} {state}")));
    let has_daemon = Lock::is_daemon_running(home.root());
    row("daemon", if has_daemon { "running" } else { "not running; start it with `talaria run`" });
    if has_daemon && !is_running {
        row("profile", &profile::state(home));
    }
    if !home.database().exists() {
        return Ok(false);
    }
    let (store, zone) = existing_store(home)?;
    let health = if is_running { store.health().await? } else { Vec::new() };
    for Health { part, state, since } in &health {
        match state {
            Ok(detail) => row(part, detail),
            Err(Problem { cause, fix }) => {
                row(
                    part,
                    &format!(
                        "unhealthy since {}: {cause}",
                        since.to_zoned_datetime(zone.clone()).strftime("%-d %b %H:%M:%S")
                    ),
                );
                row("", &format!("fix: {fix}"));
            }
        }
    }
    let totals = store.totals(Timestamp::now() - SignedDuration::from_hours(24)).await?;
    row("waiting", &format!("{} to answer, {} to send", totals.pending, totals.unsent));
    let fates: Vec<_> = totals.fates.iter().map(|(fate, count)| format!("{count} {}", fate.name())).collect();
    row("last day", &if fates.is_empty() { "no messages".into() } else { fates.join(", ") });
    Ok(has_daemon && (home.pause_mark().exists() || is_running && health.iter().all(|part| part.state.is_ok())))
}
