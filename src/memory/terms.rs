//! Text as search terms. Words lose case, width, accents and English endings. Scripts that put no spaces between words
//! become single characters and overlapping pairs, which needs no dictionary.

use std::collections::HashSet;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::message::text::{excerpt, one_line};

/// In characters.
const LONGEST_WORD: usize = 40;
const LONGEST_QUERY: usize = 2000;
const MOST_QUERY_TERMS: usize = 40;
/// What a lone character or a grammatical ending counts for, beside a word.
const WEAK: f32 = 0.3;

/// Folded, and left out of a query that has anything else.
const FILLERS: &str = "a about an and any are as at be by can could did do does for from had has have he her his how i \
    if in is it me my of on or our s she should so t that the their them there they this to us was we were what when \
    where which who why will with would you your \
    das dem den der des die ein eine einen es ich ist mein meine meinem meinen meiner mit und von wann welche welcher \
    wer wie wir wo zu \
    al como con cual cuando de del donde el en la las lo los mi mis para por que quien se un una y \
    au ce du est et je le les ma mon ou quand quel quelle qui une \
    的 了 是 我 你 在 吗 呢 么 什 哪 什么 怎么 我的 我们 は が を に の で と か す";

pub struct Term {
    pub text: String,
    pub weight: f32,
}

impl Term {
    pub fn is_weak(&self) -> bool {
        self.weight < 1.0
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Spaced,
    Unspaced,
    Emoji,
    Gap,
}

/// Each once.
pub fn of_document(text: &str) -> Vec<String> {
    let mut terms = Vec::from_iter(pieces(text).into_iter().map(|piece| stemmed(piece).text));
    terms.sort_unstable();
    terms.dedup();
    terms
}

/// A query of nothing but filler words is taken at its word only if someone has asked it.
pub fn of_query(text: &str, is_unasked: bool) -> Vec<Term> {
    let is_filler = |piece: &Term| FILLERS.split(' ').any(|filler| filler == piece.text);
    let (fillers, telling): (Vec<_>, Vec<_>) = pieces(&excerpt(text, LONGEST_QUERY)).into_iter().partition(is_filler);
    let pieces = if telling.is_empty() && !is_unasked { fillers } else { telling };
    let mut known = HashSet::new();
    let mut terms = Vec::from_iter(pieces.into_iter().map(stemmed).filter(|term| known.insert(term.text.clone())));
    terms.sort_by_key(Term::is_weak);
    terms.truncate(MOST_QUERY_TERMS);
    terms
}

/// One line of about `length` characters, from the part of `text` that has most of the query.
pub fn excerpt_about(text: &str, query: &str, length: usize) -> String {
    let characters = Vec::from_iter(one_line(text, usize::MAX).chars());
    if characters.len() <= length {
        return String::from_iter(characters);
    }
    let (query, last_start) = (of_query(query, false), characters.len() - length);
    let part = |start: usize| String::from_iter(characters.iter().skip(start).take(length));
    let scored = (0..last_start).step_by(length.div_ceil(2).max(1)).chain([last_start]).map(|start| {
        let held = of_document(&part(start));
        (query.iter().filter(|term| held.contains(&term.text)).map(|term| term.weight).sum::<f32>(), start)
    });
    let start = scored.min_by(|a, b| b.0.total_cmp(&a.0)).map_or(0, |(_, start)| start);
    format!("{}{}{}", if start > 0 { "…" } else { "" }, part(start), if start < last_start { "…" } else { "" })
}

fn pieces(text: &str) -> Vec<Term> {
    let (characters, mut pieces) = (folded(text), Vec::new());
    let mut add = |characters: &[char], weight| {
        pieces.push(Term { text: characters.iter().take(LONGEST_WORD).collect(), weight });
    };
    let mut end = 0;
    for run in characters.chunk_by(|a, b| class(*a) == class(*b)) {
        end += run.len();
        match run.first().map_or(Class::Gap, |first| class(*first)) {
            Class::Spaced => {
                add(run, 1.0);
                // C++ and C# are not C.
                let signs = characters.iter().skip(end).take(2).take_while(|c| ['+', '#'].contains(c));
                let signed = Vec::from_iter(run.iter().chain(signs).copied());
                if signed.len() > run.len() {
                    add(&signed, 1.0);
                }
            }
            Class::Unspaced => {
                let is_ending = |pair: &[char]| pair.iter().all(|c| ('ぁ'..='ゖ').contains(c));
                run.windows(2).for_each(|pair| add(pair, if is_ending(pair) { WEAK } else { 1.0 }));
                run.chunks(1).for_each(|single| add(single, if run.len() == 1 { 1.0 } else { WEAK }));
            }
            Class::Emoji => run.chunks(1).for_each(|emoji| add(emoji, 1.0)),
            Class::Gap => {}
        }
    }
    pieces
}

fn stemmed(term: Term) -> Term {
    if !term.text.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return term;
    }
    Term { text: Stemmer::create(Algorithm::English).stem(&term.text).into_owned(), ..term }
}

fn folded(text: &str) -> Vec<char> {
    if text.is_ascii() {
        return text.chars().map(|c| c.to_ascii_lowercase()).collect();
    }
    // Accents, the vowel points of Hebrew and Arabic, and variation selectors. Other marks tell words apart.
    let is_optional = |c: &char| {
        is_combining_mark(*c) && matches!(c, '\u{300}'..='\u{36f}' | '\u{591}'..='\u{6ed}' | '\u{fe00}'..='\u{fe0f}')
    };
    let plain = |c: char| match c {
        'ß' => [Some('s'), Some('s')],
        'æ' => [Some('a'), Some('e')],
        'œ' => [Some('o'), Some('e')],
        'ø' => [Some('o'), None],
        'ł' => [Some('l'), None],
        'đ' => [Some('d'), None],
        'ı' => [Some('i'), None],
        'ς' => [Some('σ'), None],
        other => [Some(other), None],
    };
    text.nfkd().flat_map(char::to_lowercase).filter(|c| !is_optional(c)).flat_map(plain).flatten().nfc().collect()
}

fn class(c: char) -> Class {
    match c {
        '\u{2600}'..='\u{27bf}' | '\u{1f300}'..='\u{1faff}' => Class::Emoji,
        _ if !c.is_alphanumeric() && (c.is_ascii() || !is_combining_mark(c)) => Class::Gap,
        // Thai to Myanmar; Khmer; kana and Han; Hangul, whose particles join their words; rarer Han.
        '\u{e00}'..='\u{109f}'
        | '\u{1780}'..='\u{17ff}'
        | '\u{3005}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7af}'
        | '\u{f900}'..='\u{faff}'
        | '\u{20000}'..='\u{3ffff}' => Class::Unspaced,
        _ => Class::Spaced,
    }
}
