//! Reads `Authentication-Results` (RFC 8601). Parts of it repeat what the sender said, within comments and quotes.

use super::{AUTHSERV_ID, domain_of};
use crate::message::Problem;
use crate::message::text::one_line;

/// Whether the topmost such `header` is from our `server` and vouches for `address`. Both are in lower case.
pub fn check(header: Option<&str>, server: &str, address: &str) -> Result<(), Problem> {
    let fix = format!("have your mail server check DMARC on all mail, and set {AUTHSERV_ID} to the name that it gives");
    let clauses = header.and_then(clauses).unwrap_or_default();
    let Some((author, results)) = clauses.split_first().and_then(|(first, rest)| Some((first.first()?, rest))) else {
        return Err(Problem::new("the mail has no readable Authentication-Results, so its sender is unproven", fix));
    };
    if !is_within(author, server) {
        let cause = format!("the mail's topmost Authentication-Results is from {}, not {server}", one_line(author, 80));
        return Err(Problem::new(cause, fix));
    }
    let has_failed = results.iter().any(|result| result.first().is_some_and(|verdict| verdict == "dmarc=fail"));
    if !has_failed && results.iter().any(|result| vouches(result, address)) {
        return Ok(());
    }
    let domain = domain_of(address);
    Err(Problem::new(
        format!("your mail server does not vouch that the mail is from {domain}"),
        format!("if it is genuine, have {domain} set up DKIM or SPF"),
    ))
}

fn vouches(result: &[String], address: &str) -> bool {
    let Some((verdict, properties)) = result.split_first() else { return false };
    let property = |name: &str| properties.iter().find_map(|word| word.strip_prefix(name)?.strip_prefix('='));
    // A subdomain may be anyone's, so it does not speak for the domain above it.
    let is_aligned = |proven: &str| domain_of(proven).contains('.') && is_within(domain_of(address), domain_of(proven));
    match verdict.as_str() {
        "dmarc=pass" => property("header.from").is_some_and(is_aligned),
        "dkim=pass" => property("header.d").or_else(|| property("header.i")).is_some_and(is_aligned),
        "spf=pass" => property("smtp.mailfrom").is_some_and(is_aligned),
        "auth=pass" => property("smtp.auth") == Some(address),
        _ => false,
    }
}

fn is_within(name: &str, domain: &str) -> bool {
    name.strip_suffix(domain).is_some_and(|sub| sub.is_empty() || sub.ends_with('.'))
}

/// The words between semicolons, in lower case, without comments and quotation marks. None if one is left open.
fn clauses(header: &str) -> Option<Vec<Vec<String>>> {
    let (mut clauses, mut words, mut word) = (Vec::new(), Vec::new(), String::new());
    let (mut depth, mut is_quoted, mut chars) = (0_usize, false, header.chars().chain([';']));
    while let Some(c) = chars.next() {
        match c {
            '\\' if is_quoted || depth > 0 => word.extend(chars.next().filter(|_| is_quoted)),
            '"' if depth == 0 => is_quoted = !is_quoted,
            '(' if !is_quoted => depth += 1,
            ')' if !is_quoted => depth = depth.checked_sub(1)?,
            _ if depth > 0 => {}
            ';' | ' ' | '\t' | '\r' | '\n' if !is_quoted => {
                words.extend(Some(std::mem::take(&mut word)).filter(|word| !word.is_empty()));
                clauses.extend((c == ';').then(|| std::mem::take(&mut words)));
            }
            _ => word.push(c.to_ascii_lowercase()),
        }
    }
    (depth == 0 && !is_quoted).then_some(clauses)
}
