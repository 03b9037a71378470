//! `talaria sessions`.

use std::cmp::Reverse;
use std::process::ExitCode;

use serde_json::json;

use super::{existing_store, print};
use crate::agent::trajectory;
use crate::config::{Home, mask, mask_excerpt, mask_texts};
use crate::message::{Event, InnerCall, Problem};
use crate::store::{Record, Session, Store};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List conversations, the most recently active first
    List {
        /// How many to show
        #[arg(short = 'n', long, default_value_t = 50)]
        last: u32,
        /// One JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// Print one conversation as Markdown
    Show { number: i64 },
    /// Print conversations with secrets masked
    Export {
        /// Without any, all of them
        numbers: Vec<i64>,
        #[arg(long, value_enum, default_value = "jsonl")]
        format: Format,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Markdown,
    /// One line for each model request, reply, call and result
    Jsonl,
}

pub async fn run(home: &Home, command: Command) -> Result<ExitCode, Problem> {
    let (store, zone) = existing_store(home)?;
    match command {
        Command::List { last, json } => {
            for Session { id, audience, title, last_active } in newest(&store, last).await? {
                let title = mask_excerpt(&title);
                if json {
                    print(json!({"id": id.0, "audience": audience, "title": title, "last_active": last_active}));
                } else {
                    let time = last_active.to_zoned_datetime(zone.clone());
                    print(format!("{:>5}  {}  {audience:<30}  {title}", id.0, time.strftime("%Y-%m-%d %H:%M")));
                }
            }
        }
        Command::Show { number } => export(&store, &[number], Format::Markdown).await?,
        Command::Export { numbers, format } => export(&store, &numbers, format).await?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn newest(store: &Store, count: u32) -> Result<Vec<Session>, Problem> {
    let mut sessions = Vec::new();
    for audience in store.audiences_with_sessions().await? {
        sessions.extend(store.sessions(&audience, count).await?);
    }
    sessions.sort_by_key(|session| Reverse(session.last_active));
    sessions.truncate(count as usize);
    Ok(sessions)
}

async fn export(store: &Store, numbers: &[i64], format: Format) -> Result<(), Problem> {
    let mut sessions = newest(store, u32::MAX).await?;
    if let Some(missing) = numbers.iter().find(|number| !sessions.iter().any(|session| session.id.0 == **number)) {
        return Err(Problem::new(format!("there is no conversation {missing}"), "`talaria sessions list` shows them"));
    }
    sessions.retain(|session| numbers.is_empty() || numbers.contains(&session.id.0));
    for session in sessions.into_iter().rev() {
        let record = store.record_of(session.clone()).await?;
        match format {
            Format::Markdown => print(mask(&markdown(&session, &record))),
            Format::Jsonl => trajectory(&record).for_each(|mut step| {
                step["conversation"] = session.id.0.into();
                mask_texts(&mut step);
                print(step);
            }),
        }
    }
    Ok(())
}

fn markdown(session: &Session, record: &Record) -> String {
    let heading =
        format!("# {}\n\nConversation {} of `{}`\n", mask_excerpt(&session.title), session.id.0, session.audience);
    let text = record.entries.iter().fold(heading, |text, entry| text + "\n" + &section(&entry.event) + "\n");
    // This goes to a terminal, which would obey the escape sequences in what people wrote.
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "")
}

fn section(event: &Event) -> String {
    match event {
        Event::Said(said) => {
            format!("## {}, {}\n\n{}", said.speaker.as_deref().unwrap_or("User"), said.local_time, said.text)
        }
        Event::Overheard(remarks) => remarks.iter().fold("## Overheard\n".to_owned(), |text, remark| {
            format!("{text}\n- {}: {}", remark.speaker, remark.text.replace('\n', "\n  "))
        }),
        Event::Replied(reply) => reply.calls.iter().fold(format!("## Assistant\n\n{}", reply.text), |text, call| {
            format!("{}\n\nCalls `{}`:\n\n{}", text.trim_end(), call.name, indented(&call.arguments))
        }),
        Event::ToolAnswered(result) => {
            let inner = result.inner.iter().map(|InnerCall { name, arguments, text, .. }| {
                format!("The script calls `{name}`:\n\n{}\n\nand gets:\n\n{}\n\n", indented(arguments), indented(text))
            });
            inner.chain([format!("Result of `{}`:\n\n{}", result.name, indented(&result.text))]).collect()
        }
        Event::Attached(attached) => format!("Attached `{}`:\n\n{}", attached.source, indented(&attached.text)),
        Event::Note(note) => format!("*{note}*"),
    }
}

/// A code block that nothing inside it can close.
fn indented(text: &str) -> String {
    format!("    {}", text.replace('\n', "\n    "))
}
