//! A prompt's blocks as a message with attachments.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::wire::{Block, Fault, INVALID_PARAMS, Resource};
use crate::document::Format;
use crate::platform::terminal::File;

const LARGEST_LINKED_FILE: u64 = 20 << 20;
const MOST_BLOCKS: usize = 100;

/// Where a link may lead and be read.
pub struct Project {
    pub dir: PathBuf,
    /// Its secrets stay out of a prompt even where the project holds it.
    pub talaria_home: PathBuf,
}

pub fn message(blocks: Vec<Block>, project: &Project) -> Result<(String, Vec<File>), Fault> {
    if blocks.len() > MOST_BLOCKS {
        return Err(Fault(INVALID_PARAMS, format!("a prompt has at most {MOST_BLOCKS} blocks")));
    }
    let (mut words, mut files) = (Vec::new(), Vec::new());
    for block in blocks {
        match block {
            Block::Text { text } => words.push(text),
            Block::Image { data, mime_type } => {
                files.push(File { name: mime_type.replace('/', "."), media_type: mime_type, content: decoded(&data)? });
            }
            Block::Resource { resource: Resource { uri, mime_type, text, blob } } => {
                files.push(match text {
                    Some(text) => source(&uri, text.into_bytes()),
                    None => binary(&uri, mime_type, decoded(&blob.unwrap_or_default())?),
                });
                words.push(uri);
            }
            Block::ResourceLink { uri } => {
                let file = project.read(&uri).map(|content| match str::from_utf8(&content) {
                    Ok(_) => source(&uri, content),
                    Err(_) => binary(&uri, None, content),
                });
                files.extend(file);
                words.push(uri);
            }
        }
    }
    let spaced = |mut text: String, more: String| {
        let is_apart = text.is_empty() || text.ends_with(char::is_whitespace) || more.starts_with(char::is_whitespace);
        text.extend([if is_apart { "" } else { " " }, &more]);
        text
    };
    match words.into_iter().fold(String::new(), spaced).trim() {
        "" if files.is_empty() => Err(Fault(INVALID_PARAMS, "the prompt is empty".into())),
        text => Ok((text.into(), files)),
    }
}

impl Project {
    fn read(&self, uri: &str) -> Option<Vec<u8>> {
        let path = url::Url::parse(uri).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()?;
        let path = path.canonicalize().ok()?;
        let is_under = |dir: &Path| dir.canonicalize().is_ok_and(|dir| path.starts_with(dir));
        let is_small = path.metadata().is_ok_and(|file| file.is_file() && file.len() <= LARGEST_LINKED_FILE);
        (is_small && is_under(&self.dir) && !is_under(&self.talaria_home)).then(|| std::fs::read(&path).ok())?
    }
}

/// To be read as it stands, so a page's markup is not taken for a page.
fn source(uri: &str, content: Vec<u8>) -> File {
    let name = name_in(uri);
    let name = if Format::of(name).is_some() && !name.ends_with(".txt") { format!("{name}.txt") } else { name.into() };
    File { name, media_type: "text/plain".into(), content }
}

fn binary(uri: &str, media_type: Option<String>, content: Vec<u8>) -> File {
    let guess = || mime_guess::from_path(name_in(uri)).first_or_octet_stream().to_string();
    File { name: name_in(uri).into(), media_type: media_type.unwrap_or_else(guess), content }
}

fn name_in(uri: &str) -> &str {
    uri.split(['#', '?']).next().and_then(|path| path.rsplit('/').next()).unwrap_or(uri)
}

fn decoded(data: &str) -> Result<Vec<u8>, Fault> {
    STANDARD.decode(data).map_err(|error| Fault(INVALID_PARAMS, format!("an attachment is not Base64: {error}")))
}
