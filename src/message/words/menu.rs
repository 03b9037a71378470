//! What each command does, for `/help` and the platforms' menus.

use super::Words;

catalogue! {
    DOES_NEW {
        en: "Start a new conversation",
        zh: "开始新对话",
    }
    DOES_STOP {
        en: "Stop the answer in progress",
        zh: "停止正在进行的回答",
    }
    DOES_STATUS {
        en: "Show what I am doing",
        zh: "查看我在做什么",
    }
    DOES_RETRY {
        en: "Answer the last message again",
        zh: "重新回答上一条消息",
    }
    DOES_UNDO {
        en: "Take back the last turn",
        zh: "撤销上一轮对话",
    }
    DOES_QUEUE {
        en: "Ask this once the answer in progress is done",
        zh: "等当前回答结束后再问",
    }
    DOES_STEER {
        en: "Add to the request in progress",
        zh: "补充正在处理的请求",
    }
    DOES_BACKGROUND {
        en: "Work on this apart from the conversation",
        zh: "在后台处理，不影响当前对话",
    }
    DOES_COUNCIL {
        en: "Ask several models, and merge their answers",
        zh: "询问多个模型，并综合它们的回答",
    }
    DOES_SESSIONS {
        en: "List earlier conversations",
        zh: "列出以前的对话",
    }
    DOES_RESUME {
        en: "Go back to an earlier conversation",
        zh: "回到以前的对话",
    }
    DOES_TITLE {
        en: "Name this conversation",
        zh: "给当前对话命名",
    }
    DOES_BRANCH {
        en: "Go on in a copy of this conversation",
        zh: "复制当前对话并在副本中继续",
    }
    DOES_PERSONALITY {
        en: "Change my manner",
        zh: "切换我的说话风格",
    }
    DOES_APPROVE {
        en: "Allow the call that is waiting",
        zh: "批准等待中的调用",
    }
    DOES_DENY {
        en: "Refuse the call that is waiting",
        zh: "拒绝等待中的调用",
    }
    DOES_REVOKE {
        en: "End an approval given with Always",
        zh: "撤销“始终允许”的授权",
    }
    DOES_PLAN {
        en: "Only read until a plan is approved",
        zh: "计划获批前只读不改",
    }
    DOES_MODEL {
        en: "Show or switch the model",
        zh: "查看或切换模型",
    }
    DOES_REASONING {
        en: "Set how hard the model thinks",
        zh: "设置模型的思考强度",
    }
    DOES_USAGE {
        en: "Show spending and budgets",
        zh: "查看花费和预算",
    }
    DOES_CONTEXT {
        en: "Show what fills my window",
        zh: "查看上下文窗口的占用",
    }
    DOES_COMPRESS {
        en: "Summarise the conversation so far",
        zh: "把目前的对话压缩成摘要",
    }
    DOES_MEMORY {
        en: "Show or search my notes",
        zh: "查看或搜索我的笔记",
    }
    DOES_FORGET {
        en: "Remove a note, or everything about you",
        zh: "删除一条笔记，或关于你的一切",
    }
    DOES_SKILLS {
        en: "List the skills, each a command too",
        zh: "列出技能，每个技能也是一条命令",
    }
    DOES_PLUGIN {
        en: "List or run the plugins' commands",
        zh: "列出或运行插件的命令",
    }
    DOES_CRON {
        en: "List and change reminders and jobs",
        zh: "查看和修改提醒与定时任务",
    }
    DOES_TIMEZONE {
        en: "Show or set your time zone",
        zh: "查看或设置你的时区",
    }
    DOES_WHOAMI {
        en: "Show your id and role",
        zh: "查看你的 ID 和身份",
    }
    DOES_LINK {
        en: "Give your accounts one memory",
        zh: "让你的多个账号共用一份记忆",
    }
    DOES_WHY {
        en: "Show why messages got no answer",
        zh: "查看消息为什么没有得到回复",
    }
    DOES_ADMIT {
        en: "Let in whoever has this pairing code",
        zh: "允许持此配对码的人使用",
    }
    DOES_REJECT {
        en: "Turn down whoever has this pairing code",
        zh: "拒绝持此配对码的人",
    }
    DOES_HELP {
        en: "List the commands",
        zh: "列出所有命令",
    }
}
