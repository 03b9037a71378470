//! What each MCP server last offered, so that its tools can be found without starting it.

use rusqlite::params;

use super::{Result, Store};

impl Store {
    /// None if the server's settings were different then.
    pub async fn catalogue(&self, server: &str, settings: &str) -> Result<Option<String>> {
        let (server, settings) = (server.to_owned(), settings.to_owned());
        let select = "SELECT body FROM catalogues WHERE server = $1 AND settings = $2";
        self.read(move |sql| sql.first(select, params![server, settings], |row| row.get(0))).await
    }

    pub async fn set_catalogue(&self, server: &str, settings: &str, body: String) -> Result<()> {
        let (server, settings) = (server.to_owned(), settings.to_owned());
        let upsert = "INSERT INTO catalogues (server, settings, body) VALUES ($1, $2, $3)
                      ON CONFLICT (server) DO UPDATE SET settings = $2, body = $3";
        self.write(move |sql| sql.run(upsert, params![server, settings, body]).map(drop)).await
    }

    pub async fn remove_catalogue(&self, server: &str) -> Result<()> {
        let server = server.to_owned();
        self.write(move |sql| sql.run("DELETE FROM catalogues WHERE server = $1", params![server]).map(drop)).await
    }
}
