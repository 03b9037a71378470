//! The scheduler with 100,000 jobs stored. Times run from when a job is due to when its run is in the store.

use std::time::Duration;

use tokio::time::sleep;

use crate::support::*;
use crate::{cpu_seconds, memory, percentile, row, start};

const IDLE: Duration = Duration::from_secs(40);
const YEAR: i64 = 365 * 86_400_000;

pub async fn run() {
    let gw = start(json!({})).await;
    gw.ask(dm(OWNER, "/cron remind 2097-01-01 09:00 ding")).await;
    row("idle with one job, % of a core", idle(&gw).await);
    copy(&gw, "far", 100_000, YEAR, 1000).await;
    row("idle with 100,000 jobs, % of a core", idle(&gw).await);
    row("memory with 100,000 jobs, MiB", memory(&gw, "VmRSS"));

    copy(&gw, "one", 300, 3000, 97).await;
    gw.until("they have run", || gw.count("SELECT COUNT(*) FROM runs WHERE outcome IS NOT NULL") > 0).await;
    sleep(Duration::from_secs(30)).await;
    let mut delays = delays(&gw, "one", 300).await;
    row("due to its run being stored, p50, ms", percentile(&mut delays, 50));
    row("due to its run being stored, p99, ms", percentile(&mut delays, 99));

    let due = copy(&gw, "many", 1000, 3000, 0).await;
    let posted = "SELECT COUNT(*) FROM inbox WHERE event_key > 'job:many' AND event_key < 'job:manz' 
        AND platform = 'telegram' AND account = '' AND fate = 'answered'";
    while gw.count(posted) < 1000 {
        sleep(Duration::from_millis(20)).await;
    }
    row("1,000 due at once, all in the outbox, ms", (jiff::Timestamp::now().as_millisecond() - due) as f64);
}

async fn idle(gw: &Gateway) -> f64 {
    sleep(Duration::from_secs(5)).await;
    let cpu = cpu_seconds(gw);
    sleep(IDLE).await;
    (cpu_seconds(gw) - cpu) * 100.0 / IDLE.as_secs_f64()
}

/// Copies the first job as single reminders, `apart` milliseconds apart. Returns when the first is due.
async fn copy(gw: &Gateway, name: &str, count: u32, after: i64, apart: i64) -> i64 {
    let first = jiff::Timestamp::now().as_millisecond() + after;
    let insert = format!(
        "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {count})
         INSERT INTO jobs (id, audience, creator, plan, is_declared, is_paused, next_run)
         SELECT '{name}' || i, audience, creator, json_set(plan, '$.schedule.once', '2020-01-01T00:00:00Z'), 0, 0,
            {first} + i * {apart} FROM n, (SELECT * FROM jobs ORDER BY rowid LIMIT 1)"
    );
    gw.database().execute(&insert, []).unwrap();
    talaria::daemon::doorbell::ring(&gw.home());
    first
}

async fn delays(gw: &Gateway, name: &str, count: usize) -> Vec<Duration> {
    let select =
        format!("SELECT received_at - due FROM runs JOIN inbox ON inbox.id = message WHERE job LIKE '{name}%'");
    let database = gw.database();
    let mut rows = database.prepare(&select).unwrap();
    let delays = rows.query_map([], |row| row.get::<_, u32>(0)).unwrap();
    let delays: Vec<_> = delays.map(|delay| Duration::from_millis(delay.unwrap().into())).collect();
    assert_eq!(delays.len(), count);
    delays
}
