//! The text of a PDF, with a mark at the head of each page.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pdf_extract::{Document, PlainTextOutput, output_doc_page};

use super::{Unreadable, damaged};

pub fn read(file: &[u8]) -> Result<String, Unreadable> {
    let mut document = Document::load_mem(file).map_err(damaged)?;
    // Many files only restrict printing, and open with the empty password.
    if document.is_encrypted() {
        document.decrypt("").map_err(|_| Unreadable::Locked)?;
    }
    let pages: Vec<_> = document.get_pages().into_keys().map(|number| page(&document, number)).collect();
    if pages.iter().all(Option::is_none) {
        return Err(Unreadable::Damaged);
    }
    if pages.iter().flatten().all(String::is_empty) {
        return Err(Unreadable::Scanned);
    }
    let marked = pages.iter().zip(1..).map(|(text, number)| {
        let text = text.as_deref().unwrap_or("[This page could not be read.]");
        format!("[Page {number} of {}]\n{text}\n\n", pages.len())
    });
    Ok(marked.collect())
}

/// The library panics on odd fonts, which should cost one page and not the rest.
fn page(document: &Document, number: u32) -> Option<String> {
    let mut text = String::new();
    let extract = || output_doc_page(document, &mut PlainTextOutput::new(&mut text), number);
    catch_unwind(AssertUnwindSafe(extract)).ok()?.ok()?;
    Some(text.trim().to_owned())
}
