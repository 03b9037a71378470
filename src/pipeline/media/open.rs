//! Fetches one attachment, saves it in the workspace, and gets out of it what a model can take.

use std::time::Duration;

use tokio::sync::Semaphore;

use super::MediaParts;
use super::trouble::Trouble;
use crate::document::{Format, Queue, Unreadable};
use crate::message::{
    Attachment, AttachmentKind, Caller, Image, Problem, Received, RemoteFile, Words, safe_file_name, words,
};
use crate::platform::DownloadError;
use crate::task::Backoff;

/// Bounds the memory that a profile's downloads take.
const FILES_IN_HAND: usize = 12;
const DOWNLOAD_ATTEMPTS: usize = 3;

pub struct Opener {
    parts: MediaParts,
    max_download: u64,
    places: Semaphore,
}

#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub message: &'a Received,
    pub attachment: &'a Attachment,
    /// It belongs to the message that this one replies to.
    pub is_quoted: bool,
    position: usize,
}

pub struct Opened<'a> {
    pub item: Item<'a>,
    /// In the workspace.
    pub path: Option<String>,
    pub contents: Result<Contents, Trouble>,
}

pub enum Contents {
    Image(Image),
    Text(String),
    /// A video or an archive: no fault, but only tools can do something with it.
    Opaque,
    /// Its detail is all there is.
    Described,
}

impl<'a> Item<'a> {
    pub fn all_of(message: &'a Received) -> impl Iterator<Item = Self> {
        let both = message.content().into_iter().flat_map(|content| {
            let quoted = content.quoted_attachments.iter().map(|attachment| (attachment, true));
            quoted.chain(content.attachments.iter().map(|attachment| (attachment, false)))
        });
        both.enumerate().map(move |(position, (attachment, is_quoted))| Self {
            message,
            attachment,
            is_quoted,
            position,
        })
    }

    /// The same on a replay, and different for any two items.
    pub fn id(&self) -> String {
        let message = self.message.id.0;
        if self.position == 0 { message.to_string() } else { format!("{message}.{}", self.position) }
    }

    /// As it is called in a sentence.
    pub fn title(&self) -> Words {
        match (self.attachment.kind, &self.attachment.file) {
            (AttachmentKind::File, Some(file)) => words::the_file(&safe_file_name(&file.name)),
            (AttachmentKind::Photo, _) => words::THE_PHOTO,
            (AttachmentKind::Sticker, _) => words::THE_STICKER,
            (AttachmentKind::Voice, _) => words::THE_VOICE,
            (AttachmentKind::Audio, _) => words::THE_AUDIO,
            (AttachmentKind::Video, _) => words::THE_VIDEO,
            (AttachmentKind::File, None) => words::THE_FILE,
            (AttachmentKind::Location, _) => words::THE_LOCATION,
            (AttachmentKind::Contact, _) => words::THE_CONTACT,
            (AttachmentKind::Poll, _) => words::THE_POLL,
            (AttachmentKind::Other, _) => words::THE_OTHER,
        }
    }

    /// People send photos and recordings as files to spare them compression.
    pub fn kind(&self) -> AttachmentKind {
        let media_type = self.attachment.file.as_ref().and_then(|file| file.media_type.split_once('/'));
        match (self.attachment.kind, media_type) {
            (AttachmentKind::File, Some(("image", subtype))) if !subtype.starts_with("svg") => AttachmentKind::Photo,
            (AttachmentKind::File, Some(("audio", _))) => AttachmentKind::Audio,
            (kind, _) => kind,
        }
    }
}

impl Opener {
    pub fn new(parts: MediaParts, max_download: u64) -> Self {
        Self { parts, max_download, places: Semaphore::new(FILES_IN_HAND) }
    }

