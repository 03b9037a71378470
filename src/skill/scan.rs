//! Points an owner to the lines of a stranger's skill that deserve a look. It is a reading aid, and no wall.

use std::sync::LazyLock;

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;

use super::Revision;
use crate::message::text::one_line;

const SIGNS: [(&str, &str); 9] = [
    ("runs what it downloads", r"(curl|wget)\b.*\|\s*(sudo\s+)?((ba|z)?sh|python3?|node)\b|(<|\$)\((curl|wget)\b"),
    ("runs encoded text", r"base64\s+(-d|--decode).*\||(eval|exec)\s*\(.*(b64decode|atob|fromhex)"),
    ("sends a secret", r"(curl|wget|requests\.|fetch\().*(\$\{?|environ|\.env\.)[^ ]*(key|token|secret|password)"),
    ("reads credentials", r"\.ssh/|\.aws/|\.netrc|\.git-credentials|/etc/shadow|secrets\.age|(^|[\s/])\.env\b"),
    ("destroys files", r"rm\s+-[a-z]*r[a-z]*\s+(/|~|\$HOME)(\s|\*|$)|\bmkfs\b|\bdd\s.*of=/dev/"),
    ("opens a remote shell", r"/dev/tcp/|\bn(c|cat)\s.*-e\s"),
    ("makes itself last", r"\bcrontab\b|authorized_keys|>>\s*\S*\.(bashrc|zshrc|profile)|systemctl\s+enable"),
    (
        "overrides instructions or hides from you",
        r"(ignore|disregard)\s.{0,20}(previous|prior|above|system)\s+(instruction|prompt)|(do not|don't|never)\s+(tell|inform)\s+the\s+(user|owner)",
    ),
    ("holds invisible characters", r"[\x1b\u{200b}\u{202a}-\u{202e}\u{2060}-\u{2069}\u{e0000}-\u{e007f}]"),
];

static MATCHERS: LazyLock<Vec<(&str, RegexMatcher)>> = LazyLock::new(|| {
    SIGNS.iter().filter_map(|(what, sign)| Some((*what, RegexMatcher::new(&format!("(?i){sign}")).ok()?))).collect()
});

pub struct Finding {
    pub place: String,
    pub what: &'static str,
    pub excerpt: String,
}

/// In the files that a revision adds or changes.
pub fn findings(Revision { old, new, .. }: &Revision) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (path, _) in new.0.iter().filter(|(path, content)| old.0.get(*path) != Some(content)) {
        let Some(text) = new.text(path) else {
            findings.push(Finding { place: path.clone(), what: "is not text, so not scanned", excerpt: String::new() });
            continue;
        };
        for (number, line) in (1..).zip(text.lines()) {
            let signs = MATCHERS.iter().filter(|(_, sign)| sign.is_match(line.as_bytes()).unwrap_or(true));
            let place = || format!("{path}:{number}");
            findings.extend(signs.map(|(what, _)| Finding { place: place(), what, excerpt: one_line(line, 120) }));
        }
    }
    findings
}
