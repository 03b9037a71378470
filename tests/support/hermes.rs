//! Homes of Hermes Agent: the one that version 0.19.0 wrote, and larger ones made from it.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, params};
use tempfile::TempDir;

use super::*;

/// Another program's home.
pub struct Source(pub TempDir);

impl Source {
    pub fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn hermes() -> Self {
        let (source, fixture) =
            (Self::empty(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/fixtures/hermes-home"));
        for (path, content) in files_in(&fixture) {
            source.write(&path.strip_prefix(&fixture).unwrap().to_str().unwrap().replace("dot.env", ".env"), content);
        }
        source
    }

    pub fn path(&self) -> &str {
        self.0.path().to_str().unwrap()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn database(&self, name: &str) -> Connection {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        Connection::open(path).unwrap()
    }

    /// Private chats of fifty people, in turns of a question, a call, its result and an answer.
    pub fn add_history(&self, sessions: usize, messages_each: usize) {
        let mut database = self.database("state.db");
        let (sql, mut random) = (database.transaction().unwrap(), fastrand::Rng::with_seed(1));
        let mut words =
            |count| String::from_iter((0..count).map(|_| format!("w{} ", random.u32(..200) * random.u32(..200))));
        let session = "INSERT INTO sessions (id, source, user_id, chat_id, chat_type, started_at) VALUES (?1, 'telegram', ?2, ?2, 'dm', 0)";
        let message = "INSERT INTO messages (session_id, role, content, tool_calls, tool_call_id, timestamp) VALUES (?1, ?2, ?3, ?4, ?5, ?6)";
        for id in 0..sessions {
            sql.execute(session, params![id.to_string(), (2000 + id % 50).to_string()]).unwrap();
            for n in 0..messages_each {
                let call = format!("c{}", n / 4);
                let calls =
                    || json!([{"id": call, "function": {"name": "terminal", "arguments": "{\"command\": \"ls\"}"}}]);
                let (role, text, calls) = match n % 4 {
                    0 => ("user", words(20), None),
                    1 => ("assistant", String::new(), Some(calls().to_string())),
                    2 => ("tool", words(150), None),
                    _ => ("assistant", words(80), None),
                };
                let row = params![id.to_string(), role, text, calls, call, 1.7e9 + (id * messages_each + n) as f64];
                sql.prepare_cached(message).unwrap().execute(row).unwrap();
            }
        }
        sql.commit().unwrap();
    }
}

/// Every file beneath a folder, in order.
pub fn files_in(dir: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let mut paths = Vec::from_iter(fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()));
    paths.sort();
    let files =
        |path: PathBuf| if path.is_dir() { files_in(&path) } else { vec![(path.clone(), fs::read(path).unwrap())] };
    paths.into_iter().flat_map(files).collect()
}

/// A home with nothing in it but a free port.
pub async fn vacant() -> Gateway {
    let gw = Gateway::prepare().await;
    gw.write("config.yaml", "# mine\nhttp: {listen: \"127.0.0.1:0\"}\n");
    gw.write(".env", "");
    gw
}
