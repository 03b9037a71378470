//! `talaria key`.

use std::net::IpAddr;
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use ipnet::IpNet;
use jiff::Timestamp;

use super::{existing_store, print};
use crate::config::Home;
use crate::http::new_token;
use crate::message::Problem;
use crate::platform::terminal;
use crate::store::{ApiKey, KeyRole, Store};

const LONGEST_NAME: usize = 40;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a key, and show it this once
    Create {
        /// A member's key speaks as the person web:NAME
        #[arg(value_parser = name)]
        name: String,
        /// An owner's key speaks as the first owner; a monitor's only reads /metrics
        #[arg(long, default_value = "member", value_parser = role())]
        role: KeyRole,
        /// Accept it only from these addresses or networks, such as 10.0.0.0/8
        #[arg(long, value_name = "ADDRESS", value_delimiter = ',', value_parser = network)]
        allow: Vec<IpNet>,
    },
    /// Show each key's name, role and addresses
    List,
    /// Refuse a key from now on
    Revoke { name: String },
}

pub async fn run(home: &Home, command: Command) -> Result<ExitCode, Problem> {
    match command {
        Command::Create { name, role, allow } => {
            home.create()?;
            let (store, token) = (Store::open(&home.database())?, new_token(home.name())?);
            let key = ApiKey { name: name.clone(), role, addresses: allow, created_at: Timestamp::now() };
            if !store.add_key(key, &token).await? {
                let fix = format!("choose another name, or run `{}`", home.command(&format!("key revoke {name}")));
                return Err(Problem::new(format!("there is a key named {name} already"), fix));
            }
            store.sync().await?;
            eprintln!("The {} key {name} of profile {}. It is shown only this once:", role.name(), home.name());
            print(token);
        }
        Command::List => {
            let (store, zone) = existing_store(home)?;
            let keys = store.keys().await?;
            if keys.is_empty() {
                print(format!("There are no keys. `{}` makes one.", home.command("key create NAME")));
            }
            for ApiKey { name, role, addresses, created_at } in keys {
                let addresses: Vec<_> = addresses.iter().map(IpNet::to_string).collect();
                let from = if addresses.is_empty() { "anywhere".into() } else { addresses.join(", ") };
                let day = created_at.to_zoned_datetime(zone.clone()).date();
                print(format!("{name:<24}  {:<7}  {day}  from {from}", role.name()));
            }
        }
        Command::Revoke { name } => {
            let (store, _) = existing_store(home)?;
            if !store.revoke_key(&name).await? {
                let fix = format!("`{}` shows them", home.command("key list"));
                return Err(Problem::new(format!("profile {} has no key named {name}", home.name()), fix));
            }
            store.sync().await?;
            print(format!("The key {name} is revoked. A new one of the same name and role would take its place."));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn name(written: &str) -> Result<String, String> {
    let is_tame = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '_';
    match written {
        terminal::SENDER => Err("that name is the owner's; choose another".into()),
        _ if (1..=LONGEST_NAME).contains(&written.len()) && written.chars().all(is_tame) => Ok(written.into()),
        _ => Err(format!("use up to {LONGEST_NAME} small letters, digits, - and _")),
    }
}

fn role() -> impl TypedValueParser<Value = KeyRole> {
    PossibleValuesParser::new(KeyRole::ALL.map(KeyRole::name))
        .try_map(|name| KeyRole::ALL.into_iter().find(|role| role.name() == name).ok_or("there is no such role"))
}

fn network(written: &str) -> Result<IpNet, &'static str> {
    let parsed = written.parse().or_else(|_| written.parse::<IpAddr>().map(IpNet::from));
    parsed.map_err(|_| "write an address such as 192.168.1.5, or a network such as 10.0.0.0/8")
}
