//! Usage and budgets.

use super::Words;
use crate::message::Money;

catalogue! {
    // /usage
    usage_of(whose: Words, days: i64) {
        en: "{whose} usage in the last {days} days",
        zh: "{whose}最近 {days} 天的用量",
    }
    THIS_CHATS_USAGE {
        en: "This chat's",
        zh: "本群",
    }
    YOUR_USAGE {
        en: "Your",
        zh: "你",
    }
    EVERYONES_USAGE {
        en: "Everyone's",
        zh: "所有人",
    }
    NO_USAGE {
        en: ": none.",
        zh: "：无。",
    }
    BY_DAY {
        en: "\n\nBy day:",
        zh: "\n\n按日期：",
    }
    BY_MODEL {
        en: "\n\nBy model:",
        zh: "\n\n按模型：",
    }
    BY_PERSON {
        en: "\n\nBy person:",
        zh: "\n\n按用户：",
    }
    usage_line(name: &str, cost: Words, input: &str, cached: i64, output: &str) {
        en: "\n{name}: {cost}, {input} tokens in ({cached}% cached), {output} out",
        zh: "\n{name}：{cost}，输入 {input} token（缓存命中 {cached}%），输出 {output}",
    }
    BUDGETS {
        en: "\n\nBudgets:",
        zh: "\n\n预算：",
    }
    budget_line(title: Words, spent: Money, limit: Money) {
        en: "\n{title}: {spent} of {limit}",
        zh: "\n{title}预算：已用 {spent}，共 {limit}",
    }
    PRICE_UNKNOWN {
        en: "price unknown",
        zh: "价格未知",
    }
    partly_priced(cost: Money) {
        en: "{cost} and some at an unknown price",
        zh: "{cost}，另有部分价格未知",
    }

    // /context and /compress
    PERSONA_AND_NOTES {
        en: "Persona and notes",
        zh: "人设和笔记",
    }
    TOOLS {
        en: "Tools",
        zh: "工具",
    }
    SUMMARY {
        en: "Summary of earlier talk",
        zh: "早先对话的摘要",
    }
    PEOPLES_MESSAGES {
        en: "People's messages",
        zh: "用户消息",
    }
    MY_REPLIES {
        en: "My replies",
        zh: "我的回复",
    }
    TOOL_RESULTS {
        en: "Tool results",
        zh: "工具结果",
    }
    context_line(part: Words, tokens: &str) {
        en: "\n{part}: {tokens}",
        zh: "\n{part}：{tokens}",
    }
    context_in_use(used: &str, room: &str, percent: u64, lines: Words) {
        en: "About {used} of {room} tokens are in use ({percent}%).{lines}",
        zh: "已使用约 {used} token，上限 {room}（{percent}%）。{lines}",
    }
    ALREADY_SHORT {
        en: "This conversation is already as short as I can make it.",
        zh: "这个对话已经无法再压缩了。",
    }
    compressed(before: &str, after: &str) {
        en: "Compressed the conversation from about {before} tokens to {after}.",
        zh: "已将对话从约 {before} token 压缩到 {after}。",
    }
    not_compressed(why: Words) {
        en: "Nothing has changed. {why}",
        zh: "对话没有任何改动。{why}",
    }

    // A budget, as the caller hears of it
    YOUR {
        en: "your",
        zh: "你的",
    }
    THIS_CHATS {
        en: "this chat's",
        zh: "本群的",
    }
    THIS_JOBS {
        en: "this job's",
        zh: "该任务的",
    }
    MY_OVERALL {
        en: "my overall",
        zh: "我的总体",
    }
    DAILY {
        en: "daily",
        zh: "每日",
    }
    MONTHLY {
        en: "monthly",
        zh: "每月",
    }
    budget_title(whose: Words, period: Words) {
        en: "{whose} {period}",
        zh: "{whose}{period}",
    }
    over_budget(title: Words, size: Words, state: Words, when: Words) {
        en: "I can't answer because {title} budget of {size} {state}; it resets on {when}.",
        zh: "我暂时无法回答，因为{title}预算（{size}）{state}，将于 {when} 重置。",
    }
    tokens(count: &str) {
        en: "{count} tokens",
        zh: "{count} token",
    }
    IS_SPENT {
        en: "is spent",
        zh: "已用完",
    }
    HAS_TOO_LITTLE {
        en: "has too little left for this conversation",
        zh: "余额不足以继续这个对话",
    }
    midnight(day: Words, zone: Words) {
        en: "{day} at 00:00 {zone}",
        zh: "{day} 00:00（{zone}）",
    }

    // And as the owner does
    budget_warning(key: &str, state: Words, scope: &str, spent: Money, limit: Money, resets: &str) {
        en: "budgets.{key} {state} for {scope}: {spent} of {limit} is used. It resets on {resets}.",
        zh: "{scope} 的预算 budgets.{key} {state}：已用 {spent}，共 {limit}。将于 {resets} 重置。",
    }
    IS_NEARLY_SPENT {
        en: "is nearly spent",
        zh: "即将用完",
    }
    IS_TOO_LOW {
        en: "is too low for another call",
        zh: "已不够再调用一次",
    }
}
