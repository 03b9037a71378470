//! `talaria approvals`: the audit trail of tool calls, and the approvals that stand.

use std::process::ExitCode;

use super::{existing_store, print};
use crate::config::Home;
use crate::message::Problem;
use crate::message::text::one_line;
use crate::store::{Change, Decision};

#[derive(clap::Args)]
pub struct Options {
    /// How many of the newest decisions to show
    #[arg(short = 'n', long, default_value_t = 50)]
    last: u32,
    /// Only approvals given with Always
    #[arg(long)]
    standing: bool,
    /// End the standing approval with this code
    #[arg(long, value_name = "CODE")]
    revoke: Option<String>,
    /// One JSON object a line, oldest first, with the arguments in full
    #[arg(long)]
    json: bool,
}

pub async fn run(home: &Home, Options { last, standing, revoke, json }: Options) -> Result<ExitCode, Problem> {
    let (store, zone) = existing_store(home)?;
    if let Some(code) = revoke.map(|code| code.to_lowercase()) {
        if !store.decisions(true, u32::MAX).await?.iter().any(|rule| rule.code == code) {
            return Err(Problem::new(
                format!("no standing approval has the code {code}"),
                "`talaria approvals --standing` lists them",
            ));
        }
        store.apply(vec![Change::Revoke { code }]).await?;
        print("Revoked.");
        return Ok(ExitCode::SUCCESS);
    }
    let decisions = store.decisions(standing, last).await?;
    if decisions.is_empty() && !json {
        print("There are no decisions to show.");
    }
    for decision in &decisions {
        let Decision { code, time, person, chat, tool, arguments, outcome, reason, decided_by, stands, .. } = decision;
        let time = time.to_zoned_datetime(zone.clone()).strftime("%d %b %H:%M:%S").to_string();
        let by = decided_by
            .as_ref()
            .map(|owner| format!(" by {owner}{}", if *stands { ", always" } else { "" }))
            .unwrap_or_default();
        let reason = if reason.is_empty() { String::new() } else { format!("\n    {reason}") };
        let in_words = format!(
            "{time}  {code}  {outcome}{by}: {person} in {chat}\n    {tool} {}{reason}",
            one_line(arguments, 150)
        );
        print(if json { serde_json::json!(decision).to_string() } else { in_words });
    }
    Ok(ExitCode::SUCCESS)
}
