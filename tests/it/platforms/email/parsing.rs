//! What needs no server.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use talaria::platform::email::authentication::check;
use talaria::platform::email::mime;
use talaria::platform::email::quotes::own_words;

fn vouches(header: &str) -> bool {
    check(Some(header), "mx.test", "ana@post.people.test").is_ok()
}

#[test]
fn a_pass_for_the_senders_domain_vouches() {
    for header in [
        "mx.test; dmarc=pass (p=NONE sp=QUARANTINE) header.from=post.people.test",
        "MX.test 1;\r\n\tspf=fail smtp.mailfrom=other.test;\r\n\tdkim=pass header.i=@People.test header.b=\"ab/cd\"",
        "in-3.mx.test (a (nested) comment); dkim=pass (2048-bit key; secure) header.d=post.people.test",
        "mx.test; spf=pass (mx.test: domain of x designates) smtp.mailfrom=\"bounce=1@post.people.test\"; dmarc=none",
        "mx.test; auth=pass smtp.auth=ana@post.people.test",
    ] {
        assert!(vouches(header), "{header}");
    }
}

#[test]
fn nothing_else_does() {
    assert!(check(None, "mx.test", "ana@people.test").is_err());
    for header in [
        "",
        "mx.test; none",
        "notmx.test; dmarc=pass header.from=post.people.test",
        "mx.test.other.test; dmarc=pass header.from=post.people.test",
        "dmarc=pass header.from=post.people.test",
        "mx.test; dmarc=pass",
        "mx.test; dmarc=pass header.from=other.test",
        "mx.test; dkim=pass header.d=other.test header.i=@post.people.test",
        "mx.test; dkim=pass header.d=ople.test",
        "mx.test; dkim=pass header.d=test",
        "mx.test; dkim=pass header.d=sub.post.people.test",
        "mx.test; dkim=pass header.d=other.test; dkim=fail header.d=post.people.test",
        "mx.test; spf=pass smtp.helo=post.people.test",
        "mx.test; spf=pass smtp.mailfrom=post.people.test; dmarc=fail header.from=post.people.test",
        "mx.test; spf=pass smtp.mailfrom=\"a@post.people.test\"@other.test",
        "mx.test; spf=pass smtp.mailfrom=\"a; dmarc=pass header.from=post.people.test \"@other.test",
        "mx.test; spf=fail (from a\\); dmarc=pass header.from=post.people.test ) smtp.mailfrom=other.test",
        "mx.test; spf=fail (a); dmarc=pass header.from=post.people.test; ) smtp.mailfrom=other.test",
        "mx.test; dmarc=pass header.from=post.people.test; (dmarc=fail",
        "mx.test; auth=pass smtp.auth=ben@post.people.test",
    ] {
        assert!(!vouches(header), "{header}");
    }
}

#[test]
fn a_reply_loses_its_history_and_its_signature() {
    for reply in [
        "Yes.\n\nOn Fri, 1 Jan 2027 at 10:00, Bot <bot@mail.test> wrote:\n> Shall I?\n>\n>> Earlier\n",
        "Yes.\n\nOn Fri, 1 Jan 2027 at 10:00, A Rather Long Name <\nbot@mail.test> wrote:\n\n> Shall I?\n\n-- \nAna\nBaker",
        "Yes.\n-- \nAna\n\nAm 01.01.27 um 10:00 schrieb bot@mail.test:\n> Shall I?",
        "Yes.\n\nSent from my iPhone\n\n> On 1 Jan 2027, at 10:00, bot@mail.test wrote:\n> Shall I?",
        "Yes.\n\n________________________________\nFrom: Bot <bot@mail.test>\nSent: Friday\nTo: Ana\n\nShall I?",
        "Yes.\n\n-----Original Message-----\nShall I?",
        "Yes.\n\n------------------ 原始邮件 ------------------\n发件人: Bot\n\nShall I?",
        "Yes.\n\n在 2027-01-01 10:00:00，\"Bot\" 写道：\n>Shall I?",
    ] {
        assert_eq!(own_words(reply, true), "Yes.", "{reply}");
    }
    assert_eq!(own_words("Bot wrote:\n> May I?\n\n/approve abc", true), "/approve abc");
}

