//! What the sender has just written, without the history that their program quotes and without their signature.

/// Of a quotation that something is written under, so that it is clear what that answers.
const QUOTED_LINES_KEPT: usize = 3;
const LONGEST_SIGNATURE: usize = 15;
const FORWARDS: &[&str] = &["forwarded message", "begin forwarded message:", "转发的邮件", "转发邮件信息"];
const ORIGINALS: &[&str] =
    &["original message", "original", "ursprüngliche nachricht", "原始邮件", "回复的原邮件", "replied message"];
const FROM: &[&str] = &["from", "von", "de", "发件人", "寄件者", "差出人"];
const SENT: &[&str] = &["sent", "date", "gesendet", "envoyé", "enviado", "发送时间", "日期", "寄件日期", "送信日時"];
const ADVERTS: &[&str] = &["sent from my ", "get outlook for ", "发自我的"];

/// Only a reply has history. In any other mail, what is quoted or forwarded is what it is about.
pub fn own_words(text: &str, is_reply: bool) -> String {
    let lines: Vec<_> = text.lines().map(str::trim_end).collect();
    let (own, forwarded) = lines.split_at(lines.iter().position(|line| is_rule(line, FORWARDS)).unwrap_or(lines.len()));
    let history = (0..own.len()).find(|at| is_reply && begins_history(&own[*at..]));
    let mut kept = if is_reply { without_quotes(&own[..history.unwrap_or(own.len())]) } else { own.to_vec() };
    drop_signature(&mut kept);
    if history.is_none() && !forwarded.is_empty() {
        kept.push("");
        kept.extend(forwarded);
    }
    kept.join("\n").trim().to_owned()
}

fn is_rule(line: &str, titles: &[&str]) -> bool {
    let title = line.trim_matches(|c: char| c == '-' || c.is_whitespace());
    line.len() < 100
        && (title.len() + 2 < line.len() || line.ends_with(':'))
        && titles.contains(&&*title.to_lowercase())
}

/// Outlook and its kin mark no lines: the earlier mail follows a rule, or a few of its headers.
fn begins_history(lines: &[&str]) -> bool {
    let is_header = |line: &&str, names: &[&str]| {
        let name = line.split_once([':', '：']).map(|(name, _)| name.trim_matches(['*', ' ', '\u{a0}']));
        name.is_some_and(|name| name.len() < 20 && names.contains(&&*name.to_lowercase()))
    };
    lines.first().is_some_and(|first| {
        is_rule(first, ORIGINALS) || (is_header(first, FROM) && lines.iter().take(4).any(|line| is_header(line, SENT)))
    })
}

fn without_quotes<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    let (mut kept, mut quoted) = (Vec::new(), Vec::new());
    for &line in lines {
        if line.starts_with('>') {
            if quoted.is_empty() {
                drop_attribution(&mut kept);
            }
            quoted.push(line);
        } else if quoted.is_empty() {
            kept.push(line);
        } else if !line.is_empty() {
            // A signature answers nothing, and a command has to come first.
            if line != "--" && !is_advert(line) && !line.starts_with('/') {
                quoted.retain(|line| !line.trim_matches(['>', ' ']).is_empty());
                kept.extend(quoted.iter().skip(quoted.len().saturating_sub(QUOTED_LINES_KEPT)));
            }
            quoted.clear();
            kept.push(line);
        }
    }
    kept
}

/// "On that day, so-and-so wrote:" in any language, which may be wrapped in two.
fn drop_attribution(kept: &mut Vec<&str>) {
    let end = kept.iter().rposition(|line| !line.is_empty()).map_or(0, |last| last + 1);
    let is_dated = |line: &str| line.chars().filter(char::is_ascii_digit).count() >= 4;
    let names_someone = |line: &str| line.contains('@') || line.ends_with("wrote:") || line.contains("写道");
    let length = match kept[..end] {
        [.., last] if !last.ends_with([':', '：']) => 0,
        [.., last] if is_dated(last) && names_someone(last) => 1,
        [.., first, last] if is_dated(first) && first.len() > 40 && names_someone(last) => 2,
        [.., last] if names_someone(last) => 1,
        _ => 0,
    };
    kept.drain(end - length..end);
}

fn is_advert(line: &str) -> bool {
    line.len() < 70 && ADVERTS.iter().any(|advert| line.to_lowercase().starts_with(advert))
}

fn drop_signature(kept: &mut Vec<&str>) {
    let is_filler = |line: &mut &str| line.trim_matches('_').is_empty() || is_advert(line);
    while kept.pop_if(is_filler).is_some() {}
    if let Some(start) = kept.iter().rposition(|line| *line == "--").filter(|at| kept.len() - at <= LONGEST_SIGNATURE) {
        kept.truncate(start);
    }
}
