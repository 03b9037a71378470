//! Ownership, pairing, and who people are.

use super::Words;

catalogue! {
    ENCRYPTED {
        en: "I cannot read encrypted messages. Write to me in a chat without encryption.",
        zh: "我无法读取加密消息。请在未加密的聊天中给我发消息。",
    }
    // Ownership, and a profile that cannot serve
    NOW_MY_OWNER {
        en: "You are now my owner. Write to me, or send /help.",
        zh: "现在你是我的主人了。直接给我发消息，或发送 /help。",
    }
    owner_not_saved(person: &str) {
        en: "I could not save you as my owner, so please add owners: [\"{person}\"] to config.yaml.",
        zh: "我没能把你保存为主人，请在 config.yaml 中添加 owners: [\"{person}\"]。",
    }
    edit_refused(cause: &str, fix: &str) {
        en: "I could not use that edit, and am going on as before.\n{cause}\nFix: {fix}",
        zh: "这次修改无法生效，我会继续按原来的设置运行。\n{cause}\n解决办法：{fix}",
    }
    PERSONA_UNAVAILABLE {
        en: "The persona that answers here is not available just now.",
        zh: "负责这里的角色暂时不可用。",
    }

    // Pairing
    your_pairing_code(code: &str) {
        en: "My owner has to let you in first. Your pairing code is {code}.",
        zh: "需要我的主人先同意。你的配对码是 {code}。",
    }
    person_knocks(name: &str, person: &str) {
        en: "{name} ({person}) asks to talk to me.",
        zh: "{name}（{person}）想和我聊天。",
    }
    group_knocks(name: &str, group: Words, id: &str) {
        en: "{name} wants me in the group {group} ({id}). Everyone there could then talk to me.",
        zh: "{name} 想让我加入群聊 {group}（{id}）。同意后，群里所有人都能和我聊天。",
    }
    NAMELESS {
        en: "without a name",
        zh: "未命名",
    }
    with_pairing_code(question: Words, code: &str) {
        en: "{question} The code is {code}.",
        zh: "{question}配对码是 {code}。",
    }
    NO_SUCH_PAIRING {
        en: "I know no such pairing code. A person's lasts an hour; they get a new one by writing again.",
        zh: "没有这个配对码。个人的配对码一小时内有效，对方再发一条消息就能拿到新的。",
    }
    ADMITTED {
        en: "Admitted.",
        zh: "已同意。",
    }
    TURNED_DOWN {
        en: "Turned down. I will not ask about them again.",
        zh: "已拒绝。我不会再为此询问你。",
    }
    WELCOME_PERSON {
        en: "My owner has let you in. Please send your message again.",
        zh: "我的主人已经同意了，请把刚才的消息再发一次。",
    }
    WELCOME_GROUP {
        en: "My owner has let me answer here. Mention me or reply to me.",
        zh: "我的主人已允许我在这里回答。@我或回复我的消息即可。",
    }

    // /whoami
    you_are_an_owner(person: &str) {
        en: "You are {person}, an owner.",
        zh: "你是 {person}，身份是主人。",
    }
    you_are_a_member(person: &str) {
        en: "You are {person}, a member.",
        zh: "你是 {person}，身份是成员。",
    }
    i_am(who_you_are: Words, profile: &str) {
        en: "{who_you_are} I am the profile {profile}.",
        zh: "{who_you_are}我使用的配置是 {profile}。",
    }
    this_chat_is(chat: &str) {
        en: "\nThis chat is {chat}.",
        zh: "\n当前聊天是 {chat}。",
    }
    linked_with(account: &str) {
        en: "\nLinked with {account}.",
        zh: "\n已关联 {account}。",
    }

    // /link
    LINK_IN_PRIVATE {
        en: "Send /link in a private chat with me, from each of your accounts.",
        zh: "请分别用你的每个账号私聊我，发送 /link。",
    }
    UNLINKED {
        en: "This account is no longer linked. What was shared stays with the first account.",
        zh: "这个账号已解除关联。之前共用的内容留在第一个账号里。",
    }
    how_to_link(me: &str) {
        en: "To give your accounts one memory, send /link {me} from the other one. /link off undoes it.",
        zh: "要让多个账号共用一份记忆，请用另一个账号发送 /link {me}。发送 /link off 可以解除。",
    }
    ALREADY_LINKED {
        en: "Those accounts are already one.",
        zh: "这两个账号已经关联了。",
    }
    link_warning(other: &str) {
        en: "Whoever holds {other} will be able to read all that I remember of you. Link it only if that account is \
             yours.",
        zh: "持有 {other} 的人将能看到我记得的关于你的一切。请确认那是你自己的账号再关联。",
    }
    link_back(me: &str) {
        en: "Now send /link {me} from that account, within 15 minutes.",
        zh: "现在请在 15 分钟内用那个账号发送 /link {me}。",
    }
    LINKED {
        en: "Linked. Both accounts now share one memory.",
        zh: "已关联。两个账号现在共用一份记忆。",
    }
}
