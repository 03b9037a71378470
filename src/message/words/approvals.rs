//! Approvals, why they are asked for, and plan mode.

use super::Words;

catalogue! {
    // The question
    may_i(tool: &str, name: &str, reason: Words, call: &str) {
        en: "May I run {tool} for {name}? I ask because of: {reason}.\n{call}",
        zh: "可以为 {name} 运行 {tool} 吗？需要批准的原因：{reason}。\n{call}",
    }

    // Its reasons
    FOR_A_PLAN {
        en: "leave to carry out a plan",
        zh: "即将执行一份计划",
    }
    FOR_A_RULE {
        en: "a rule under permissions.ask",
        zh: "命中了 permissions.ask 中的规则",
    }
    FOR_A_SHARED_CHAT {
        en: "others write in this chat",
        zh: "这个聊天里还有其他人发言",
    }
    FOR_ANOTHER_CHAT {
        en: "writing to another chat",
        zh: "要向其他聊天发消息",
    }
    FOR_THE_CHAT_LIST {
        en: "the list of other chats",
        zh: "要查看其他聊天的列表",
    }
    FOR_A_WIDER_SANDBOX {
        en: "a wider sandbox (sandbox.read, sandbox.write and sandbox.hosts widen it for good)",
        zh: "需要放宽沙箱（sandbox.read、sandbox.write 和 sandbox.hosts 可以永久放宽）",
    }
    for_no_sandbox(why: &str) {
        en: "a command with no sandbox ({why})",
        zh: "命令将在没有沙箱的情况下运行（{why}）",
    }
    for_a_partial_sandbox(why: &str) {
        en: "a command in a partial sandbox ({why})",
        zh: "命令将在不完整的沙箱中运行（{why}）",
    }
    for_reading_files(why: &str) {
        en: "reading files with no sandbox ({why})",
        zh: "要在没有沙箱的情况下读取文件（{why}）",
    }
    for_changing_files(why: &str) {
        en: "changing files with no sandbox ({why})",
        zh: "要在没有沙箱的情况下修改文件（{why}）",
    }
    for_a_skill_change(name: &str) {
        en: "a change to the skill {name}, which every chat can read",
        zh: "要修改技能 {name}，所有聊天都能读到它",
    }
    for_a_jobs_script(script: &str, why: Words) {
        en: "a job that runs `{script}` unasked ({why})",
        zh: "任务将不经询问就运行 `{script}`（{why}）",
    }
    for_a_jobs_target(chat: &str) {
        en: "a job that writes to {chat}",
        zh: "任务将向 {chat} 发消息",
    }
    for_a_doubt(doubt: &str) {
        en: "the reviewing model's doubt: {doubt}",
        zh: "审核模型有疑虑：{doubt}",
    }
    FOR_NO_VERDICT {
        en: "the reviewing model gave no verdict",
        zh: "审核模型没有给出结论",
    }

    // /approve, /deny and /revoke
    NOTHING_WAITS {
        en: "Nothing like that is waiting here. It may have been answered, been stopped or expired.",
        zh: "这里没有这样的待批准请求，它可能已被处理、已停止或已过期。",
    }
    APPROVED {
        en: "Approved.",
        zh: "已批准。",
    }
    approved_for_good(code: &str) {
        en: "Approved, now and from now on. /revoke {code} undoes that.",
        zh: "已批准，以后也不再询问。发送 /revoke {code} 可以撤销。",
    }
    DENIED {
        en: "Denied.",
        zh: "已拒绝。",
    }
    several_wait(list: &str) {
        en: "Several are waiting, so add a code:{list}",
        zh: "有多个请求在等待，请加上编号：{list}",
    }
    REVOKED {
        en: "Revoked. I will ask again next time.",
        zh: "已撤销。下次我会重新询问。",
    }
    NO_APPROVAL_STANDS {
        en: "No approval stands in this chat.",
        zh: "这个聊天里没有长期有效的授权。",
    }
    how_to_revoke(list: &str) {
        en: "Send /revoke with the code of one of these:{list}",
        zh: "请发送 /revoke 加下列其中一项的编号：{list}",
    }

    // /plan
    PLAN_MODE_ON {
        en: "Plan mode is on: I will only read until an owner approves my plan. /plan off ends it.",
        zh: "计划模式已开启：在主人批准我的计划之前，我只读不改。发送 /plan off 可以退出。",
    }
    PLAN_MODE_OFF {
        en: "Plan mode is off.",
        zh: "计划模式已关闭。",
    }
}
