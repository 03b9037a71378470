//! What 500 skills add to a turn and to the prompt. Two daemons, one with them, are measured in alternation.

use crate::support::*;
use crate::{PEOPLE, millis, percentile, row, start, turn};

const SKILLS: usize = 500;
const ROUNDS: usize = 200;

pub async fn run() {
    let both = [start(json!({})).await, start(json!({})).await];
    for n in 0..SKILLS {
        let description = format!("Handles task number {n} from start to end. Use when someone asks for that task.");
        let text =
            format!("---\nname: task-{n}\ndescription: {description}\n---\n{}", "Do the next step.\n".repeat(100));
        both[1].write(&format!("skills/group-{}/task-{n}/SKILL.md", n % 20), text);
    }
    let mut first = Vec::new();
    for gw in &both {
        first.push((millis(turn(gw, OWNER, "hello").await.0), gw.model.last().system.len() as f64));
    }
    row("500 skills add to the prompt, bytes", first[1].1 - first[0].1);
    row("and to the turn that first reads them, ms", first[1].0 - first[0].0);
    for (figure, text) in [
        ("to a conversation's first turn, p50, ms", "hello"),
        ("to a later turn, p50, ms", "and again"),
        ("to a turn that calls a skill, p50, ms", "/catch_up"),
    ] {
        let mut times = [Vec::new(), Vec::new()];
        for person in PEOPLE.take(ROUNDS) {
            for (gw, times) in both.iter().zip(&mut times) {
                times.push(turn(gw, person, text).await.0);
            }
        }
        row(figure, percentile(&mut times[1], 50) - percentile(&mut times[0], 50));
    }
}
