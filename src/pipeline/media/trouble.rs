//! Why an attachment was not read, in words for its sender and for the owner.

use crate::document::Unreadable;
use crate::message::{Problem, Words, words};
use crate::model::{Failure, ModelError};
use crate::platform::DownloadError;

pub enum Trouble {
    Download(DownloadError),
    Unreadable(Unreadable),
    NoVision,
    Transcription(Box<ModelError>),
    Silence,
}

impl Trouble {
    pub fn sentence(&self, title: Words) -> Words {
        match self {
            Self::Download(DownloadError::TooLarge(limit)) => words::too_large(title, limit >> 20),
            Self::Download(_) => words::not_downloaded(title),
            Self::Unreadable(why) => words::unreadable(title, why.words()),
            Self::NoVision => words::NO_VISION,
            Self::Transcription(error) => match &error.failure {
                Failure::NotSetUp => words::no_transcription(title),
                Failure::OverBudget(sentence) => sentence.clone(),
                _ => words::not_transcribed(title),
            },
            Self::Silence => words::heard_nothing(title),
        }
    }

    pub fn problem(&self) -> Problem {
        match self {
            Self::Download(DownloadError::TooLarge(limit)) => Problem::new(
                format!("its file is larger than {} MB", limit >> 20),
                "send a smaller one, or raise media.max_download_mb if the platform allows more",
            ),
            Self::Download(DownloadError::Passing(problem) | DownloadError::Permanent(problem)) => {
                Problem::new(format!("its file was not downloaded: {}", problem.cause), "send it again")
            }
            Self::Unreadable(why) => Problem::new(format!("its file cannot be read: {why}"), "send it in another form"),
            Self::NoVision => Problem::new(
                "the model takes no images",
                "choose one that does, or set media.vision to true if it does",
            ),
            Self::Transcription(error) => error.problem.clone(),
            Self::Silence => Problem::new("its transcript is empty", "record it again"),
        }
    }
}
