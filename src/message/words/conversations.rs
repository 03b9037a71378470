//! Starting, resuming and undoing conversations.

use super::Words;

catalogue! {
    // /new, and a reset that is due
    STARTED_ANEW {
        en: "Started a new conversation. I still have my notes.",
        zh: "已开始新对话。我的笔记都还在。",
    }
    reset_by_time(last: i64) {
        en: "Started a new conversation. /resume {last} goes back to the last one.",
        zh: "已开始新对话。发送 /resume {last} 可以回到上一个对话。",
    }

    // /sessions and /resume
    NO_CONVERSATIONS {
        en: "There are no conversations here yet.",
        zh: "这里还没有对话。",
    }
    THIS_ONE {
        en: " (this one)",
        zh: "（当前）",
    }
    session_line(number: i64, title: &str, time: Words, mark: Words) {
        en: "\n{number}. {title}, {time}{mark}",
        zh: "\n{number}. {title}，{time}{mark}",
    }
    sessions(lines: Words) {
        en: "Go back to one with /resume and its number.{lines}",
        zh: "发送 /resume 加编号，即可回到对应的对话。{lines}",
    }
    NO_SUCH_CONVERSATION {
        en: "There is no such conversation here. /sessions lists them.",
        zh: "这里没有这个对话。发送 /sessions 查看列表。",
    }
    ALREADY_THERE {
        en: "We are in that conversation already.",
        zh: "我们已经在这个对话里了。",
    }
    BUSY_ELSEWHERE {
        en: "I am still working in that conversation elsewhere. Try again when I have finished.",
        zh: "我还在别处处理那个对话，请等我完成后再试。",
    }
    back_in(title: &str) {
        en: "Back in: {title}",
        zh: "已回到：{title}",
    }

    // /title and /branch
    NOT_BEGUN {
        en: "This conversation has not begun yet.",
        zh: "这个对话还没有开始。",
    }
    RENAMED {
        en: "Renamed.",
        zh: "已重命名。",
    }
    titled(title: &str) {
        en: "This conversation is: {title}\nRename it with /title and a name.",
        zh: "当前对话：{title}\n发送 /title 加名称即可重命名。",
    }
    branched(original: i64) {
        en: "We are now in a copy of the conversation. /resume {original} goes back to the original.",
        zh: "现在我们在对话的副本里。发送 /resume {original} 可以回到原对话。",
    }

    // /undo
    HOW_TO_UNDO {
        en: "Send /undo, or /undo and a number of turns.",
        zh: "请发送 /undo，或 /undo 加要撤销的轮数。",
    }
    NOTHING_TO_UNDO {
        en: "There is nothing to undo.",
        zh: "没有可以撤销的内容。",
    }
    ONE_TURN {
        en: "1 turn",
        zh: "1 轮对话",
    }
    turns(count: usize) {
        en: "{count} turns",
        zh: "{count} 轮对话",
    }
    undid(turns: Words, opening: &str) {
        en: "Undid {turns}, from \"{opening}\" on. What my tools did stays done.",
        zh: "已撤销从“{opening}”开始的 {turns}。工具已经执行的操作不会撤销。",
    }
}
