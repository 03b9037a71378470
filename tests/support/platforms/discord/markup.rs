//! What Discord's apps make of a message's text.

use super::Seen;

pub fn parse(id: &str, source: &str) -> Seen {
    let mut seen = Seen::new(id, "");
    read(source, &mut seen);
    seen
}

fn read(mut rest: &str, seen: &mut Seen) {
    while let Some(first) = rest.chars().next() {
        let between = |mark: &str| rest.strip_prefix(mark)?.split_once(mark).filter(|(inner, _)| !inner.is_empty());
        let is_line_start = seen.text.is_empty() || seen.text.ends_with('\n');
        let escaped = rest.strip_prefix('\\').and_then(|rest| rest.chars().next());
        let block =
            between("```").map(|(block, after)| (block.split_once('\n').map_or(block, |(_, code)| code), after));
        let link = rest.strip_prefix('[').and_then(|rest| rest.split_once("](http"));
        let (shown, after) = if let Some(sign) = escaped.filter(|c| !c.is_ascii_alphanumeric() && !c.is_whitespace()) {
            rest.split_at(1).1.split_at(sign.len_utf8())
        } else if let Some((code, after)) = block.or_else(|| between("``")).or_else(|| between("`")) {
            seen.code.push(code.into());
            (code, after)
        } else if rest.starts_with("https://") || rest.starts_with("http://") {
            rest.split_at(rest.find(|c: char| c.is_whitespace() || c == '<').unwrap_or(rest.len()))
        } else if let Some((inner, after)) = (["**", "__", "~~", "||", "*", "_"].into_iter().find_map(between))
            .or_else(|| link.and_then(|(label, address)| Some((label, address.split_once(')')?.1))))
        {
            read(inner, seen);
            ("", after)
        } else if let Some(after) =
            ["> ", "# ", "## ", "-# ", "- "].iter().find_map(|mark| rest.strip_prefix(mark)).filter(|_| is_line_start)
        {
            ("", after)
        } else {
            rest.split_at(first.len_utf8())
        };
        seen.text += shown;
        rest = after;
    }
}