    pub async fn open<'a>(&self, item: Item<'a>, caller: &Caller, sees_images: bool) -> Opened<'a> {
        let Some(file) = &item.attachment.file else {
            return Opened { item, path: None, contents: Ok(Contents::Described) };
        };
        let _place = self.places.acquire().await;
        let (path, contents) = match self.download(item, file).await {
            Ok((bytes, name)) => {
                let file = &RemoteFile { name: name.unwrap_or_else(|| file.name.clone()), ..file.clone() };
                let path = self.save(item, file, &bytes, caller).await;
                (path, self.contents(item, file, bytes, caller, sees_images).await)
            }
            Err(error) => (None, Err(Trouble::Download(error))),
        };
        if let Err(trouble) = &contents {
            tracing::warn!(chat = %item.message.inbound.chat.id, "an attachment is not read: {}", trouble.problem());
        }
        // A sticker's emoji says enough.
        let is_dispensable = contents.is_err() && item.kind() == AttachmentKind::Sticker;
        Opened { item, path, contents: if is_dispensable { Ok(Contents::Described) } else { contents } }
    }

    async fn download(&self, item: Item<'_>, file: &RemoteFile) -> Result<(Vec<u8>, Option<String>), DownloadError> {
        if file.size.is_some_and(|size| size > self.max_download) {
            return Err(DownloadError::TooLarge(self.max_download));
        }
        let channel = self.parts.outbox.channel_to(&item.message.inbound.chat.platform);
        let files = channel.as_ref().and_then(|channel| channel.platform.files()).ok_or_else(|| {
            DownloadError::Permanent(Problem::new("this platform gives out no files", "send it as text"))
        })?;
        let mut backoff = Backoff::up_to(Duration::from_secs(2));
        for _ in 1..DOWNLOAD_ATTEMPTS {
            match files.download_named(file, self.max_download).await {
                Err(DownloadError::Passing(_)) => tokio::time::sleep(backoff.pause()).await,
                settled => return settled,
            }
        }
        files.download_named(file, self.max_download).await
    }

    /// A file that cannot be saved can still be read.
    async fn save(&self, item: Item<'_>, file: &RemoteFile, bytes: &[u8], caller: &Caller) -> Option<String> {
        let path = format!("attachments/{}-{}", item.id(), safe_file_name(&file.name));
        let MediaParts { workspaces, backend, .. } = &self.parts;
        let saved = async { backend.write(&workspaces.place(&caller.audience, false)?, &path, bytes).await }.await;
        saved.inspect_err(|error| tracing::warn!("an attachment is not saved: {error}")).ok().map(|()| path)
    }

    async fn contents(
        &self,
        item: Item<'_>,
        file: &RemoteFile,
        bytes: Vec<u8>,
        caller: &Caller,
        sees_images: bool,
    ) -> Result<Contents, Trouble> {
        use AttachmentKind::*;
        let queue = Queue::of(&self.parts.workspaces.profile_dir);
        match item.kind() {
            Photo | Sticker if !sees_images => Err(Trouble::NoVision),
            Photo | Sticker => queue.image(&bytes).await.map(Contents::Image).map_err(Trouble::Unreadable),
            Voice | Audio => match self.parts.studio.transcribe(caller, &safe_file_name(&file.name), bytes).await {
                Ok(text) if text.is_empty() => Err(Trouble::Silence),
                Ok(text) => Ok(Contents::Text(text)),
                Err(error) => Err(Trouble::Transcription(Box::new(error))),
            },
            File => document_in(&queue, file, &bytes).await,
            Video | Location | Contact | Poll | Other => Ok(Contents::Opaque),
        }
    }
}

async fn document_in(queue: &Queue, file: &RemoteFile, bytes: &[u8]) -> Result<Contents, Trouble> {
    // The name comes first, since Windows calls a CSV file `application/vnd.ms-excel`.
    let kind = if Format::of(&file.name).is_some() { &file.name } else { &file.media_type };
    let claims_text = Format::of(kind).is_some() || kind.starts_with("text/");
    match queue.read(bytes, kind, None).await {
        Err(Unreadable::NotADocument) if !claims_text => Ok(Contents::Opaque),
        read => read.map(Contents::Text).map_err(Trouble::Unreadable),
    }
}
