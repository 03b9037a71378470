//! Each adapter's added latency and CPU, as multiples of Telegram's. Their turns alternate, since the machine's speed drifts.

use std::time::{Duration, Instant};

use crate::support::platforms::*;
use crate::support::{Gateway, Telegram, says};
use crate::{percentile, row};

const TURNS: usize = 200;
/// Real servers are slow, and their time is left out anyway.
const LONGEST: Duration = Duration::from_secs(20);
/// So that every adapter's turns have as much history behind them, and none has much.
const CONVERSATION: usize = 20;

pub async fn run() {
    measure::<wecom::WeCom>().await;
    measure::<yuanbao::Yuanbao>().await;
    measure::<slack::Slack>().await;
    measure::<mattermost::Mattermost>().await;
    measure::<feishu::Feishu>().await;
    measure::<dingtalk::DingTalk>().await;
    if email::is_installed() {
        measure::<email::Mail>().await;
    }
    if irc::is_installed() {
        measure::<irc::Inspircd>().await;
    }
    measure::<discord::Discord>().await;
    measure::<qq::Qq>().await;
    if matrix::is_there() {
        measure::<matrix::Matrix>().await;
    }
    measure::<signal::Signal>().await;
    measure::<whatsapp::WhatsApp>().await;
}

async fn measure<S: Server>() {
    let (mut telegram, mut other) = (Timed::<Telegram>::start().await, Timed::<S>::start().await);
    let began = Instant::now();
    for turn in (0..TURNS).take_while(|_| began.elapsed() < LONGEST) {
        telegram.turn(turn).await;
        other.turn(turn).await;
    }
    let ((usual_latency, usual_cpu), (latency, cpu)) = (telegram.figures(), other.figures());
    row(&format!("{}: added latency p50, ms", S::NAME), latency);
    row("  as a multiple of Telegram's", latency / usual_latency);
    row(&format!("{}: CPU per message, ms", S::NAME), cpu);
    row("  as a multiple of Telegram's", cpu / usual_cpu);
}

struct Timed<S: Server> {
    trial: Trial<S>,
    cpu_at_start: f64,
    times: Vec<Duration>,
}

impl<S: Server> Timed<S> {
    async fn start() -> Self {
        let trial = Trial::<S>::start().await;
        trial.ask(Who::Ana.privately("hello")).await;
        Self { cpu_at_start: cpu_millis(&trial.gw), trial, times: Vec::new() }
    }

    async fn turn(&mut self, number: usize) {
        let (Trial { gw, server }, answer) = (&self.trial, format!("answer-{number}-ends"));
        gw.model.script([says(&answer)]);
        tokio::time::sleep(Duration::from_millis(10)).await;
        self.times.push(server.round_trip(Who::Ana.privately(&format!("question-{number}-ends")), &answer).await);
        if number.is_multiple_of(CONVERSATION) {
            gw.settle().await;
            gw.database().execute("UPDATE lanes SET conversation = NULL", []).unwrap();
        }
    }

    fn figures(mut self) -> (f64, f64) {
        let cpu = (cpu_millis(&self.trial.gw) - self.cpu_at_start) / self.times.len() as f64;
        (percentile(&mut self.times, 50), cpu)
    }
}

/// Finer than the clock ticks of `/proc/PID/stat`, which are too coarse for a few turns.
fn cpu_millis(gw: &Gateway) -> f64 {
    let threads = std::fs::read_dir(format!("/proc/{}/task", gw.pid())).unwrap().flatten();
    let times = threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("schedstat")).ok());
    times.map(|times| times.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e6).sum()
}
