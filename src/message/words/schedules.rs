//! Why a job cannot be saved.

use super::Words;

catalogue! {
    // What it does, and for whom
    NEEDS_A_SCHEDULE {
        en: "a job needs a `schedule`",
        zh: "任务需要指定时间（`schedule`）",
    }
    SCHEDULE_AGAIN {
        en: "give the `schedule` again with the new time zone",
        zh: "更换时区时请重新指定时间（`schedule`）",
    }
    NEEDS_A_TASK {
        en: "a job needs a `message` to send, a `prompt` to answer or a `script` to run",
        zh: "任务需要有要发送的消息（`message`）、要回答的提示词（`prompt`）或要运行的脚本（`script`）",
    }
    MESSAGE_GOES_ALONE {
        en: "a `message` is sent as it is, so it goes with no `prompt` or `script`; make the other empty",
        zh: "`message` 会原样发送，不能与 `prompt` 或 `script` 同时使用，请清空其中一项",
    }
    JOBS_NEED_A_PERSON {
        en: "only a person who writes under their own name can have jobs",
        zh: "只有以本人身份发言的用户才能创建任务",
    }
    ONLY_OWNERS_WRITE_ELSEWHERE {
        en: "only an owner's jobs can write to other chats",
        zh: "只有主人的任务可以向其他聊天发消息",
    }
    ONLY_OWNERS_CHOOSE_MODELS {
        en: "only an owner can choose a job's model",
        zh: "只有主人可以为任务指定模型",
    }
    NO_OWNER_TO_WRITE_TO {
        en: "there is no owner to write to, so name a chat with `to`",
        zh: "没有可以通知的主人，请用 `to` 指定一个聊天",
    }
    not_a_chat(written: &str, platforms: &str) {
        en: "`{written}` is no chat on a platform that is set up ({platforms}); write it as PLATFORM:ID, or as \
             PLATFORM:ID:THREAD for a thread",
        zh: "`{written}` 不是已配置平台（{platforms}）上的聊天；请写成 平台:ID，话题则写成 平台:ID:话题ID",
    }
    not_a_chats_id(written: &str, fault: &str) {
        en: "`{written}` is no chat: {fault}",
        zh: "`{written}` 不是有效的聊天：{fault}",
    }
    text_too_long(most: usize) {
        en: "a job's text can have {most} characters at most",
        zh: "任务的文本最多 {most} 个字符",
    }
    too_many_targets(most: usize) {
        en: "a job can write to {most} chats at most",
        zh: "一个任务最多向 {most} 个聊天发消息",
    }
    runs_too_often(minutes: u32) {
        en: "a member's job can run every {minutes} minutes at most (limits.minutes_between_member_runs)",
        zh: "成员的任务最快每 {minutes} 分钟运行一次（limits.minutes_between_member_runs）",
    }
    too_many_jobs(most: u32) {
        en: "a member can have {most} jobs (limits.jobs_per_member), so remove one first",
        zh: "每位成员最多有 {most} 个任务（limits.jobs_per_member），请先删除一个",
    }

    // When it runs. Schedules are written in English, so the examples are too
    SCHEDULE_FORMS {
        en: "write it like 45m, tomorrow 8am, 2027-03-14 09:00, every 2h, every weekday at 9, or 0 9 * * MON",
        zh: "请写成 45m、tomorrow 8am、2027-03-14 09:00、every 2h、every weekday at 9 或 0 9 * * MON 这样的形式",
    }
    no_time_first(forms: Words) {
        en: "that does not begin with a time; {forms}",
        zh: "开头不是时间；{forms}",
    }
    not_a_schedule(written: &str, forms: Words) {
        en: "`{written}` is not a schedule; {forms}",
        zh: "无法把 `{written}` 理解为时间；{forms}",
    }
    unclear_after(when: &str) {
        en: "I understand `{when}` but not the words after it; if they are the text, put it in quotation marks",
        zh: "我能理解 `{when}`，但不明白后面的词；如果那是正文，请加上引号",
    }
    has_passed(time: Words) {
        en: "{time} has passed",
        zh: "{time} 已经过去了",
    }
    never_fires(written: &str) {
        en: "`{written}` can never fire, since there is no such date",
        zh: "`{written}` 永远不会触发，因为没有这个日期",
    }
    not_cron(expression: &str, error: &str) {
        en: "`{expression}` is not a cron expression ({error})",
        zh: "`{expression}` 不是有效的 cron 表达式（{error}）",
    }
    TOO_FAR_OFF {
        en: "that is too far off",
        zh: "这个时间太遥远了",
    }
    SHORTEST_INTERVAL {
        en: "the shortest interval is a second",
        zh: "间隔最短为一秒",
    }
    UNEVEN_INTERVAL {
        en: "months and years differ in length, so name the day, as in: every month on the 1st at 9",
        zh: "每月、每年的长度不固定，请指明日期，例如：every month on the 1st at 9",
    }
    day_or_month_first(word: &str) {
        en: "`{word}` may have the day or the month first; write the month's name, or the year first",
        zh: "`{word}` 分不清是日在前还是月在前；请把年份写在最前面，或写出月份的英文名",
    }
    no_time_of_day(word: &str) {
        en: "`{word}` is no time of day",
        zh: "`{word}` 不是有效的时刻",
    }
    WHICH_TIME {
        en: "say at what time of day, as in: tomorrow at 9",
        zh: "请说明几点，例如：tomorrow at 9",
    }
    AM_OR_PM {
        en: "write each time with am or pm",
        zh: "请给每个时刻加上 am 或 pm",
    }
    WHICH_NIGHT {
        en: "that may be the night before or after; write the date with 23:59, or with a time such as 0:00",
        zh: "分不清是前一晚还是后一晚；请写日期加 23:59，或加 0:00 这样的时刻",
    }
    MINUTES_DIFFER {
        en: "times with different minutes need a job each",
        zh: "分钟数不同的时刻需要分别创建任务",
    }
    ONCE_AND_REPEATED {
        en: "that names one date and also repeats",
        zh: "不能既指定某一天又要求重复",
    }
    EVERY_FEW_DAYS {
        en: "for every few days, write an interval such as: every 48h",
        zh: "每隔几天请写成间隔，例如：every 48h",
    }
    WHICH_DAY_OF_MONTH {
        en: "say on which day, as in: every month on the 1st at 9",
        zh: "请说明每月几号，例如：every month on the 1st at 9",
    }
    WHICH_WEEKDAYS {
        en: "say on which days, as in: every Monday at 9",
        zh: "请说明星期几，例如：every Monday at 9",
    }
    WRITE_IT_IN_CRON {
        en: "write that in cron, where `0 9 * * MON#2` is a month's second Monday",
        zh: "请改用 cron 表达式，例如 `0 9 * * MON#2` 表示每月第二个周一",
    }
    SEVERAL_DAYS {
        en: "that names several days; begin with `every` to repeat it",
        zh: "这里有好几天；如果要重复，请以 `every` 开头",
    }
    NO_SUCH_DATE {
        en: "there is no such date; check the day, and the weekday if you gave one",
        zh: "没有这个日期；请检查日期，写了星期几的话也请核对",
    }
}
