//! A job's runs: what they post, and how they ended.

use super::Words;
use crate::message::Money;

catalogue! {
    // In `/cron runs`
    run_line(time: Words, outcome: Words, remarks: Words) {
        en: "{time}: {outcome}{remarks}",
        zh: "{time}：{outcome}{remarks}",
    }
    RAN_LATE {
        en: ", late",
        zh: "，有延迟",
    }
    at_a_cost(cost: Money) {
        en: ", {cost}",
        zh: "，{cost}",
    }
    RUNNING {
        en: "running",
        zh: "运行中",
    }
    DELIVERED {
        en: "delivered",
        zh: "已送达",
    }
    UNDELIVERED {
        en: "undelivered",
        zh: "未送达",
    }
    SILENT {
        en: "silent",
        zh: "无内容",
    }
    SKIPPED {
        en: "skipped",
        zh: "已跳过",
    }
    WAS_NOT_RUNNING {
        en: "talaria was not running when it was due",
        zh: "到点时 talaria 没有在运行",
    }
    LAST_RUN_UNFINISHED {
        en: "the run before it was still going",
        zh: "上一次运行还没结束",
    }

    // With a result
    late(due: Words) {
        en: "\n\n(Late: this was due on {due}.)",
        zh: "\n\n（有延迟：原定时间是 {due}。）",
    }
    approval_expired(name: &str, tool: &str) {
        en: "The job “{name}” needed an approval for {tool}, and none came in time.",
        zh: "任务“{name}”需要批准才能使用 {tool}，但没有及时得到批准。",
    }

    // Without one
    SCRIPT_INTERRUPTED {
        en: "Its script was interrupted, and I did not start it again.",
        zh: "它的脚本被中断了，我没有重新运行。",
    }
    script_not_run(why: &str) {
        en: "Its script was not run: {why}",
        zh: "它的脚本没有运行：{why}",
    }
    script_failed(output: &str) {
        en: "Its script ended with: {output}",
        zh: "它的脚本出错退出：{output}",
    }
    skill_unreadable(name: &str, why: &str) {
        en: "Its skill {name} cannot be read: {why}",
        zh: "无法读取它的技能 {name}：{why}",
    }
    NOT_DELIVERED {
        en: "I could not deliver its result.",
        zh: "它的结果没能送达。",
    }
    SOMETHING_BROKE {
        en: "Something broke.",
        zh: "出了故障。",
    }
    job_failed(title: Words, why: Words) {
        en: "The job {title} failed. {why}",
        zh: "任务{title}失败了。{why}",
    }
    job_keeps_failing(title: Words, times: u32, why: Words, id: &str) {
        en: "The job {title} has failed {times} times in a row, so I have paused it. {why}\n/cron resume {id} starts \
             it again.",
        zh: "任务{title}已连续失败 {times} 次，我已将它暂停。{why}\n发送 /cron resume {id} 可以重新启动。",
    }
    problem(cause: &str, fix: &str) {
        en: "{cause}. Fix: {fix}",
        zh: "{cause}。解决办法：{fix}",
    }
}
