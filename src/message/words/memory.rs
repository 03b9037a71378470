//! Notes, and forgetting.

use super::Words;

catalogue! {
    // What the model has written
    noted(text: &str) {
        en: "📝 Remembered: {text}",
        zh: "📝 已记住：{text}",
    }
    unnoted(text: &str) {
        en: "📝 Forgot: {text}",
        zh: "📝 已忘记：{text}",
    }

    // /memory
    NO_NOTES {
        en: "I have no such notes of yours here.",
        zh: "这里没有你的这类笔记。",
    }
    NOTES_OUT_OF_REACH {
        en: "The server that keeps my notes has failed, so that is not done. Try again later.",
        zh: "保存笔记的服务器出了故障，这项操作没有完成。请稍后再试。",
    }
    more_notes(count: usize) {
        en: "There are {count} more; /memory with some words searches them. ",
        zh: "还有 {count} 条，发送 /memory 加关键词可以搜索。",
    }
    note_line(number: i64, text: Words, kind: Words, day: &str, author: &str) {
        en: "{number}. {text} ({kind}, {day}, from {author})\n",
        zh: "{number}. {text}（{kind}，{day}，来自 {author}）\n",
    }
    about(name: &str, text: &str) {
        en: "About {name}: {text}",
        zh: "关于 {name}：{text}",
    }
    FACT {
        en: "fact",
        zh: "事实",
    }
    PREFERENCE {
        en: "preference",
        zh: "偏好",
    }
    PROJECT {
        en: "project",
        zh: "项目",
    }
    REFERENCE {
        en: "reference",
        zh: "参考",
    }

    // /forget
    HOW_TO_FORGET {
        en: "/forget with a note's number or words removes it. /forget everything removes all that I have of you \
             here.",
        zh: "发送 /forget 加笔记的编号或内容可以删除该笔记；发送 /forget everything 会删除我在这里保存的关于你的一切。",
    }
    NO_SUCH_NOTE {
        en: "I have no such note. /memory lists them.",
        zh: "没有这条笔记。发送 /memory 查看列表。",
    }
    SOMEONE_ELSES_NOTE {
        en: "Someone else had that noted, and only they or my owner can remove it.",
        zh: "这条笔记是别人让我记的，只有对方或我的主人可以删除。",
    }
    forgot(text: &str) {
        en: "Forgot: {text}",
        zh: "已忘记：{text}",
    }
    which_note(list: Words) {
        en: "{list}\nWhich? Send /forget with its number.",
        zh: "{list}\n要删除哪一条？请发送 /forget 加编号。",
    }
    NOT_YOURS_TO_FORGET {
        en: "Only my owner can have someone else forgotten, and only in a group.",
        zh: "只有我的主人可以让我忘掉别人，而且只能在群里操作。",
    }
    erasure_warning(whose: Words) {
        en: "This erases the notes, messages, attachments and jobs of {whose}, and cannot be undone.",
        zh: "这会清除{whose}的笔记、消息、附件和任务，且无法恢复。",
    }
    OUR_PRIVATE_CHATS {
        en: "our private chats",
        zh: "我们私聊中",
    }
    in_this_group(person: &str) {
        en: "{person} in this group",
        zh: " {person} 在本群",
    }
    nothing_found_of(person: &str) {
        en: "I found nothing of {person} here. /whoami shows someone their id.",
        zh: "这里没有 {person} 的任何记录。发送 /whoami 可以查看自己的 ID。",
    }
    FORGOTTEN {
        en: "Forgotten.",
        zh: "已全部忘掉。",
    }
    FORGOTTEN_BUT_FILES {
        en: "Forgotten, but I could not remove the attached files. My owner can delete them from the workspace.",
        zh: "已全部忘掉，但附件没能删除。我的主人可以到工作区里手动删除。",
    }
}
