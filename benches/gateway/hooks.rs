//! What hooks add to a turn. The plugin answers at once and its own time is counted too, so the figures are upper
//! bounds. Two daemons, one with the hooks, are measured in alternation.

use crate::support::*;
use crate::{PEOPLE, percentile, row, start, turn};

const ROUNDS: usize = 300;
const POINTS: [&str; 5] = ["message", "before_model", "after_model", "turn_end", "before_delivery"];
const PLUGIN: &str = r#"
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    if request["method"] == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "bench", "version": "1"}}
        result = {"protocolVersion": request["params"]["protocolVersion"], **about}
    else:
        result = {"content": [{"type": "text", "text": '{"action": "pass"}'}]}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"#;

pub async fn run() {
    for role in ["guard", "observe"] {
        let mut both = [start(json!({})).await, start(json!({})).await];
        let hooks = Value::from_iter(POINTS.map(|point| (point, role)));
        let manifest = json!({"name": "bench", "command": "python3 main.py", "hooks": hooks});
        both[1].write("plugins/bench/plugin.yaml", manifest.to_string());
        both[1].write("plugins/bench/main.py", PLUGIN);
        let accepted = POINTS.map(|point| format!("{role} {point}"));
        both[1].reconfigure(json!({"plugins": {"bench": {"enabled": true, "accepted": accepted}}})).await;
        let mut times = [Vec::new(), Vec::new()];
        for person in PEOPLE.take(ROUNDS) {
            for (gw, times) in both.iter().zip(&mut times) {
                times.push(turn(gw, person, "hello").await.0);
            }
        }
        assert_eq!(both[1].count("SELECT COUNT(*) FROM inbox WHERE fate != 'answered' OR notes != ''"), 0);
        let added = percentile(&mut times[1], 50) - percentile(&mut times[0], 50);
        row(&format!("a hook in the role `{role}` adds to a turn, p50, ms"), added / POINTS.len() as f64);
    }
}
