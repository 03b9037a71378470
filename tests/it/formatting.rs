//! The reader sees what the model wrote. Formatting may degrade, and text may not.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use talaria::delivery::{render, split};
use talaria::message::{RichText, Style, TextLimit};

use crate::support::*;

async fn sent_for(markdown: &str) -> Vec<Sent> {
    let gw = Gateway::start().await;
    gw.model.script([says(markdown)]);
    gw.ask(dm(ANA, "go")).await;
    gw.telegram.sent(ANA)
}

#[tokio::test]
async fn styles_land_on_the_right_characters() {
    let sent = sent_for("# 😀 Title\n\n**bold** *it* ~~no~~ `a<b` [site](https://example.org)\n\n> said").await;
    assert_eq!(sent[0].text, "😀 Title\n\nbold it no a<b site\n\nsaid");
    let styled = [
        ("bold", "😀 Title"),
        ("bold", "bold"),
        ("italic", "it"),
        ("strikethrough", "no"),
        ("code", "a<b"),
        ("text_link", "site"),
        ("blockquote", "said"),
    ];
    assert_eq!(sent[0].styled(), styled.map(|(kind, text)| (kind.to_owned(), text.to_owned())));
}

#[tokio::test]
async fn a_code_block_across_a_cut_is_closed_and_reopened() {
    let code: Vec<String> = (0..300).map(|n| format!("    row{n:04} = '😀' if a < b else c")).collect();
    let sent = sent_for(&format!("Here:\n```python\n{}\n```\nDone.", code.join("\n"))).await;
    assert_eq!(sent.len(), 3);
    assert!(sent.iter().all(|part| part.params["entities"][0]["language"] == "python"));
    assert_eq!(sent.iter().map(|part| part.styled()[0].1.clone()).collect::<Vec<_>>().join("\n"), code.join("\n"));
}

#[tokio::test]
async fn emoji_without_spaces_are_cut_between_whole_ones() {
    for emoji in ["😀", "👩‍👩‍👧", "🇳🇿"] {
        let sent = sent_for(&format!("a{}", emoji.repeat(3000))).await;
        assert!(
            sent.len() > 1 && sent.iter().all(|part| part.text.trim_start_matches('a').replace(emoji, "").is_empty())
        );
        assert_eq!(sent.iter().map(|part| part.text.matches(emoji).count()).sum::<usize>(), 3000);
    }
}

#[tokio::test]
async fn no_part_has_more_entities_than_telegram_keeps() {
    let sent = sent_for(&"[a](https://example.org) ".repeat(250)).await;
    assert_eq!(sent.iter().map(|part| part.styled().len()).collect::<Vec<_>>(), [100, 100, 50]);
}

#[tokio::test]
async fn refused_markup_is_sent_again_as_plain_text_with_its_links() {
    let gw = Gateway::start().await;
    gw.telegram
        .fail(|_, params| params.get("entities").map(|_| Fault::refuse(400, "Bad Request: can't parse entities: odd")));
    gw.model.script([says("**Ann** <a@b.example> & Vec<u8>, [here](https://example.org/x)")]);
    assert_eq!(gw.ask(dm(ANA, "go")).await, ["Ann <a@b.example> & Vec<u8>, here (https://example.org/x)"]);
}

#[test]
fn what_only_looks_like_markup_stays_as_written() {
    for text in [
        "Ann <a@b.example> & Vec<u8> &amp; &#60;",
        "<script>\nalert(1)\n</script>",
        "<div>a</div>\n\n<!-- note -->",
        "2*3*4 = 24, and 2**8 + 2**4",
        "snake_case_name and __init__.py",
        "about ~5 or ~10~",
        "src/*.rs and tests/*.rs, *.md and *.txt",
        r"\\server\share and C:\Users\(me) and \(x^2\) \[y\]",
        "handlers[name](event) and a[0][1]",
        "[x](javascript:alert(1)) ![y](file.png)",
        "See [1].\n\n[1]: https://example.org/paper",
        "<https://example.org>",
        "3. three\n1. one\n7) seven",
        "#hashtag and 1 < 2 > 0",
        "#",
        "SELECT count(*) , sum(*)",
        "+ 5\n- 3",
        "a line \\\nand the next",
    ] {
        assert_eq!(render(text).text.replace("\n\n", "\n"), text.replace("\n\n", "\n"));
    }
}

