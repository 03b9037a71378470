//! Punctuation, times and button labels.

use super::Words;

catalogue! {
    // Between the items of a list
    COMMA {
        en: ", ",
        zh: "、",
    }
    SEMICOLON {
        en: "; ",
        zh: "；",
    }
    AND {
        en: ", and ",
        zh: "，以及",
    }

    // Times, as `strftime` formats
    WEEKDAYS {
        en: "Mon Tue Wed Thu Fri Sat Sun",
        zh: "周一 周二 周三 周四 周五 周六 周日",
    }
    FULL_TIME {
        en: "%a %-d %b %Y at %H:%M",
        zh: "%Y年%-m月%-d日 %a %H:%M",
    }
    SHORT_TIME {
        en: "%-d %b %H:%M",
        zh: "%-m月%-d日 %H:%M",
    }
    LISTED_TIME {
        en: "%d %b %H:%M",
        zh: "%m月%d日 %H:%M",
    }
    DAY_AND_MONTH {
        en: "%-d %B",
        zh: "%-m月%-d日",
    }
    LOCAL_TIME {
        en: "local time",
        zh: "本地时间",
    }

    // Buttons
    APPROVE {
        en: "Approve",
        zh: "批准",
    }
    DENY {
        en: "Deny",
        zh: "拒绝",
    }
    ALWAYS {
        en: "Always",
        zh: "始终允许",
    }
    SNOOZE {
        en: "Snooze",
        zh: "稍后提醒",
    }
    DONE {
        en: "Done",
        zh: "完成",
    }
    FORGET_EVERYTHING {
        en: "Forget everything",
        zh: "全部忘掉",
    }
    IT_IS_MINE {
        en: "It is mine",
        zh: "是我的账号",
    }

    // A clause, ended
    sentence(clause: Words) {
        en: "{clause}.",
        zh: "{clause}。",
    }
}
