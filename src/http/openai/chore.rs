//! Open WebUI asks the model for titles, tags, follow-ups and search queries as if the user had. Those go to the side
//! model at the caller's expense, with no tools, notes or conversation.

use axum::http::StatusCode;
use futures_util::{StreamExt, stream};

use super::history::History;
use super::{Piece, Pieces};
use crate::config::Mask;
use crate::conversation::sentence;
use crate::http::{ApiError, Principal};
use crate::message::{ToolList, Unwatched};
use crate::model::{Message, Purpose, Request, Route};

const SYSTEM: &str = "Do the small task that you are given, and answer in exactly the form that it asks for.";
const LONGEST_ANSWER: u32 = 2000;

/// Its template for questions about documents opens alike, but quotes no history.
pub fn is_one(History { instructions, past, text, .. }: &History) -> bool {
    past.is_empty()
        && ((text.starts_with("### Task:") && text.contains("<chat_history>"))
            || text.starts_with("Your task is to reflect the speaker's likely facial expression")
            || instructions.starts_with("Available Tools:"))
}

pub async fn answer(principal: &Principal, History { instructions, text, .. }: History) -> Result<Pieces, ApiError> {
    let route = &Route { max_output: LONGEST_ANSWER, ..Route::new(principal.caller().await?, Purpose::Side("client")) };
    let system = if instructions.is_empty() { SYSTEM } else { &instructions };
    let request = Request { system, tools: ToolList::none(), messages: &[Message::user(text)], turn_start: 0, route };
    let completion =
        principal.profile.hooks.around(principal.profile.models.clone()).complete(request, &Unwatched).await;
    let completion = completion
        .map_err(|error| ApiError::new(StatusCode::BAD_GATEWAY, sentence(&error.failure).say(route.caller.language)))?;
    let text = Mask::of(&principal.profile.config.name).apply(&completion.reply.text).into_owned();
    Ok(stream::iter([Ok(Piece::Text(text)), Ok(Piece::End(completion.usage.tokens()))]).boxed())
}