#[test]
fn structure_becomes_plain_layout() {
    for (markdown, shown) in [
        ("- a\n  - b\n    more\n- [x] c", "• a\n   • b\n      more\n• ☑ c"),
        ("1. a\n\n2. b\n\nafter", "1. a\n\n2. b\n\nafter"),
        ("- run\n  ```sh\n  ls\n  ```\n- look", "• run\nls\n\n• look"),
        (r"\*not bold\* and a\_b", "*not bold* and a_b"),
        ("```print(1)\n```", "print(1)"),
        ("[](https://example.org) [a](https://example.org \"title\")", "https://example.org a (title)"),
        ("中文**重点**在此", "中文重点在此"),
        ("a\n\n---\n\nb", "a\n\n———\n\nb"),
    ] {
        assert_eq!(render(markdown).text, shown);
    }
}

#[test]
fn a_narrow_table_is_a_grid_and_a_wide_one_is_records() {
    let grid = render("| Item | Cost |\n|---|--:|\n| 茶 | 3 |\n| **Cake** | 12 |");
    assert_eq!(grid.text, "Item  Cost\n----  ----\n茶       3\nCake    12");
    assert!(matches!(grid.spans[0].style, Style::CodeBlock { .. }));
    let records = render(
        "| Plan | Notes |\n|-|-|\n| Free | Enough for one person who writes now and then |\n| Team | a `x|y` b<br>c |",
    );
    assert_has(
        records.text,
        &["Plan: Free\nNotes: Enough for one person who writes now and then\n\nPlan: Team\nNotes: a `x | y` b"],
    );
}

#[test]
fn deep_nesting_and_huge_input_are_rendered() {
    for opening in ["> ", "- ", "*", "[", "<", "`"] {
        assert!(
            split(&render(&(opening.repeat(20_000) + "end")), TextLimit { units: 4096, styles: 100 })
                .iter()
                .any(|part| part.text.contains("end"))
        );
    }
}

fn markdown() -> impl Strategy<Value = String> {
    let marks = [
        " ",
        " ",
        "\n",
        "\n\n",
        "*",
        "**",
        "_",
        "__",
        "~~",
        "`",
        "\n```\n",
        "\n# ",
        "\n- ",
        "\n  - ",
        "\n1. ",
        "\n> ",
        "|",
        "\n|-|-|\n",
        "[",
        "]",
        "](https://e.org)",
        "](x)",
        "!",
        "<",
        ">",
        "&",
        "\\",
        ". ",
        "😀",
        "👩‍👩‍👧",
        "漢",
        "é",
        "\t",
        "    ",
        ": ",
    ];
    let piece = prop_oneof![3 => prop::sample::select(marks.to_vec()).prop_map(str::to_owned), 2 => "[α-ω]{1,12}"];
    prop::collection::vec(piece, 0..120).prop_map(|pieces| pieces.concat())
}

/// Each character that is not white space, with the styles on it.
fn styled_characters(rich: &RichText) -> Vec<(char, Vec<String>)> {
    let styles_at = |at: usize| {
        let mut styles: Vec<_> =
            rich.spans.iter().filter(|span| span.range.contains(&at)).map(|span| format!("{:?}", span.style)).collect();
        styles.sort();
        styles
    };
    rich.text.char_indices().filter(|(_, c)| !c.is_whitespace()).map(|(at, c)| (c, styles_at(at))).collect()
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn parts_fit_stand_alone_and_add_up_to_the_whole(markdown in markdown(), limit in 2usize..200, styles in 1usize..20) {
        let whole = render(&markdown);
        let parts = split(&whole, TextLimit { units: limit, styles });
        for part in &parts {
            prop_assert!(part.text.encode_utf16().count() <= limit && !part.text.trim().is_empty());
            prop_assert!(part.spans.iter().all(|span| part.text.get(span.range.clone()).is_some_and(|text| !text.is_empty())));
        }
        prop_assert_eq!(parts.iter().flat_map(styled_characters).collect::<Vec<_>>(), styled_characters(&whole));
    }

    #[test]
    fn rendering_loses_no_letter(markdown in markdown()) {
        let shown = render(&markdown).unstyled();
        for letter in 'α'..='ω' {
            prop_assert!(shown.matches(letter).count() >= markdown.matches(letter).count(), "{letter} is missing from {shown:?}");
        }
    }
}
