//! A command's output, bounded while it is read.

const HEAD: usize = 32 * 1024;
const TAIL: usize = 32 * 1024;

#[derive(Default)]
pub struct Capture {
    head: Vec<u8>,
    tail: Vec<u8>,
    left_out: u64,
}

impl Capture {
    pub fn push(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(HEAD - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend_from_slice(rest);
        let excess = self.tail.len().saturating_sub(TAIL);
        self.tail.drain(..excess);
        self.left_out += excess as u64;
    }

    pub fn text(&self) -> String {
        if self.left_out == 0 {
            return String::from_utf8_lossy(&[&*self.head, &*self.tail].concat()).into_owned();
        }
        // The gap may have taken half a character from each side.
        let (head, tail) = (String::from_utf8_lossy(&self.head), String::from_utf8_lossy(&self.tail));
        let (head, tail) = (head.trim_end_matches('\u{fffd}'), tail.trim_start_matches('\u{fffd}'));
        format!("{head}\n[… {} bytes left out …]\n{tail}", self.left_out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_character_is_broken_by_a_chunk_or_by_the_gap() {
        for (shift, repeats) in (0..4).flat_map(|shift| [(shift, 6_000), (shift, 30_000)]) {
            let whole = format!("{}{}{}", "a".repeat(shift), "漢😀".repeat(repeats), "z".repeat(shift));
            let mut capture = Capture::default();
            whole.as_bytes().chunks(1000).for_each(|chunk| capture.push(chunk));
            let text = capture.text();
            assert!(!text.contains('\u{fffd}') && text.len() < HEAD + TAIL + 50);
            assert!(whole.starts_with(text.lines().next().unwrap()) && whole.ends_with(text.lines().last().unwrap()));
            assert_eq!(text == whole, whole.len() <= HEAD + TAIL);
        }
    }
}
