//! `talaria pairing`.

use std::process::ExitCode;

use super::{existing_store, print};
use crate::config::Home;
use crate::conversation::command::verdict_on;
use crate::daemon::doorbell;
use crate::message::{ChatKind, Problem};
use crate::store::{Admission, Change};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show who is waiting, approved or turned down
    List,
    /// Let in the person or group that was given this code
    Approve { code: String },
    /// Forget a person or group, by code or id, so that they are strangers again
    Revoke {
        #[arg(allow_hyphen_values = true)]
        who: String,
    },
}

pub async fn run(home: &Home, command: Command) -> Result<ExitCode, Problem> {
    let (store, _) = existing_store(home)?;
    let admissions = store.admissions().await?;
    let find = |who: &str| {
        let is_it = |admission: &&Admission| {
            admission.code.eq_ignore_ascii_case(who) || admission.id == who || admission.address() == who
        };
        let fix = format!("`{}` shows them; a person's code lasts an hour", home.command("pairing list"));
        admissions
            .iter()
            .find(is_it)
            .ok_or_else(|| Problem::new(format!("profile {} knows no pairing {who}", home.name()), fix))
    };
    match command {
        Command::List if admissions.is_empty() => print("Nobody has asked to be let in."),
        Command::List => admissions.iter().for_each(|admission| print(row(admission))),
        Command::Approve { code } => {
            let admission = find(code.trim())?;
            store.apply(verdict_on(admission, true)).await?;
            doorbell::ring(home.dir());
            print(format!("{} ({}) is admitted.", admission.name, admission.address()));
        }
        Command::Revoke { who } => {
            let admission = find(who.trim())?;
            store.apply(vec![Change::DecideAdmission { code: admission.code.clone(), is_approved: None }]).await?;
            print(format!(
                "{} ({}) is a stranger again, unless the config lists them.",
                admission.name,
                admission.address()
            ));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn row(admission: &Admission) -> String {
    let state =
        admission.is_approved.map_or("waiting", |is_approved| if is_approved { "approved" } else { "turned down" });
    let kind = if admission.place.chat.kind == ChatKind::Group { "group" } else { "person" };
    format!("{}  {state:<11}  {kind:<6}  {:<24}  {}", admission.code, admission.address(), admission.name)
}
