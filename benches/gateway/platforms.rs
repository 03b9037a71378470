//! Each adapter's added latency and CPU, beside Telegram's in the same run.

use std::time::Duration;

use crate::support::platforms::{Server, Trial, Who};
use crate::support::{Telegram, says};
use crate::{cpu_seconds, percentile, row};

const TURNS: usize = 400;
/// So that every adapter's turns have as much history behind them, and none has much.
const CONVERSATION: usize = 20;

#[rustfmt::skip]
pub async fn run() {
    measure::<Telegram>().await;
    measure::<crate::support::platforms::wecom::WeCom>().await;
    measure::<crate::support::platforms::yuanbao::Yuanbao>().await;
    measure::<crate::support::platforms::slack::Slack>().await;
    measure::<crate::support::platforms::mattermost::Mattermost>().await;
    measure::<crate::support::platforms::feishu::Feishu>().await;
    measure::<crate::support::platforms::dingtalk::DingTalk>().await;
    if crate::support::platforms::email::is_installed() { measure::<crate::support::platforms::email::Mail>().await; }
    if crate::support::platforms::irc::is_installed() { measure::<crate::support::platforms::irc::Inspircd>().await; }
    measure::<crate::support::platforms::discord::Discord>().await;
    measure::<crate::support::platforms::qq::Qq>().await;
    if crate::support::platforms::matrix::is_there() { measure::<crate::support::platforms::matrix::Matrix>().await; }
    measure::<crate::support::platforms::signal::Signal>().await;
    measure::<crate::support::platforms::whatsapp::WhatsApp>().await;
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
