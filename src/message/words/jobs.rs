//! Listing and changing jobs.

use super::Words;

catalogue! {
    // /cron
    CRON_USAGE {
        en: "/cron remind tomorrow 8am Call the dentist\n\
             /cron add every weekday at 9 Sum up the news\n\
             /cron edit ID every day at 7\n\
             /cron pause, resume, run, runs or remove, with an ID",
        zh: "/cron remind tomorrow 8am 给牙医打电话\n\
             /cron add every weekday at 9 汇总新闻\n\
             /cron edit ID every day at 7\n\
             /cron pause、resume、run、runs 或 remove，后面加 ID\n\
             命令里的时间要用英文或数字；也可以直接用中文告诉我。",
    }
    cron_works_like(usage: Words) {
        en: "/cron works like this\n{usage}",
        zh: "/cron 的用法如下\n{usage}",
    }
    nothing_changed(why: Words) {
        en: "Nothing was changed: {why}.",
        zh: "未做任何更改：{why}。",
    }
    MARKED_DONE {
        en: "Done.",
        zh: "已完成。",
    }
    ONLY_REMINDERS_SNOOZE {
        en: "only a reminder can be snoozed",
        zh: "只有提醒才能推迟",
    }
    HAS_A_SCRIPT {
        en: "that job has a script, so ask me to edit it, or use `talaria cron edit`",
        zh: "该任务带有脚本，请让我来修改，或使用 `talaria cron edit`",
    }

    // Changing a job
    job_saved(title: Words, outlook: Words) {
        en: "Saved {title}. {outlook}",
        zh: "已保存{title}。{outlook}",
    }
    job_resumed(title: Words, outlook: Words) {
        en: "Resumed {title}. {outlook}",
        zh: "已恢复{title}。{outlook}",
    }
    job_paused(title: Words) {
        en: "Paused {title}.",
        zh: "已暂停{title}。",
    }
    job_will_run(title: Words) {
        en: "{title} will run now.",
        zh: "{title}马上运行。",
    }
    job_removed(title: Words) {
        en: "Removed {title}.",
        zh: "已删除{title}。",
    }
    someone_elses_job(title: Words, name: &str) {
        en: "{title} is {name}'s, and only they or an owner can change it",
        zh: "{title}是 {name} 的，只有对方或主人可以修改",
    }
    job_is_declared(title: Words) {
        en: "{title} is in config.yaml, so change it there",
        zh: "{title}写在 config.yaml 里，请到那里修改",
    }
    job_is_over(title: Words) {
        en: "{title} is over; give it a new schedule",
        zh: "{title}已经结束，请给它设置新的时间",
    }
    job_awaits_events(title: Words) {
        en: "{title} runs when an event arrives",
        zh: "{title}只在收到事件时运行",
    }
    SEVERAL_JOBS_NAMED {
        en: "several jobs have that name, so give the id",
        zh: "有多个任务叫这个名字，请改用 ID",
    }
    NO_SUCH_JOB {
        en: "there is no such job here; the list has their ids",
        zh: "这里没有这个任务，ID 可以在任务列表里找到",
    }

    // Showing a job
    NO_JOBS {
        en: "There are no jobs here.",
        zh: "这里还没有任务。",
    }
    more_jobs(count: usize) {
        en: "and {count} more",
        zh: "还有 {count} 个",
    }
    NOT_RUN_YET {
        en: "It has not run yet.",
        zh: "它还没有运行过。",
    }
    jobs_message(text: &str) {
        en: "message: {text}",
        zh: "消息：{text}",
    }
    jobs_script(text: &str) {
        en: "script: {text}",
        zh: "脚本：{text}",
    }
    jobs_prompt(text: &str) {
        en: "prompt: {text}",
        zh: "提示词：{text}",
    }
    job_by_id(id: &str) {
        en: "{id}",
        zh: "“{id}”",
    }
    job_by_name(name: &str, id: &str) {
        en: "“{name}” ({id})",
        zh: "“{name}”（{id}）",
    }
    job_is(state: Words) {
        en: "It is {state}.",
        zh: "当前状态：{state}。",
    }
    runs_once(time: Words, zone: Words) {
        en: "It runs once, on {time} ({zone}).",
        zh: "将于 {time}（{zone}）运行一次。",
    }
    next_runs(zone: Words, times: Words) {
        en: "Next runs ({zone}): {times}.",
        zh: "接下来的运行时间（{zone}）：{times}。",
    }
    job_line(title: Words, when: Words, state: Words) {
        en: "{title}: {when}, {state}",
        zh: "{title}：{when}，{state}",
    }
    ONCE {
        en: "once",
        zh: "一次性",
    }
    next_on(time: Words) {
        en: "next on {time}",
        zh: "下次运行于 {time}",
    }
    PAUSED {
        en: "paused",
        zh: "已暂停",
    }
    OVER {
        en: "over",
        zh: "已结束",
    }
    AWAITING_EVENTS {
        en: "waiting for events",
        zh: "等待事件",
    }
}
