//! What MCP adds to a server's own time, and what it costs while no server is in use.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::*;
use crate::{memory, percentile, row, start, turn};

const ROUNDS: usize = 300;

pub async fn run() {
    let (bare, mut gw) = (start(json!({})).await, Gateway::prepare().await);
    gw.add_mcp_server("tiny", json!({}));
    gw.write("mcp/tiny/more", "200");
    assert!(gw.cli(&["mcp", "test", "tiny"]).await.ok);
    gw.run().await;
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for (gw, times) in [&bare, &gw].into_iter().zip(&mut times) {
            times.push(turn(gw, OWNER, "hello").await.1);
        }
    }
    row("a turn with no server p50, ms", percentile(&mut times[0], 50));
    row("a turn with 200 unused tools p50, ms", percentile(&mut times[1], 50));
    row("they add to a request, bytes", gw.model.last().size as f64 - bare.model.last().size as f64);
    row("and to memory, MiB", memory(&gw, "VmRSS") - memory(&bare, "VmRSS"));
    row("processes for them", gw.mcp_processes() as f64);

    // A built-in tool that does next to nothing shows what any step costs.
    let mut times = [const { Vec::new() }; 3];
    for _ in 0..ROUNDS {
        for (tool, times) in ["todo", "mcp__tiny__look", "mcp__tiny__echo"].into_iter().zip(&mut times) {
            gw.ask(dm(OWNER, "/new")).await;
            gw.model.forget_calls();
            let result = gw.use_tool(dm(OWNER, "go"), tool, json!({})).await;
            assert!(tool == "todo" || result.contains("got {}"), "{result}");
            let requests = gw.model.calls();
            times.push(requests[1].at - requests[0].at);
        }
    }
    let (own, [step, reading, writing]) = (own_time(&gw), times.map(|mut times| percentile(&mut times, 50)));
    row("the server's own time p50, ms", own);
    row("a step with a built-in tool p50, ms", step);
    row("a read-only call adds to both, ms", reading - step - own);
    row("any other, with its wait for the disk, ms", writing - step - own);
}

fn own_time(gw: &Gateway) -> f64 {
    let mut command = Command::new("python3");
    command.arg("server.py").current_dir(gw.home().join("mcp/tiny")).stderr(Stdio::null());
    let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut answers = BufReader::new(server.stdout.take().unwrap()).lines().skip(1);
    let request =
        format!("{}\n", json!({"id": 1, "method": "tools/call", "params": {"name": "look", "arguments": {}}}));
    let ask = |_| {
        let began = Instant::now();
        server.stdin.as_mut().unwrap().write_all(request.as_bytes()).unwrap();
        answers.next().unwrap().unwrap();
        began.elapsed()
    };
    let mut times: Vec<Duration> = (0..ROUNDS).map(ask).collect();
    server.wait().unwrap();
    percentile(&mut times, 50)
}
