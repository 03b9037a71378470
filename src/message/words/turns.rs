//! Failures of a turn, and notices during one.

use super::Words;

catalogue! {
    // The one sentence that a person gets when a turn fails
    BROKEN {
        en: "Something broke while I was answering that, so I have set it aside.",
        zh: "回答这条消息时出了故障，我先把它搁置了。",
    }
    OUT_OF_STEPS {
        en: "I stopped because this was taking too many steps; say \"go on\" if you want me to continue.",
        zh: "这件事用的步骤太多，我先停下了；想让我接着做，请说“继续”。",
    }
    NOT_SET_UP {
        en: "I can't answer yet because I have no model set up; my owner can fix that with talaria init.",
        zh: "还没有配置模型，我暂时无法回答；我的主人可以运行 talaria init 来配置。",
    }
    BAD_KEY {
        en: "I can't answer because the model provider rejects my key, which my owner needs to replace.",
        zh: "模型服务商拒绝了我的密钥，我无法回答，需要我的主人更换密钥。",
    }
    NO_CREDIT {
        en: "I can't answer because my credit with the model provider has run out.",
        zh: "我在模型服务商那里的额度已用完，无法回答。",
    }
    NO_SUCH_MODEL {
        en: "I can't answer because the provider does not have the model that I am set to use.",
        zh: "服务商没有我配置的那个模型，我无法回答。",
    }
    RATE_LIMITED {
        en: "The model provider is limiting my requests, so please try again in a few minutes.",
        zh: "模型服务商正在限流，请过几分钟再试。",
    }
    UNAVAILABLE {
        en: "I can't reach my model just now, so please try again in a moment.",
        zh: "暂时连不上模型，请稍后再试。",
    }
    STALLED {
        en: "My model took too long to answer, so please try again.",
        zh: "模型响应超时，请再试一次。",
    }
    OVERFLOW {
        en: "That does not fit in my model's window, so please send less at a time.",
        zh: "内容超出了模型的上下文窗口，请每次少发一些。",
    }
    FILTERED {
        en: "The model provider's content filter blocked that, so I have left it out of our conversation.",
        zh: "这条内容被模型服务商的内容审核拦截了，我已把它从对话中略去。",
    }
    REJECTED {
        en: "The model provider would not accept that, so I have left it out of our conversation.",
        zh: "模型服务商不接受这条内容，我已把它从对话中略去。",
    }
    BLANK {
        en: "My model sent an empty answer twice, so please try again or put it another way.",
        zh: "模型连续两次返回了空回答，请再试一次，或换个说法。",
    }
    STUCK {
        en: "I was getting nowhere with that, so I have stopped; try asking for less at once.",
        zh: "这件事一直没有进展，我先停下了；可以试着把要求拆小一些。",
    }
    UNRECORDED {
        en: "I can't answer just now because my database is failing.",
        zh: "我的数据库出了故障，暂时无法回答。",
    }

    // The model and its window
    CUT_OFF {
        en: "That answer was cut off at the length limit. Say \"go on\" for the rest.",
        zh: "回答达到长度上限，被截断了。说“继续”可以看剩下的部分。",
    }
    falling_back(model: &str) {
        en: "My usual model is not available, so {model} is answering for now.",
        zh: "常用的模型暂时不可用，现在由 {model} 代为回答。",
    }
    IMAGES_LEFT_OUT {
        en: "The model would not accept an image, so I am going on without the images.",
        zh: "模型不接受某张图片，我会略过图片继续。",
    }
    PAST_LEFT_OUT {
        en: "The model would not accept our earlier messages, so I have set them aside.",
        zh: "模型不接受我们之前的消息，我已把它们搁置。",
    }
    NOTES_LEFT_OUT {
        en: "The model would not accept my notes, so I am going on without them or our earlier messages. Ask me to \
             forget the note at fault.",
        zh: "模型不接受我的笔记，我会略过笔记和之前的消息继续。请让我忘掉有问题的那条笔记。",
    }
    SUMMARY_FAILED {
        en: "This conversation has outgrown my window and I could not summarise it, so I can no longer see its \
             earlier part.",
        zh: "对话超出了我的上下文窗口，摘要也没能生成，所以我看不到前面的部分了。",
    }
    CLIPPED {
        en: "That is more than fits in my window, so I am reading only its beginning and its end.",
        zh: "内容超出了我的上下文窗口，我只会读开头和结尾。",
    }

    // References
    references_are_large(name: &str) {
        en: "With {name}, references take over a quarter of my window.",
        zh: "加上 {name} 后，引用的内容已超过我上下文窗口的四分之一。",
    }
    not_attached(name: &str, why: Words) {
        en: "I could not attach {name}. {why}",
        zh: "无法附上 {name}。{why}",
    }
    too_many_references(most: usize) {
        en: "I follow {most} references at a time, so it and any after it are left out.",
        zh: "我一次最多处理 {most} 个引用，这个和之后的都已略去。",
    }
    REFERENCE_TOO_LARGE {
        en: "It would take more than half of my window.",
        zh: "它会占用我一半以上的上下文窗口。",
    }

    // Tools at work
    earlier_steps(count: usize) {
        en: "… {count} earlier",
        zh: "… 此前还有 {count} 步",
    }
    connections_refused(denials: &str) {
        en: "🔒 {denials}",
        zh: "🔒 沙箱拦截了网络连接：{denials}",
    }
}
