//! The gateway's events. QQ keeps no history, so only a resumed session brings what was missed.

use std::convert::Infallible;
use std::mem::take;

use reqwest::Method;
use serde_json::json;

use super::api::Me;
use super::decode::Decoder;
use super::{KIND, Qq};
use crate::message::{Cursors, Inbox, Problem};
use crate::platform::kit::Loose;
use crate::platform::kit::gateway::{Gateway, Login};
use crate::platform::kit::web::required;
use crate::platform::{Fault, LinkError};

/// Private and group chats, and presses of buttons.
const INTENTS: u32 = (1 << 25) | (1 << 26);

pub async fn listen(qq: &Qq, inbox: &dyn Inbox) -> Result<Infallible, LinkError> {
    let (api, me) = (&qq.api, qq.api.me().await?);
    let gateway = api.call(Method::GET, &["gateway"], None).await.map_err(Fault::from)?;
    let token = api.token.get(api.fetch_token()).await?;
    let login = Login {
        kind: &KIND,
        identity: me.identity.clone(),
        address: required(&gateway["url"])?,
        query: "",
        token: (*token).clone(),
        intents: INTENTS,
        ends_session: |code| matches!(code, 4006 | 4007 | 4010..=4014 | 4900..=4915),
    };
    let cursors = inbox.cursors(&me.identity.account).await?;
    let mut gateway = Gateway::open(login, inbox, &cursors).await?;
    let Err(error) = hear(qq, &me, &mut gateway).await;
    let fatal = |cause: &str, fix: &str| LinkError::Fatal(Problem::new(cause, format!("{fix} at https://q.qq.com")));
    Err(match gateway.close_code {
        Some(4004) => {
            api.token.forget(&token).await;
            error
        }
        // Connections are ended routinely.
        Some(4009) => LinkError::Renew,
        Some(4013 | 4014) => fatal("the bot may not have private and group messages", "give it those two scenes"),
        Some(4914) => fatal("the bot is unlisted, and may use only QQ's sandbox", "publish it"),
        Some(4915) => fatal("QQ has banned the bot", "appeal"),
        _ => error,
    })
}

async fn hear(qq: &Qq, me: &Me, gateway: &mut Gateway<'_>) -> Result<Infallible, LinkError> {
    let (mut events, mut presses, decoder) = (Vec::new(), Vec::new(), Decoder { me, said: &qq.said });
    loop {
        let dispatch = gateway.next().await?;
        let decoded = match dispatch.name.as_str() {
            "C2C_MESSAGE_CREATE" | "GROUP_AT_MESSAGE_CREATE" | "GROUP_MESSAGE_CREATE" => {
                Some(decoder.message(&dispatch))
            }
            "GROUP_ADD_ROBOT" => Some(decoder.joined(&dispatch)),
            "INTERACTION_CREATE" => {
                presses.extend(dispatch.data["id"].filled().map(str::to_owned));
                Some(decoder.press(&dispatch))
            }
            _ => None,
        };
        events.extend(decoded.map(|event| event.unwrap_or_else(|| gateway.unreadable(&dispatch))));
        if gateway.has_more() {
            continue;
        }
        gateway.store(take(&mut events), Cursors::new()).await?;
        // Until a press is answered, its button spins.
        for id in take(&mut presses) {
            let (api, done) = (qq.api.clone(), json!({"code": 0}));
            tokio::spawn(async move { api.call(Method::PUT, &["interactions", &id], Some(&done)).await.is_ok() });
        }
    }
}
