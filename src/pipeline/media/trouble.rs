//! Why an attachment was not read, in words for its sender and for the owner.

use crate::document::Unreadable;
use crate::message::Problem;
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
    pub fn sentence(&self, title: &str) -> String {
        match self {
            Self::Download(DownloadError::TooLarge(limit)) => {
                format!("I can't open {title}: it is larger than {} MB.", limit >> 20)
            }
            Self::Download(_) => format!("I could not download {title}, so please send it again."),
            Self::Unreadable(why) => format!("I can't read {title}: {why}."),
            Self::NoVision => "I can't look at images with the model that I am using.".into(),
            Self::Transcription(error) => match &error.failure {
                Failure::NotSetUp => format!("I can't listen to {title}, because transcription is not set up."),
                Failure::OverBudget(sentence) => sentence.clone(),
                _ => format!("I could not transcribe {title}, so please send it again or type it."),
            },
            Self::Silence => format!("I heard no words in {title}."),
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
