//! Lets one bot account front several profiles. A bound message goes to its profile's store, and never to the host's.

use std::sync::Arc;

use super::Gateway;
use super::switchboard::Switchboard;
use crate::config::{Binding, IdList};
use crate::message::{AccountId, Body, Chat, ChatKind, Inbound, Problem, ProfileName};
use crate::store::{self, Change};

pub async fn deliver(
    host: &Arc<Gateway>,
    board: &Switchboard,
    account: &AccountId,
    events: Vec<Inbound>,
) -> store::Result<()> {
    let mut batches: Vec<(Arc<Gateway>, Vec<Inbound>)> = Vec::new();
    for mut event in events {
        let bound = match holder_of_recalled(host, board, account, &event).await? {
            Some(holder) => Some(holder),
            None => bound_to(host, &event).await?,
        };
        let gateway = match bound.filter(|name| *name != host.name) {
            Some(name) => fronted(host, board, &name, &event).await.unwrap_or_else(|problem| {
                event.body = Body::Misrouted { is_for_us: is_for_us(&event), problem };
                host.clone()
            }),
            None => host.clone(),
        };
        match batches.iter_mut().find(|(known, _)| Arc::ptr_eq(known, &gateway)) {
            Some((_, batch)) => batch.push(event),
            None => batches.push((gateway, vec![event])),
        }
    }
    let accepted = batches.into_iter().map(|(gateway, batch)| async move { gateway.accept(account, batch).await });
    futures_util::future::join_all(accepted).await.into_iter().collect()
}

/// A recall may name neither the sender nor the topic that its message was bound by.
async fn holder_of_recalled(
    host: &Gateway,
    board: &Switchboard,
    account: &AccountId,
    event: &Inbound,
) -> store::Result<Option<ProfileName>> {
    let (setup, platform) = (host.setup(), &event.chat.platform);
    let (Body::Recall { of }, Some(policy)) = (&event.body, setup.policies.get(platform)) else { return Ok(None) };
    for name in policy.bindings.iter().map(|binding| ProfileName::new(&binding.profile)) {
        if let Ok(gateway) = fronted(host, board, &name, event).await
            && gateway.store.has_received(platform, account, of).await?
        {
            return Ok(Some(name));
        }
    }
    Ok(None)
}

/// The binding that names the most, and of those the first.
async fn bound_to(
    host: &Gateway,
    Inbound { chat, thread, sender, body, .. }: &Inbound,
) -> store::Result<Option<ProfileName>> {
    let setup = host.setup();
    let Some(bindings) =
        setup.policies.get(&chat.platform).map(|policy| &policy.bindings).filter(|bindings| !bindings.is_empty())
    else {
        return Ok(None);
    };
    let first_id =
        if let Body::ChatMoved { from, .. } = body { from.clone() } else { host.store.first_id(chat).await? };
    let lists =
        |list: &Option<IdList>, ids: &[&str]| list.as_ref().is_none_or(|list| ids.iter().any(|id| list.contains(id)));
    let matches = |binding: &&Binding| {
        lists(&binding.chat, &[chat.id.as_str(), first_id.as_str()])
            && lists(&binding.topic, &Vec::from_iter(thread.as_ref().map(|topic| topic.as_str())))
            && lists(&binding.sender, &[sender.id.as_str()])
    };
    let named = |binding: &&Binding| [&binding.chat, &binding.topic, &binding.sender].into_iter().flatten().count();
    let Some(binding) = bindings.iter().rev().filter(matches).max_by_key(named) else { return Ok(None) };
    if let Body::ChatMoved { from, to } = body {
        host.store
            .apply(vec![Change::MoveChat { from: Chat { id: from.clone(), ..chat.clone() }, to: to.clone() }])
            .await?;
    }
    Ok(Some(ProfileName::new(&binding.profile)))
}

async fn fronted(
    host: &Gateway,
    board: &Switchboard,
    name: &ProfileName,
    event: &Inbound,
) -> Result<Arc<Gateway>, Problem> {
    let platform = &event.chat.platform;
    let gateway = board.find(name).await.map_err(|why| {
        Problem::new(
            format!("it is bound to {name}, but {why}"),
            format!("see `talaria -p {name} status`, or remove the binding"),
        )
    })?;
    if gateway.setup().policies.get(platform).and_then(|policy| policy.via.as_deref()) != Some(host.name.as_str()) {
        let fix = format!("run `talaria -p {name} config set platforms.{platform}.via {}`", host.name);
        return Err(Problem::new(format!("it is bound to {name}, which has not agreed to be fronted"), fix));
    }
    Ok(gateway)
}

fn is_for_us(event: &Inbound) -> bool {
    matches!(&event.body, Body::Message(content) if event.chat.kind == ChatKind::Private || content.addressee == crate::message::Addressee::ThisBot)
}
