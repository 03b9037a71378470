//! Attachments, and files that are sent.

use super::Words;

catalogue! {
    // Why an attachment was not read
    too_large(title: Words, megabytes: u64) {
        en: "I can't open {title}: it is larger than {megabytes} MB.",
        zh: "无法打开{title}：它超过了 {megabytes} MB。",
    }
    not_downloaded(title: Words) {
        en: "I could not download {title}, so please send it again.",
        zh: "没能下载{title}，请再发一次。",
    }
    unreadable(title: Words, why: Words) {
        en: "I can't read {title}: {why}.",
        zh: "无法读取{title}：{why}。",
    }
    NO_VISION {
        en: "I can't look at images with the model that I am using.",
        zh: "我现在用的模型看不了图片。",
    }
    no_transcription(title: Words) {
        en: "I can't listen to {title}, because transcription is not set up.",
        zh: "还没有配置语音转写，我听不了{title}。",
    }
    not_transcribed(title: Words) {
        en: "I could not transcribe {title}, so please send it again or type it.",
        zh: "没能转写{title}，请再发一次，或改用文字。",
    }
    heard_nothing(title: Words) {
        en: "I heard no words in {title}.",
        zh: "我没有在{title}里听到说话声。",
    }

    // What it is called
    the_file(name: &str) {
        en: "{name}",
        zh: "文件“{name}”",
    }
    THE_PHOTO {
        en: "the photo",
        zh: "这张图片",
    }
    THE_STICKER {
        en: "the sticker",
        zh: "这个表情",
    }
    THE_VOICE {
        en: "the voice message",
        zh: "这条语音",
    }
    THE_AUDIO {
        en: "the recording",
        zh: "这段录音",
    }
    THE_VIDEO {
        en: "the video",
        zh: "这段视频",
    }
    THE_FILE {
        en: "the file",
        zh: "这个文件",
    }
    THE_LOCATION {
        en: "the location",
        zh: "这个位置",
    }
    THE_CONTACT {
        en: "the contact",
        zh: "这张名片",
    }
    THE_POLL {
        en: "the poll",
        zh: "这个投票",
    }
    THE_OTHER {
        en: "the item",
        zh: "这项内容",
    }

    // What is wrong with a file
    FILE_NOT_A_DOCUMENT {
        en: "it holds binary data, and is no PDF, DOCX or XLSX file",
        zh: "它是二进制数据，不是 PDF、DOCX 或 XLSX 文件",
    }
    FILE_NOT_AN_IMAGE {
        en: "it is not a JPEG, PNG, WebP or GIF image",
        zh: "它不是 JPEG、PNG、WebP 或 GIF 图片",
    }
    FILE_DAMAGED {
        en: "it is damaged, or is not what its name says",
        zh: "它已损坏，或内容与文件名不符",
    }
    FILE_LOCKED {
        en: "it is protected by a password",
        zh: "它有密码保护",
    }
    FILE_LOCKED_OR_OLD {
        en: "it is protected by a password or is in an old Office format, so save it as plain DOCX or XLSX",
        zh: "它有密码保护或是旧版 Office 格式，请另存为普通的 DOCX 或 XLSX",
    }
    FILE_EMPTY {
        en: "it is empty",
        zh: "它是空的",
    }
    FILE_SCANNED {
        en: "its pages hold no text, as happens with a scan",
        zh: "页面里没有文字，可能是扫描件",
    }
    FILE_TOO_DEMANDING {
        en: "it takes too much time or memory to open",
        zh: "打开它需要的时间或内存太多",
    }
    no_parser(cause: &str) {
        en: "the program that opens files could not run ({cause})",
        zh: "打开文件的程序无法运行（{cause}）",
    }

    // Sending a file
    cannot_carry_files(path: &str) {
        en: "This chat cannot carry files. It is in the workspace as {path}",
        zh: "这个聊天不能发送文件。文件保存在工作区：{path}",
    }
    not_sent(name: &str) {
        en: "I could not send {name} to this chat.",
        zh: "没能把 {name} 发到这个聊天。",
    }
}
