//! Each adapter's added latency and CPU, beside Telegram's in the same run.

use std::time::Duration;

use crate::support::platforms::*;
use crate::support::{Telegram, says};
use crate::{cpu_seconds, percentile, row};

const TURNS: usize = 400;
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
    let (cpu, mut times) = (cpu_seconds(&trial.gw), Vec::new());
    for turn in 0..TURNS {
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
    row(&format!("{}: CPU per message, ms", S::NAME), (cpu_seconds(&trial.gw) - cpu) * 1000.0 / TURNS as f64);
}
