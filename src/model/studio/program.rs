//! A program of the owner's that turns one file into another. What people wrote reaches it as a file and never as an
//! argument, and no shell stands between.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;
use tokio::process::Command;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use crate::config::Environment;
use crate::message::text::{head_and_tail, one_line};
use crate::model::{Failure, ModelError};

const TIME_LIMIT: Duration = Duration::from_secs(300);
const LARGEST_OUTPUT: u64 = 64 << 20;

pub struct Program {
    /// Under `media`.
    key: &'static str,
    program: String,
    arguments: Vec<String>,
    search_path: String,
    /// One run of a local model takes all the processor that there is.
    place: Semaphore,
}

impl Program {
    pub fn new(key: &'static str, program: &str, arguments: &[String]) -> Self {
        let (program, arguments) = (program.to_owned(), arguments.to_vec());
        let search_path = Environment::of_process().get("PATH").unwrap_or("/usr/local/bin:/usr/bin:/bin").to_owned();
        Self { key, program, arguments, search_path, place: Semaphore::new(1) }
    }

    pub fn label(&self) -> String {
        format!("{} {}", self.program, self.arguments.join(" "))
    }

    /// The input is both standard input and the file `{input}`. The result is the file `{output}` if an argument names
    /// that, and else standard output.
    pub async fn run(&self, input_name: &str, input: &[u8], output_extension: &str) -> Result<Vec<u8>, ModelError> {
        let _place = self.place.acquire().await;
        let run = tokio::time::timeout(TIME_LIMIT, self.in_a_folder(input_name, input, output_extension)).await;
        run.unwrap_or_else(|_| Err(io::Error::other(format!("it ran for over {} seconds", TIME_LIMIT.as_secs()))))
            .map_err(|error| {
                let mut error = Failure::Unavailable.because(format!("{} failed: {error}", self.program));
                error.problem.fix = format!("check media.{}.command in config.yaml", self.key);
                error
            })
    }

    async fn in_a_folder(&self, input_name: &str, input: &[u8], output_extension: &str) -> io::Result<Vec<u8>> {
        let (input_name, input) = (format!("in-{input_name}"), input.to_vec());
        let (folder, input_path, [stdin, stdout, stderr]) = spawn_blocking(move || {
            let folder = private_folder()?;
            let [input_path, stdout, stderr] = [&input_name, "stdout", "stderr"].map(|name| folder.path().join(name));
            std::fs::write(&input_path, input)?;
            let streams = [File::open(&input_path)?, File::create(stdout)?, File::create(stderr)?];
            io::Result::Ok((folder, input_path, streams))
        })
        .await??;
        let names_output = self.arguments.iter().any(|argument| argument.contains("{output}"));
        let output_path =
            folder.path().join(if names_output { format!("out.{output_extension}") } else { "stdout".into() });
        let fill = |argument: &String| {
            argument
                .replace("{input}", &input_path.to_string_lossy())
                .replace("{output}", &output_path.to_string_lossy())
        };
        let mut child = Command::new(&self.program)
            .args(self.arguments.iter().map(fill))
            .env_clear()
            .env("PATH", &self.search_path)
            .env("HOME", folder.path())
            .current_dir(folder.path())
            .stdin(Stdio::from(stdin))
            .stdout(stdout)
            .stderr(stderr)
            .process_group(0)
            .spawn()?;
        let group = Group(child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)));
        let status = child.wait().await?;
        drop(group);
        spawn_blocking(move || {
            if status.success() {
                return read(&output_path);
            }
            let complaint = String::from_utf8_lossy(&read(&folder.path().join("stderr"))?).into_owned();
            Err(io::Error::other(format!("{status}: {}", one_line(&head_and_tail(&complaint, 240), 300))))
        })
        .await?
    }
}

fn private_folder() -> io::Result<TempDir> {
    tempfile::Builder::new().permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700)).tempdir()
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let size = File::open(path)?.take(LARGEST_OUTPUT + 1).read_to_end(&mut bytes)?;
    if size as u64 > LARGEST_OUTPUT { Err(io::Error::other("its output is too large")) } else { Ok(bytes) }
}

/// Dropping it, as `/stop` does, kills the program and what it started.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}
