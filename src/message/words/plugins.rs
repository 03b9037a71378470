//! Plugins, their commands and their hooks.

use super::Words;

catalogue! {
    // To the person
    MESSAGE_BLOCKED {
        en: "A check stopped that message, so I have not read it.",
        zh: "这条消息被一项检查拦下了，我没有读它。",
    }
    REQUEST_BLOCKED {
        en: "A check stopped me from answering that.",
        zh: "一项检查阻止了我回答这个问题。",
    }
    ANSWER_WITHHELD {
        en: "A check has withheld what I was going to send.",
        zh: "我要发送的内容被一项检查拦下了。",
    }

    // To the owner
    guard_is_broken(plugin: &str, point: &str, cause: &str, fix: &str) {
        en: "The plugin {plugin} guards {point} and is not working, so what it guards is blocked: {cause}. Fix: {fix}",
        zh: "插件 {plugin} 负责把关 {point}，但它出了故障，所以相关内容都会被拦下：{cause}。解决办法：{fix}",
    }

    // Commands
    NO_PLUGIN_COMMANDS {
        en: "No plugin has a command for you.",
        zh: "没有你可以使用的插件命令。",
    }
    PLUGIN_COMMANDS {
        en: "The plugins' commands:",
        zh: "插件命令：",
    }
    plugin_command_failed(name: &str) {
        en: "/{name} failed. The owner can see why.",
        zh: "/{name} 执行失败。主人可以查看原因。",
    }
    plugin_command_done(name: &str) {
        en: "/{name} is done.",
        zh: "/{name} 已完成。",
    }
}
