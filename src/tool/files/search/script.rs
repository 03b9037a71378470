//! The search as a shell script, for a backend that cannot run this program: `rg` if it is there, or `find` and `grep`.

use super::query::{LONGEST_LINE, Query, Report};
use crate::tool::ToolError;
use crate::tool::files::site::{operand, quoted};

/// More than the characters that are shown can take, so that no one sees where `cut` has cut.
const MOST_BYTES: usize = (2 * LONGEST_LINE + 2) * 4;
const LEAVES: &str = "the path is a link that leaves the workspace. Give the path that it leads to.";

pub fn for_query(query: &Query) -> Result<String, ToolError> {
    let (root, wanted) = (operand(query.path())?, query.lines_wanted().map_err(ToolError)?);
    let (rg_glob, find_glob) = match query.glob() {
        Some(glob) => (format!("-g {}", quoted(&glob)?), find_test(&glob)?),
        None => Default::default(),
    };
    let rg = format!("rg --no-config --no-require-git --sort path --crlf {rg_glob}");
    let find = format!("find {root} -name '.?*' ! -path {root} -prune -o -type f {find_glob}");
    let (options, unwanted) = match query.report() {
        Report::Names => (None, "^$"),
        Report::Lines { context } => (Some(format!("-n -C {context}")), "^--$"),
        Report::Files => (Some("-l".into()), "^$"),
        Report::Counts => (Some("-c".into()), ":0$"),
    };
    let (with_rg, without_rg) = match options {
        None => (format!("search() {{ {rg} --files {root}; }}"), format!("search() {{ {find} -print | sort; }}")),
        Some(options) => {
            // Trying the pattern on nothing tells a bad one from a file that cannot be read.
            let pattern = quoted(&query.pattern)?;
            let tried = format!("-e {pattern} /dev/null; [ $? -lt 2 ] || exit 1");
            (
                format!("{rg} {tried}\nsearch() {{ {rg} -H {options} -e {pattern} {root}; }}"),
                format!(
                    "syntax=-E; echo a | grep -qP a 2>/dev/null && syntax=-P\ngrep $syntax {tried}\n\
                     search() {{ {find} -print0 | sort -z | xargs -0 grep $syntax -IH {options} -e {pattern} /dev/null; }}"
                ),
            )
        }
    };
    // The search follows no link but its root. Where there is no sandbox, this keeps that one in bounds.
    let inside = if query.names_the_workspace() { r#""$(pwd -P)"/*"# } else { "*" };
    Ok(format!(
        "ls -d {root} >/dev/null || exit 1\n\
         case \"$(readlink -f {root})/\" in {inside}) ;; *) echo '{LEAVES}'; exit 1;; esac\n\
         if command -v rg >/dev/null; then\n{with_rg}\nelse\n{without_rg}\nfi\n\
         {{ search | tr -d '\\r' | cut -b -{MOST_BYTES} | grep -av -e '{unwanted}' | head -n {wanted}; }} 2>/dev/null\nexit 0"
    ))
}

fn find_test(glob: &str) -> Result<String, ToolError> {
    let glob = glob.trim_start_matches("**/").replace("**/", "*");
    Ok(if glob.contains('/') {
        format!("-path {}", quoted(&format!("*/{glob}"))?)
    } else {
        format!("-name {}", quoted(&glob)?)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn with_and_without_rg_it_answers_alike_and_runs_no_argument() {
        let dir = tempfile::tempdir().unwrap();
        for (path, text) in [("a.txt", "one\nit's $(echo x)\n"), ("-b c/d.md", "one\none\n"), (".e/f.txt", "one\n")] {
            std::fs::create_dir_all(dir.path().join(path).parent().unwrap()).unwrap();
            std::fs::write(dir.path().join(path), text).unwrap();
        }
        let outside = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(&outside, dir.path().join("link")).unwrap();
        for prelude in ["", "command() { return 1; }\n"] {
            let run = |query: Value| {
                let script = prelude.to_owned() + &for_query(&serde_json::from_value(query).unwrap()).unwrap();
                let output = std::process::Command::new("sh").args(["-c", &script]).current_dir(&dir).output().unwrap();
                output.status.success().then(|| String::from_utf8(output.stdout).unwrap().replace("./", ""))
            };
            for (query, answer) in [
                (json!({"pattern": r"'s \$\(echo", "context": 1}), Some("a.txt-1-one\na.txt:2:it's $(echo x)\n")),
                (json!({"pattern": "one", "path": "-b c", "output_mode": "count"}), Some("-b c/d.md:2\n")),
                (json!({"pattern": "one", "file_glob": "*.txt", "output_mode": "files_only"}), Some("a.txt\n")),
                (json!({"pattern": "one", "path": ".e"}), Some(".e/f.txt:1:one\n")),
                (json!({"pattern": "**/*.md", "target": "files"}), Some("-b c/d.md\n")),
                (json!({"pattern": "--help"}), Some("")),
                (json!({"pattern": "("}), None),
                (json!({"pattern": "one", "path": "nowhere"}), None),
                (json!({"pattern": "one", "path": "link"}), None),
            ] {
                assert_eq!(run(query.clone()).as_deref(), answer, "{prelude}{query}");
            }
        }
    }
}
