//! The shell programs that run on a host. They need POSIX `sh` and what BusyBox has.

use secrecy::ExposeSecret;

use crate::config::is_secret_name;
use crate::sandbox::{Command, SandboxError};

/// Runs one line of its input. It has nothing that a login shell such as fish or csh would read inside single quotes.
pub const BOOT: &str = r#"IFS= read -r line && eval "$line""#;
/// Begins a mark, which is this, the program's id, a word and a newline.
pub const MARK_START: u8 = 0x1e;
pub const ACKNOWLEDGED: u8 = 0x06;

/// Prints the marks `start`, its exit code and `end` among its output.
pub struct Program {
    pub id: String,
    body: String,
}

impl Program {
    fn of(body: String) -> Self {
        Self { id: format!("{:032x}", fastrand::u128(..)), body }
    }

    /// For a script of our own, which ends by itself and reads the shell's input directly.
    pub fn plain(script: &str) -> Self {
        Self::of(format!("({script}) 2>&1\nmark $?\nmark end"))
    }

    pub fn supervised(command: &Command) -> Result<Self, SandboxError> {
        let mut run = vec![
            // Models write for Bash.
            r#"if shell=$(command -v bash); then set -- "$shell" --norc; else set -- "$(command -v sh)"; fi"#.into(),
            r#"export TALARIA_COMMAND="$id""#.into(),
        ];
        if let Some(workdir) = &command.workdir {
            run.push(format!("cd {} || exit", path(workdir)?));
        }
        for (name, value) in &command.env {
            if !is_secret_name(name) {
                return Err(SandboxError(format!("`{name}` cannot be the name of an environment variable")));
            }
            run.push(format!("export {}={}", checked(name)?, checked(value.expose_secret())?));
        }
        run.push(format!(r#"exec "$@" -c {}"#, checked(&command.script)?));
        Ok(Self::of(format!("run() {{\n{}\n}}\n{}", run.join("\n"), include_str!("supervise.sh"))))
    }

    /// Two lines for `BOOT`. The first gives the second a process group of its own, which it can then kill.
    pub fn lines(&self, folder: &str) -> String {
        let Self { id, body } = self;
        let (boot, folder) = (quote(BOOT), spelled(folder));
        let program = format!(
            "id={id}\nmark() {{ printf '\\{MARK_START:03o}%s%s\\n' $id $1; }}\n\
             (umask 077; mkdir -p {folder}) && cd {folder} || exit\nmark start\n{body}"
        );
        format!(
            "if command -v setsid >/dev/null; then setsid sh -c {boot}; exit; else {BOOT}; fi\n\
             eval \"$(printf %b '{}')\"\n",
            escaped(program.as_bytes())
        )
    }
}

/// Prints the size, and then the content in Base64.
pub fn read(file: &str, limit: u64) -> Result<String, SandboxError> {
    let (too_large, limit) = (too_large(limit), limit.min(i64::MAX.unsigned_abs() - 1));
    Ok(format!(
        r#"file={}
        [ -e "$file" ] || {{ echo 'No such file or directory'; exit 1; }}
        [ -f "$file" ] || {{ echo 'it is not a regular file'; exit 1; }}
        size=$(wc -c <"$file") || exit
        [ $size -le {limit} ] || {{ echo '{too_large}'; exit 1; }}
        echo $size
        head -c {} <"$file" | base64"#,
        path(file)?,
        limit + 1
    ))
}

pub fn too_large(limit: u64) -> String {
    format!("it is larger than {limit} bytes")
}

/// The file is untouched until all has arrived, and is then filled in place so that it keeps its mode and links.
/// Refusals wait for the content too, since a shell that ends with input unread can lose its last output.
pub fn write(file: &str, size: usize) -> Result<String, SandboxError> {
    Ok(format!(
        r#"file={}
        draft=$(mktemp) || exit
        trap 'rm -f "$draft"' EXIT
        cat >"$draft" || exit
        [ -f "$file" ] || [ ! -e "$file" ] || {{ echo 'it is not a regular file'; exit 1; }}
        mkdir -p "${{file%/*}}/" || exit
        [ $(wc -c <"$draft") -eq {size} ] || {{ echo 'it arrived incomplete'; exit 1; }}
        cat "$draft" >"$file""#,
        path(file)?
    ))
}

/// One line of printable ASCII without a single quote, which `printf %b` turns back into these bytes.
pub fn escaped(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut line, &byte| {
        match byte {
            b' '..=b'~' if !b"\\'".contains(&byte) => line.push(byte.into()),
            _ => line.push_str(&format!("\\0{byte:03o}")),
        }
        line
    })
}

pub fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn checked(text: &str) -> Result<String, SandboxError> {
    without_nul(text).map(quote)
}

fn path(text: &str) -> Result<String, SandboxError> {
    without_nul(text).map(spelled)
}

fn without_nul(text: &str) -> Result<&str, SandboxError> {
    if text.contains('\0') { Err(SandboxError("a shell cannot be given a NUL character".into())) } else { Ok(text) }
}

/// A path as one word that cannot be taken for an option.
fn spelled(path: &str) -> String {
    match path.strip_prefix('~') {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => format!("\"$HOME\"{}", quote(rest)),
        _ if path.starts_with('/') => quote(path),
        _ => quote(&format!("./{path}")),
    }
}
