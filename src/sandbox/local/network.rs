//! The networks that commands are in. Those of one audience that may reach the same hosts share one, and its loopback.

use std::collections::HashMap;
use std::os::fd::OwnedFd;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::message::Audience;
use crate::sandbox::proxy::Proxy;

const LOOPBACK_NAMES: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

/// It lasts as long as a command is in it.
pub struct Network {
    pub proxy: Proxy,
    pub port: u16,
    /// For later launchers to join.
    pub namespaces: Vec<OwnedFd>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Reach {
    pub audience: Audience,
    pub hosts: Vec<String>,
}

#[derive(Default)]
pub struct Networks(Mutex<HashMap<Reach, Weak<Network>>>);

impl Networks {
    pub fn find(&self, reach: &Reach) -> Option<Arc<Network>> {
        self.0.lock().get(reach)?.upgrade()
    }

    pub fn add(&self, reach: Reach, network: Network) -> Arc<Network> {
        let (network, mut all) = (Arc::new(network), self.0.lock());
        all.retain(|_, network| network.strong_count() > 0);
        all.insert(reach, Arc::downgrade(&network));
        network
    }
}

impl Reach {
    /// A name for loopback means the sandbox's own, unless the owner has listed the host's by that name.
    pub fn proxy_variables(&self, port: u16, has_own_loopback: bool) -> Vec<(String, String)> {
        let is_own = |name: &&str| has_own_loopback && !self.hosts.iter().any(|host| host.contains(name));
        let direct = LOOPBACK_NAMES.into_iter().filter(is_own).collect::<Vec<_>>().join(",");
        let url = format!("http://127.0.0.1:{port}");
        let variables = [("http_proxy", &url), ("https_proxy", &url), ("no_proxy", &direct)];
        let both_cases = variables
            .into_iter()
            .flat_map(|(name, value)| [(name.to_owned(), value.clone()), (name.to_uppercase(), value.clone())]);
        both_cases.chain([("NODE_USE_ENV_PROXY".into(), "1".into())]).collect()
    }
}
