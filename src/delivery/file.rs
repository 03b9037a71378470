//! Puts a spooled file in a chat, or else says there why it is missing.

use super::channel::Channel;
use crate::message::{OutgoingFile, Presentation, Problem, Recipient, RichText, SendKey, Words, words};
use crate::platform::{SendError, Upload};
use crate::store::Spool;

pub async fn send(
    channel: &Channel,
    spool: &Spool,
    to: &Recipient,
    file: &OutgoingFile,
    key: SendKey,
) -> Result<(), SendError> {
    let say = async |words: Words| channel.put(to, None, &RichText::plain(words.say(file.language)), &[], key).await;
    let Some(files) = channel.platform.files() else {
        return say(words::cannot_carry_files(&file.path)).await;
    };
    let name = file.name();
    let sent = async {
        let content = spooled(spool, file).await?;
        let upload = async |shown_as| {
            channel.wait_for_turn(&to.chat).await;
            let upload =
                Upload { name: name.clone(), content: content.clone(), shown_as, key: key.part(shown_as as usize) };
            channel.heeding(&to.chat, files.upload(to, upload).await)
        };
        match upload(file.shown_as).await {
            // Platforms are choosy about pictures, and people can forbid voice messages.
            Err(SendError::Permanent(_)) if file.shown_as != Presentation::Document => {
                upload(Presentation::Document).await
            }
            sent => sent,
        }
    };
    let sent = sent.await;
    if let Err(SendError::Permanent(_)) = sent {
        // The model has most likely announced it. Where text is refused too, the fate tells of it.
        let _ = say(words::not_sent(&name)).await;
    }
    sent
}

pub async fn spooled(spool: &Spool, file: &OutgoingFile) -> Result<bytes::Bytes, SendError> {
    spool.get(&file.spooled_as).await.map(bytes::Bytes::from).map_err(|error| {
        SendError::Permanent(Problem::new(format!("a file is gone from the spool: {error}"), "ask for it again"))
    })
}
