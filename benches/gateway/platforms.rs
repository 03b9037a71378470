//! Each adapter's added latency and CPU, beside Telegram's in the same run.

use std::time::{Duration, Instant};

use crate::support::platforms::*;
use crate::support::{Gateway, Telegram, says};
use crate::{percentile, row};

const TURNS: usize = 300;
/// Real servers are slow, and their time is left out anyway.
const LONGEST: Duration = Duration::from_secs(15);
/// So that every adapter's turns have as much history behind them, and none has much.
const CONVERSATION: usize = 20;

pub async fn run() {
    measure::<Telegram>().await;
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
    let trial = Trial::<S>::start().await;
    trial.ask(Who::Ana.privately("hello")).await;
    let (cpu, began, mut times) = (cpu_millis(&trial.gw), Instant::now(), Vec::new());
    for turn in (0..TURNS).take_while(|_| began.elapsed() < LONGEST) {
        let answer = format!("answer-{turn}-ends");
        trial.gw.model.script([says(&answer)]);
        tokio::time::sleep(Duration::from_millis(10)).await;
        times.push(trial.server.round_trip(Who::Ana.privately(&format!("question-{turn}-ends")), &answer).await);
        if turn % CONVERSATION == 0 {
            trial.gw.settle().await;
            trial.gw.database().execute("UPDATE lanes SET conversation = NULL", []).unwrap();
        }
    }
    row(&format!("{}: added latency p50, ms", S::NAME), percentile(&mut times, 50));
    row(&format!("{}: CPU per message, ms", S::NAME), (cpu_millis(&trial.gw) - cpu) / times.len() as f64);
}

/// Finer than the clock ticks of `/proc/PID/stat`, which are too coarse for a few turns.
fn cpu_millis(gw: &Gateway) -> f64 {
    let threads = std::fs::read_dir(format!("/proc/{}/task", gw.pid())).unwrap().flatten();
    let times = threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("schedstat")).ok());
    times.map(|times| times.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e6).sum()
}
