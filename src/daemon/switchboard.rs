//! The only place where running profiles find each other. What crosses here needs the consent of both configs.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;

use super::Gateway;
use crate::message::ProfileName;

const LONGEST_START: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub enum Desk {
    Starting,
    Open(Arc<Gateway>),
    Paused,
    Broken,
}

#[derive(Default)]
pub struct Switchboard {
    desks: watch::Sender<BTreeMap<ProfileName, Desk>>,
}

impl Switchboard {
    pub fn set(&self, name: &ProfileName, desk: Option<Desk>) {
        self.desks.send_modify(|desks| match desk {
            Some(desk) => drop(desks.insert(name.clone(), desk)),
            None => drop(desks.remove(name)),
        });
    }

    /// Waits for one that is starting.
    pub async fn find(&self, name: &ProfileName) -> Result<Arc<Gateway>, String> {
        let mut desks = self.desks.subscribe();
        let _ = tokio::time::timeout(
            LONGEST_START,
            desks.wait_for(|desks| !matches!(desks.get(name), Some(Desk::Starting))),
        )
        .await;
        match desks.borrow().get(name) {
            Some(Desk::Open(gateway)) => Ok(gateway.clone()),
            Some(Desk::Starting) => Err(format!("profile {name} is still starting")),
            Some(Desk::Paused) => Err(format!("profile {name} is paused")),
            Some(Desk::Broken) => Err(format!("profile {name} is broken")),
            None => Err(format!("no profile {name} is being served")),
        }
    }

    pub fn all(&self) -> BTreeMap<ProfileName, Desk> {
        self.desks.borrow().clone()
    }

    pub fn open(&self) -> Vec<Arc<Gateway>> {
        let desks = self.desks.borrow();
        desks
            .values()
            .filter_map(|desk| if let Desk::Open(gateway) = desk { Some(gateway.clone()) } else { None })
            .collect()
    }

    /// Lends each bot account to the profiles that it fronts, so that they send through it and share its flood limits.
    pub fn lend_accounts(&self) {
        let open = self.open();
        for borrower in &open {
            for (platform, policy) in borrower.setup().policies.iter().filter(|(_, policy)| policy.via.is_some()) {
                let fronts_it = |host: &&Arc<Gateway>| {
                    let bindings =
                        host.setup().policies.get(platform).map(|policy| policy.bindings.clone()).unwrap_or_default();
                    policy.via.as_deref() == Some(host.name.as_str())
                        && bindings.iter().any(|binding| binding.profile == borrower.name.as_str())
                };
                borrower.set_channel(
                    platform,
                    open.iter().find(fronts_it).and_then(|host| host.outbox.channel_to(platform)),
                );
            }
        }
    }
}
