//! `talaria status`. It exits with 1 unless the daemon runs and all its parts are healthy.

use std::process::ExitCode;

use jiff::{SignedDuration, Timestamp};

use super::{existing_store, exit_code, print};
use crate::config::Home;
use crate::daemon::Lock;
use crate::message::Problem;
use crate::store::Health;

pub async fn run(home: &Home) -> Result<ExitCode, Problem> {
    let (store, zone) = existing_store(home)?;
    let is_running = Lock::is_daemon_running(home.dir());
    let row = |part: &str, state: &str| print(format!("{part:<10} {state}"));
    row("daemon", if is_running { "running" } else { "not running; start it with `talaria run`" });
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
    Ok(exit_code(is_running && health.iter().all(|part| part.state.is_ok())))
}
