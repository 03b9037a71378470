//! `talaria memory`: an audience's notes, as Markdown.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use tokio::io::AsyncReadExt;

use super::print;
use crate::config::Home;
use crate::daemon::{self, Parts};
use crate::memory::{Edit, Memory, markdown};
use crate::message::{Audience, Problem};
use crate::store::NoteKind;

#[derive(clap::Args)]
pub struct Options {
    /// Whose notes, as `export` names them: person:telegram:1001 or group:telegram:-100123. Unset, the first owner's
    #[arg(long, global = true)]
    audience: Option<String>,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show one audience's notes
    List,
    /// Add a note, or a Markdown list of them from standard input
    Add {
        text: Option<String>,
        /// fact, preference, project or reference
        #[arg(long, default_value = "fact", value_parser = |name: &str| NoteKind::named(name).ok_or("no such kind"))]
        kind: NoteKind,
    },
    /// Change the notes in $VISUAL or $EDITOR
    Edit {
        /// Replace them with this file's instead
        #[arg(long, value_name = "FILE")]
        from: Option<PathBuf>,
    },
    /// Print every audience's notes
    Export,
}

pub async fn run(home: &Home, options: Options, editor: &str) -> Result<ExitCode, Problem> {
    let Parts { store, owners, memory: Memory { notebook, zone, .. }, .. } = Parts::of(&daemon::load(home)?)?;
    let (owner, named) = (owners.local(), options.audience.as_deref().map(Audience::parse).transpose()?);
    let audience = named.clone().unwrap_or(owner.audience);
    let notes = notebook.all(&audience).await?;
    let edits_to = |text: &str, kind| markdown::edits(&notes, &markdown::read(text, kind), &owner.person);
    let edits = match options.command {
        Command::List => {
            print(if notes.is_empty() { "There are no notes.".into() } else { markdown::written(&notes, &zone) });
            return Ok(ExitCode::SUCCESS);
        }
        Command::Export => {
            let all = store.audiences_with_notes().await?;
            for audience in named.map_or(all, |named| vec![named]) {
                print(format!("# {audience}\n\n{}", markdown::written(&notebook.all(&audience).await?, &zone)));
            }
            return Ok(ExitCode::SUCCESS);
        }
        Command::Add { text, kind } => {
            let list = match text {
                Some(text) => format!("- {}", text.replace('\n', "\n  ")),
                None => standard_input().await?,
            };
            edits_to(&list, kind).into_iter().filter(|edit| matches!(edit, Edit::Add(_))).collect()
        }
        Command::Edit { from: Some(file) } => edits_to(&read(&file).await?, NoteKind::Fact),
        Command::Edit { from: None } => {
            edits_to(&edited(home, editor, &markdown::written(&notes, &zone)).await?, NoteKind::Fact)
        }
    };
    let added = edits.iter().filter(|edit| matches!(edit, Edit::Add(_))).count();
    let report = format!("{added} added, {} removed.", edits.len() - added);
    store.apply(notebook.edit(&audience, edits).await?).await?;
    store.sync().await?;
    print(report);
    Ok(ExitCode::SUCCESS)
}

async fn standard_input() -> Result<String, Problem> {
    let mut text = String::new();
    let read = tokio::io::stdin().read_to_string(&mut text).await;
    read.map(|_| text).map_err(|error| Problem::new(format!("cannot read the input: {error}"), "give it UTF-8 text"))
}

async fn read(file: &Path) -> Result<String, Problem> {
    let text = tokio::fs::read_to_string(file).await;
    text.map_err(|error| Problem::new(format!("cannot read {}: {error}", file.display()), "name a UTF-8 text file"))
}

/// The draft lies in the home, which only its user can read.
async fn edited(home: &Home, editor: &str, text: &str) -> Result<String, Problem> {
    let editing = async {
        let draft = tempfile::Builder::new().prefix("notes-").suffix(".md").tempfile_in(home.dir())?;
        tokio::fs::write(draft.path(), text).await?;
        let mut shell = tokio::process::Command::new("/bin/sh");
        match shell.args(["-c", &format!("{editor} \"$0\"")]).arg(draft.path()).status().await? {
            status if status.success() => tokio::fs::read_to_string(draft.path()).await,
            status => Err(std::io::Error::other(status.to_string())),
        }
    };
    editing.await.map_err(|error| {
        Problem::new(format!("`{editor}` failed, so nothing changed: {error}"), "set EDITOR, or use --from")
    })
}
