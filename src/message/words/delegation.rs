//! Sub-agents and the council.

use super::Words;

catalogue! {
    too_many_at_once(most: u32, running: usize) {
        en: "delegation.max_running allows {most} sub-agents at once, and {running} are at work",
        zh: "delegation.max_running 只允许同时运行 {most} 个子代理，现在已有 {running} 个在工作",
    }
    too_many_in_all(most: u32) {
        en: "delegation.max_per_request allows {most} sub-agents for one request",
        zh: "delegation.max_per_request 只允许一个请求使用 {most} 个子代理",
    }
    COUNCIL_IS_TOO_SMALL {
        en: "a council takes at least two models",
        zh: "会商至少需要两个模型",
    }
    NAME_THE_COUNCIL {
        en: "list them under delegation.council in config.yaml",
        zh: "请在 config.yaml 的 delegation.council 中列出它们",
    }
    council_sits(count: usize) {
        en: "I am asking {count} models. They will review each other, and then I will answer.",
        zh: "正在询问 {count} 个模型。它们互相评审之后，我再给出回答。",
    }
    member_is_silent(model: &str) {
        en: "{model} gave no answer, so I went on without it.",
        zh: "{model} 没有给出回答，已跳过它。",
    }
    COUNCIL_IS_SILENT {
        en: "None of the council's models answered. Please try again later.",
        zh: "参与会商的模型都没有给出回答，请稍后再试。",
    }
}