#[test]
fn what_is_answered_inline_quoted_afresh_or_forwarded_stays() {
    let inline = "Bot wrote:\n> a\n> b\n> c\n> Tea?\n\nYes.\n\nAs for this:\n> Cake?\nNo.\n> Bye";
    assert_eq!(own_words(inline, true), "> b\n> c\n> Tea?\nYes.\n\nAs for this:\n> Cake?\nNo.");
    for (text, is_reply) in [
        ("Who said this?\n> To be or not to be", false),
        ("From: Leeds\nTo: York\nHow far is it?", true),
        ("Sum it up.\n\n---------- Forwarded message ---------\nFrom: Ben\nDate: Friday\n\n> old\nnew\n--\nBen", true),
    ] {
        assert_eq!(own_words(text, is_reply), text);
    }
}

#[test]
fn charsets_and_encodings_are_read() {
    for (mail, text) in [
        (&b"Content-Type: text/plain; charset=GB2312\r\nContent-Transfer-Encoding: BASE64\r\n\r\nxOO6ww==\r\n"[..], "你好"),
        (b"Content-Type: text/plain; charset=iso-8859-1\nContent-Transfer-Encoding: quoted-printable\n\ncaf=E9 =\nnoir", "café noir"),
        (b"Content-Type: text/plain; charset=ISO-2022-JP\n\n\x1b$B$3$s\x1b(B", "こん"),
        (b"Subject: no type\n\ncaf\xc3\xa9", "café"),
        (b"Content-Type: text/plain; format=flowed\n\none \ntwo\n From\n-- \nAna", "one two\nFrom\n-- \nAna"),
    ] {
        assert_eq!(mime::read(mail).text.trim(), text);
    }
}

#[test]
fn html_is_read_as_text_with_its_quotations_marked() {
    let mail = "Content-Type: text/html\n\n<html><head><title>t</title><STYLE>a>b{}</STYLE></head><!-- <p>no</p> -->\
        <div>Fish &amp;\n <b>chi</b>ps, 1 < 2&#33;</div><div><a href=\"https://a.example/?a&amp;b\">menu</a></div><ul><li>cod</ul>\
        <pre>a\n  b</pre><div>On 1 Jan 2027, Bot wrote:<br></div><blockquote><p>Hungry?</p><p>Thirsty?</p></blockquote>";
    let words = own_words(&mime::read(mail.as_bytes()).text, true);
    assert_eq!(words, "Fish & chips, 1 < 2!\nmenu (https://a.example/?a&b)\n- cod\na\n  b");
}

#[test]
fn files_are_found_and_logos_are_not() {
    let mail = "Content-Type: multipart/mixed; boundary=a\n\npreamble\n--a\nContent-Type: multipart/alternative; boundary=ab\n\n\
        --ab\nContent-Type: text/html\n\nrich\n--ab\n\nplain\n--ab--\n\
        --a\nContent-Type: image/png\nContent-ID: <logo>\n\nx\n\
        --a\nContent-Type: text/plain\nContent-Disposition: attachment; filename*=utf-8''%E6%9F%BF.txt\n\nquince\n\
        --a\nContent-Type: message/rfc822\n\nSubject: inner\n\nhi\n--a--\nepilogue";
    let parts = mime::read(mail.as_bytes());
    let files = parts.files.iter().map(|file| format!("{} {}", file.name, String::from_utf8(file.content()).unwrap()));
    assert_eq!(Vec::from_iter(files), ["柿.txt quince", "attachment.eml Subject: inner\n\nhi"]);
    assert_eq!(parts.text, "plain");
}

#[test]
fn nesting_without_end_is_cut_off() {
    let parts: String =
        (0..20_000).map(|n| format!("Content-Type: multipart/mixed; boundary={n}\n\n--{n}\n")).collect();
    for mail in [parts, "Content-Type: message/rfc822\n\n".repeat(20_000)] {
        assert_eq!(mime::read(mail.as_bytes()).files.len(), 1);
    }
    let html = format!("Content-Type: text/html\n\n{}deep", "<blockquote>".repeat(50_000));
    assert_eq!(mime::read(html.as_bytes()).text, "> deep");
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn stripping_any_text_only_takes_lines_away(html in "(<|>|</|<a href=http|<pre>|<br>|<style|&|#|;|--|:|\n| |é|漢|1|@){0,40}") {
        let text = mime::read(format!("Content-Type: text/html\n\n{html}").as_bytes()).text;
        prop_assert!(own_words(&text, true).lines().all(|line| text.contains(line)));
    }

    #[test]
    fn what_a_sender_says_within_quotes_never_vouches(said in "(; dmarc=pass header.from=post.people.test |[()\"\\\\; @]){0,8}") {
        let quoted = said.replace('\\', "\\\\").replace('"', "\\\"");
        let header = format!("mx.test; spf=pass smtp.mailfrom=\"{quoted}\"@other.test");
        prop_assert!(!vouches(&header));
    }
}
