//! Which addresses tool traffic may reach: the internet, and private ones only where the owner has listed them.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use ipnet::{IpNet, Ipv4Net, Ipv6Net};

use super::SandboxError;

const fn v4(a: u8, b: u8, c: u8, prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, 0), prefix)
}

const fn v6(a: u16, b: u16, prefix: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(a, b, 0, 0, 0, 0, 0, 0), prefix)
}

/// IANA's special-purpose ranges, multicast, and Azure's host agent, which has a public-looking address.
const NOT_PUBLIC_V4: &[Ipv4Net] = &[
    v4(0, 0, 0, 8),
    v4(10, 0, 0, 8),
    v4(100, 64, 0, 10),
    v4(127, 0, 0, 8),
    v4(169, 254, 0, 16),
    v4(172, 16, 0, 12),
    v4(192, 0, 0, 24),
    v4(192, 0, 2, 24),
    v4(192, 88, 99, 24),
    v4(192, 168, 0, 16),
    v4(198, 18, 0, 15),
    v4(198, 51, 100, 24),
    v4(203, 0, 113, 24),
    v4(224, 0, 0, 3),
    Ipv4Net::new_assert(Ipv4Addr::new(168, 63, 129, 16), 32),
];
const GLOBAL_V6: Ipv6Net = v6(0x2000, 0, 3);
/// Protocol assignments such as Teredo, documentation, and 6to4, which carries any IPv4 address.
const NOT_PUBLIC_V6: &[Ipv6Net] = &[v6(0x2001, 0, 23), v6(0x2001, 0xdb8, 32), v6(0x2002, 0, 16), v6(0x3fff, 0, 20)];
const NAT64: Ipv6Net = v6(0x64, 0xff9b, 96);

pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => !NOT_PUBLIC_V4.iter().any(|range| range.contains(&address)),
        IpAddr::V6(address) if NAT64.contains(&address) => {
            is_public(Ipv4Addr::from_bits(address.to_bits() as u32).into())
        }
        IpAddr::V6(address) => {
            GLOBAL_V6.contains(&address) && !NOT_PUBLIC_V6.iter().any(|range| range.contains(&address))
        }
    }
}

/// Private hosts that may be reached: names, addresses or ranges, and each but a range with or without a port.
#[derive(Clone, Debug, Default)]
pub struct Hosts(pub Vec<String>);

impl Hosts {
    /// Among the hosts, it takes the rest of the internet away. No config can hold it, since it is no host.
    pub const NO_OTHERS: &str = "(no others)";

    fn is_closed(&self) -> bool {
        self.0.iter().any(|listed| listed == Self::NO_OTHERS)
    }

    /// Before any look-up, since a name that is looked up has been sent out.
    pub(super) fn admit_name(&self, host: &str, port: u16) -> Result<(), SandboxError> {
        let is_it =
            |listed: &String| [host, &format!("{host}:{port}")].iter().any(|it| it.eq_ignore_ascii_case(listed));
        let is_an_address = host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
        if self.is_closed() && !is_an_address && !self.0.iter().any(is_it) { Err(unlisted(host, port)) } else { Ok(()) }
    }

    /// The addresses to connect to. Connecting to these, and not looking the name up again, is what defeats rebinding.
    pub async fn resolve(&self, host: &str, port: u16) -> Result<Vec<SocketAddr>, SandboxError> {
        self.admit(host, port, Self::look_up(host, port).await?)
    }

    pub(super) async fn look_up(host: &str, port: u16) -> Result<Vec<SocketAddr>, SandboxError> {
        let found = tokio::net::lookup_host((host.trim_matches(['[', ']']), port)).await;
        Ok(found.map_err(|error| SandboxError(format!("cannot find {host}: {error}")))?.collect())
    }

    pub(super) fn admit(
        &self,
        host: &str,
        port: u16,
        mut found: Vec<SocketAddr>,
    ) -> Result<Vec<SocketAddr>, SandboxError> {
        found.retain(|address| self.allows(host.trim_matches(['[', ']']), *address));
        if found.is_empty() && self.is_closed() {
            return Err(unlisted(host, port));
        }
        if found.is_empty() {
            return Err(SandboxError(format!(
                "{host}:{port} is not a public address. An owner can allow it for their own calls under sandbox.hosts in config.yaml."
            )));
        }
        Ok(found)
    }

    pub fn allows(&self, host: &str, address: SocketAddr) -> bool {
        let (ip, port) = (address.ip().to_canonical(), address.port());
        let names = [host.to_owned(), format!("{host}:{port}"), ip.to_string(), SocketAddr::new(ip, port).to_string()];
        let covers = |listed: &String| {
            names.iter().any(|name| name.eq_ignore_ascii_case(listed))
                || listed.parse::<IpNet>().is_ok_and(|range| range.contains(&ip))
        };
        (is_public(ip) && !self.is_closed()) || self.0.iter().any(covers)
    }
}

fn unlisted(host: &str, port: u16) -> SandboxError {
    SandboxError(format!(
        "{host}:{port} is not among the plugin's hosts. Add it under plugins.NAME.sandbox.hosts in config.yaml."
    ))
}
