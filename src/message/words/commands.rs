//! Replies of the commands that belong to no other page.

use super::Words;

catalogue! {
    // Any command
    only_for_owners(command: &str) {
        en: "Only my owner can use /{command} here.",
        zh: "在这里只有我的主人可以使用 /{command}。",
    }
    no_such_command(hint: Words) {
        en: "I have no such command. {hint}",
        zh: "没有这个命令。{hint}",
    }
    did_you_mean(command: &str) {
        en: "Did you mean /{command}?",
        zh: "你是想用 /{command} 吗？",
    }
    HELP_LISTS_THEM {
        en: "/help lists them.",
        zh: "发送 /help 查看所有命令。",
    }
    cannot(reason: Words, fix: Words) {
        en: "I can't, because {reason}; {fix}.",
        zh: "现在不行，因为{reason}；{fix}。",
    }

    // /background, /retry and /queue
    background_is_full(count: usize) {
        en: "{count} tasks are already in the background here",
        zh: "这里已有 {count} 个后台任务",
    }
    WAIT_OR_STOP {
        en: "wait for one, or send /stop",
        zh: "请等其中一个完成，或发送 /stop",
    }
    IS_IN_PLAN_MODE {
        en: "this chat is in plan mode",
        zh: "当前聊天处于计划模式",
    }
    LEAVE_PLAN_MODE {
        en: "approve a plan, or send /plan off",
        zh: "请先批准计划，或发送 /plan off",
    }
    WORKING_IN_BACKGROUND {
        en: "Working on that in the background. I will answer here.",
        zh: "正在后台处理，完成后我会在这里回复。",
    }
    NOTHING_TO_RETRY {
        en: "There is nothing to retry.",
        zh: "没有可以重试的消息。",
    }
    SOMEONE_ELSES_REQUEST {
        en: "the last request was someone else's",
        zh: "上一条请求是别人发的",
    }
    ASK_IT_YOURSELF {
        en: "ask it in your own words",
        zh: "请你自己重新提问",
    }
    WRITE_A_REQUEST {
        en: "Write what you want after the command.",
        zh: "请在命令后面写上你的要求。",
    }

    // /stop, /status and /help
    NOTHING_TO_STOP {
        en: "There is nothing to stop.",
        zh: "没有正在进行的回答。",
    }
    NOT_YOURS_TO_STOP {
        en: "I am answering someone else, and only they or my owner can stop that.",
        zh: "我正在回答别人，只有对方或我的主人可以叫停。",
    }
    STOPPED {
        en: "Stopped.",
        zh: "已停止。",
    }
    IDLE {
        en: "Idle.",
        zh: "空闲中。",
    }
    WORKING {
        en: "Working on an answer.",
        zh: "正在回答。",
    }
    working_with_more(count: usize) {
        en: "Working on an answer, with {count} more waiting.",
        zh: "正在回答，还有 {count} 条消息在排队。",
    }
    HELP_IN_PRIVATE {
        en: "Write to me and I will answer. I also know these commands:",
        zh: "直接给我发消息，我就会回答。你也可以使用这些命令：",
    }
    HELP_IN_A_GROUP {
        en: "Mention me or reply to me and I will answer. I also know these commands:",
        zh: "@我或回复我的消息，我就会回答。你也可以使用这些命令：",
    }

    // /model and /reasoning
    model_in_use(model: Words, effort: &str) {
        en: "Model: {model}, reasoning: {effort}.",
        zh: "模型：{model}，思考强度：{effort}。",
    }
    NO_MODEL {
        en: "none is set up",
        zh: "尚未配置",
    }
    HOW_TO_SWITCH {
        en: "Switch with /model provider:name, or go back with /model default.",
        zh: "发送 /model 服务商:模型名 切换，发送 /model default 恢复默认。",
    }
    cannot_switch(cause: &str) {
        en: "I can't switch to that: {cause}.",
        zh: "无法切换到该模型：{cause}。",
    }
    either(choices: Words, last: &str) {
        en: "{choices} or {last}",
        zh: "{choices} 或 {last}",
    }
    how_to_set_reasoning(in_use: Words, levels: Words) {
        en: "{in_use}\nSet it with /reasoning and {levels}.",
        zh: "{in_use}\n发送 /reasoning 加 {levels} 即可设置。",
    }
    levels_are(levels: Words) {
        en: "The levels are {levels}.",
        zh: "可选的强度有 {levels}。",
    }

    // /personality
    USUAL_SELF {
        en: "I am my usual self again.",
        zh: "已恢复平时的风格。",
    }
    personality_is(name: &str) {
        en: "Personality: {name}.",
        zh: "当前风格：{name}。",
    }
    NO_SUCH_PERSONALITY {
        en: "I have no such personality.",
        zh: "没有这种风格。",
    }
    personalities(opening: Words, names: Words) {
        en: "{opening}\nSend /personality and none, or one of: {names}.",
        zh: "{opening}\n发送 /personality 加 none，或以下之一：{names}。",
    }

    // /skills, and the curator
    skills_unreadable(cause: &str) {
        en: "I cannot read the skills: {cause}",
        zh: "无法读取技能：{cause}",
    }
    NO_SUCH_SKILL {
        en: "I have no such skill.",
        zh: "没有这样的技能。",
    }
    more_skills(count: usize) {
        en: "There are {count} more. /skills WORD searches.",
        zh: "还有 {count} 个。发送 /skills 加关键词可以搜索。",
    }
    skills_not_loaded(count: usize) {
        en: "{count} did not load; `talaria skills list` says why.",
        zh: "有 {count} 个未能加载，运行 `talaria skills list` 查看原因。",
    }
    skill_archived(name: &str) {
        en: "I have archived the unused skill {name}. Sending /{name} brings it back.",
        zh: "技能 {name} 很久没用，我已将它归档。发送 /{name} 即可恢复。",
    }
    skills_overlap(names: &str) {
        en: "These skills seem to do one job: {names}. Ask me to merge them if you agree.",
        zh: "这些技能的作用似乎相同：{names}。如果你同意，可以让我合并它们。",
    }

    // /timezone
    THIS_MACHINES_ZONE {
        en: "this machine's",
        zh: "本机时区",
    }
    your_zone(zone: Words, now: Words) {
        en: "Your time zone is {zone}, where it is {now}.",
        zh: "你的时区是 {zone}，现在是 {now}。",
    }
    how_to_change_zone(present: Words) {
        en: "{present} To change it: /timezone Europe/Berlin, or /timezone default",
        zh: "{present}如需修改：/timezone Asia/Shanghai，或 /timezone default",
    }
    zone_changed(present: Words) {
        en: "{present} Jobs that you already have keep their zone.",
        zh: "{present}已有的任务仍沿用原来的时区。",
    }
    not_a_zone(name: &str) {
        en: "`{name}` is not a time zone; use a name such as Europe/Berlin or UTC",
        zh: "`{name}` 不是时区，请使用 Asia/Shanghai 或 UTC 这样的名称",
    }

    // /why, whose reasons and fixes are the operator's
    ALL_ANSWERED {
        en: "Every recent message was answered.",
        zh: "最近的消息都已回复。",
    }
    fate_line(time: Words, sender: &str, chat: &str, fate: Words, reason: &str, fix: Words) {
        en: "{time}, {sender} in {chat}: {fate}, since {reason}.{fix}",
        zh: "{time}，{sender} 在 {chat}：{fate}，原因：{reason}。{fix}",
    }
    fix(fix: &str) {
        en: "\nFix: {fix}",
        zh: "\n解决办法：{fix}",
    }
    PENDING {
        en: "pending",
        zh: "待处理",
    }
    ANSWERED {
        en: "answered",
        zh: "已回复",
    }
    OBSERVED {
        en: "observed",
        zh: "仅旁听",
    }
    REFUSED {
        en: "refused",
        zh: "已拒绝",
    }
    IGNORED {
        en: "ignored",
        zh: "已忽略",
    }
    FAILED {
        en: "failed",
        zh: "失败",
    }
}
