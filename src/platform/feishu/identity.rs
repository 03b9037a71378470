//! Who the bot is, and which scopes its app lacks.

use serde_json::Value;

use super::{APP_ID, Feishu};
use crate::message::{AccountId, Identity, Problem};
use crate::platform::Fault;
use crate::platform::kit::Loose;

/// What for, and the scopes of which any one will do.
const NEEDED: &[(&str, &[&str])] = &[
    ("send messages", &["im:message:send_as_bot", "im:message", "im:message:send"]),
    ("hear private messages", &["im:message.p2p_msg:readonly", "im:message.p2p_msg"]),
    (
        "hear mentions in groups",
        &[
            "im:message.group_at_msg:readonly",
            "im:message.group_at_msg",
            "im:message.group_at_msg.include_bot:readonly",
            OVERHEARING,
        ],
    ),
    ("read quotes, files and recalls", &["im:message", "im:message:readonly"]),
    ("send files", &["im:resource", "im:resource:upload"]),
];
const OVERHEARING: &str = "im:message.group_msg";

pub struct Bot {
    pub open_id: String,
    name: String,
}

impl Feishu {
    pub fn account(&self) -> AccountId {
        AccountId::new(&self.api.app_id)
    }

    pub async fn bot(&self) -> Result<&Bot, Fault> {
        self.bot.get_or_try_init(|| self.fetch_bot()).await
    }

    async fn fetch_bot(&self) -> Result<Bot, Fault> {
        let info = self.api.get(&["bot", "v3", "info"]).await?;
        match info["bot"]["open_id"].text() {
            "" => Err(Fault::Refused(Problem::new(
                format!("the app in {APP_ID} has no bot"),
                "add the Bot feature to it, and publish a version",
            ))),
            id => Ok(Bot { open_id: id.into(), name: info["bot"]["app_name"].text().into() }),
        }
    }

    pub async fn identity(&self) -> Result<Identity, Fault> {
        let (handle, domain, app) = (self.bot().await?.name.clone(), self.domain, &self.api.app_id);
        // If Feishu will not list them, the call that needs one names it.
        let listed = self.api.get(&["application", "v6", "scopes"]).await.ok();
        let lack = |purpose: &str, scopes: &[&str]| {
            let is_granted = |scope: &Value| {
                scope["grant_status"] == 1
                    && scope["scope_type"] != "user"
                    && scopes.contains(&scope["scope_name"].text())
            };
            let (scope, granted) = (scopes.first()?, listed.as_ref()?["data"]["scopes"].as_array()?);
            (!granted.iter().any(is_granted)).then(|| {
                Problem::new(
                    format!("without the scope {scope} the bot cannot {purpose}"),
                    format!("add it at https://open.{domain}/app/{app}/auth?q={scope} and publish a version"),
                )
            })
        };
        Ok(Identity {
            account: self.account(),
            handle,
            start_link: None,
            deaf_in_groups: lack(
                "hear group talk that does not mention it",
                &[OVERHEARING, "im:message.group_msg:readonly"],
            ),
            faults: NEEDED.iter().filter_map(|(purpose, scopes)| lack(purpose, scopes)).collect(),
            invite: Some(format!("https://applink.{domain}/client/bot/open?appId={app}")),
        })
    }
}
