//! `talaria cron`.

use std::process::ExitCode;

use jiff::Timestamp;

use super::print;
use crate::config::{Home, IdList, IfMissed, JobDraft, Zone};
use crate::daemon::{self, Lock, Parts, doorbell};
use crate::job::{Action, Author, JobError, schedule, wording};
use crate::message::{Job, Problem};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show every audience's jobs
    List {
        /// Those that are over too
        #[arg(long)]
        all: bool,
        /// One JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// Save a job
    Create {
        /// Such as 2h, "tomorrow 8am", "every weekday at 9" or "0 9 * * MON"
        schedule: String,
        #[command(flatten)]
        fields: Fields,
    },
    /// Change what is given and keep the rest; an empty value clears
    Edit {
        id: String,
        #[arg(long)]
        schedule: Option<String>,
        #[command(flatten)]
        fields: Fields,
    },
    /// Stop a job from running until it is resumed
    Pause { id: String },
    /// Start a paused job again
    Resume { id: String },
    /// Run a job now, beside its schedule
    Run { id: String },
    /// Show a job's runs, with their outcome and cost
    Runs {
        id: String,
        /// One JSON object a line, for all that are kept
        #[arg(long)]
        json: bool,
    },
    /// Delete a job and its history
    Remove { id: String },
    /// Show when a schedule would fire, and save nothing
    Preview {
        schedule: String,
        #[arg(long)]
        timezone: Option<Zone>,
        /// As if it were this time, such as 2027-03-27T12:00Z
        #[arg(long)]
        from: Option<Timestamp>,
        #[arg(short = 'n', long, default_value_t = 5)]
        count: usize,
    },
}

#[derive(clap::Args)]
pub struct Fields {
    #[arg(long)]
    name: Option<String>,
    /// Send this as it is
    #[arg(long)]
    message: Option<String>,
    /// Give this to the model, and send its answer
    #[arg(long)]
    prompt: Option<String>,
    /// Run this in the sandbox, and send its output or, where it is new, give it to the prompt
    #[arg(long)]
    script: Option<String>,
    /// Load these skills before the prompt
    #[arg(long, value_delimiter = ',')]
    skills: Option<Vec<String>>,
    #[arg(long)]
    model: Option<String>,
    /// Chats as platform:chat or platform:chat:topic [default: the owner's]
    #[arg(long, value_delimiter = ',')]
    to: Option<Vec<String>>,
    #[arg(long)]
    timezone: Option<String>,
    /// What to do with a run that is over a minute late: run or skip [default: run]
    #[arg(long)]
    if_missed: Option<IfMissed>,
}

impl Fields {
    fn draft(self, schedule: Option<String>) -> JobDraft {
        let Self { name, message, prompt, script, skills, model, to, timezone, if_missed } = self;
        let list = |items: Vec<String>| IdList(items.into_iter().filter(|item| !item.is_empty()).collect());
        JobDraft {
            name,
            schedule,
            message,
            prompt,
            script,
            skills: skills.map(list),
            model,
            to: to.map(list),
            timezone,
            if_missed,
        }
    }
}

pub async fn run(home: &Home, command: Command) -> Result<ExitCode, Problem> {
    let profile = daemon::load(home)?;
    let refused = |JobError(why)| Problem::new(why.to_string(), "nothing was changed; see `talaria cron --help`");
    if let Command::Preview { schedule: written, timezone, from, count } = command {
        let (zone, now) =
            (timezone.map_or_else(|| profile.settings.zone(), |zone| zone.0), from.unwrap_or_else(Timestamp::now));
        let parsed = schedule::parse(&written, &now.to_zoned_datetime(zone.clone())).map_err(refused)?;
        let runs = schedule::runs_from(schedule::first(&parsed, now, &zone), &parsed, &zone).take(count);
        runs.for_each(|run| print(run.to_zoned_datetime(zone.clone()).strftime("%a %Y-%m-%d %H:%M:%S%:z")));
        return Ok(ExitCode::SUCCESS);
    }
    let Parts { jobs, owners, store, .. } = Parts::of(&profile)?;
    let (author, as_it_is) = (Author::local(owners.local()), JobDraft::default());
    let (action, id, draft) = match command {
        Command::List { all, json } => {
            let mut listed = jobs.visible(&author).await.map_err(refused)?;
            listed.retain(|job| all || !job.is_over());
            if listed.is_empty() && !json {
                print("There are no jobs.");
            }
            listed.iter().for_each(|job| print(row(job, json)));
            return Ok(ExitCode::SUCCESS);
        }
        Command::Runs { id, json: true } => {
            let job = jobs.find(&id, &author).await.map_err(refused)?;
            store.runs(&job.id, u32::MAX).await?.iter().for_each(|run| print(serde_json::json!(run)));
            return Ok(ExitCode::SUCCESS);
        }
        Command::Create { schedule, fields } => (Action::Create, String::new(), fields.draft(Some(schedule))),
        Command::Edit { id, schedule, fields } => (Action::Edit, id, fields.draft(schedule)),
        Command::Pause { id } => (Action::Pause, id, as_it_is),
        Command::Resume { id } => (Action::Resume, id, as_it_is),
        Command::Run { id } => (Action::Run, id, as_it_is),
        Command::Runs { id, .. } => (Action::Runs, id, as_it_is),
        Command::Remove { id } => (Action::Remove, id, as_it_is),
        Command::Preview { .. } => return Ok(ExitCode::SUCCESS),
    };
    let done = jobs.act(action, &id, &draft, &author, Timestamp::now()).await.map_err(refused)?;
    store.apply(done.changes).await?;
    print(done.text);
    if matches!(action, Action::Create | Action::Run) {
        warn_if_stopped(home);
    }
    doorbell::ring(home.dir());
    Ok(ExitCode::SUCCESS)
}

pub fn warn_if_stopped(home: &Home) {
    if !Lock::is_served(home.dir()) {
        eprintln!("The daemon is not serving this profile, so that waits until it does.");
    }
}

fn row(job: &Job, as_json: bool) -> String {
    let Job { id, audience, creator, is_paused, next_run, plan } = job;
    let to: Vec<_> = plan.recipients().iter().map(wording::address).collect();
    if !as_json {
        return format!("{}\n    by {creator}, to {}", wording::line(job), to.join(", "));
    }
    let row = serde_json::json!({
        "id": id, "name": plan.name, "schedule": plan.when, "timezone": plan.zone, "next_run": next_run,
        "is_paused": is_paused, "creator": creator, "audience": audience, "to": to, "task": plan.task,
    });
    row.to_string()
}
