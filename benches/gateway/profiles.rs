//! What an idle profile costs, and what a flooded one costs its neighbour.

use std::time::Duration;

use tokio::time::sleep;

use crate::support::*;
use crate::{cpu_seconds, memory, percentile, row, start, turn};

const PROFILES: usize = 100;
const IDLE: Duration = Duration::from_secs(35);

pub async fn run() {
    let gw = start(json!({"platforms": {"telegram": {"allow_from": [ANA]}}})).await;
    turn(&gw, OWNER, "hello").await;
    let (alone, mut others) = (memory(&gw, "VmRSS"), Vec::new());
    for n in 0..PROFILES {
        others.push(gw.add_profile(&format!("p{n}")).await);
    }
    for other in &others {
        other.is_polling().await;
        turn(other, OWNER, "hello").await;
    }
    let cpu = cpu_seconds(&gw);
    sleep(IDLE).await;
    row("100 idle profiles, % of a core", (cpu_seconds(&gw) - cpu) * 100.0 / IDLE.as_secs_f64());
    row("memory for each, after one turn, MiB", (memory(&gw, "VmRSS") - alone) / PROFILES as f64);

    gw.telegram.post_all((0..50_000).map(|n| in_group(ANA, &format!("remark number {n}"))));
    let mut times = Vec::new();
    while gw.telegram.unconfirmed() > 0 {
        times.push(turn(&others[times.len() % PROFILES], OWNER, "and again").await.1);
    }
    row("added latency beside a flooded profile, p50, ms", percentile(&mut times, 50));
}
