//! The small MCP server of `mcp_server.py`, set up for a profile.

use super::*;

pub const MCP_SERVER: &str = include_str!("mcp_server.py");

impl Gateway {
    /// `changes` are laid over its settings. Its argument marks its processes as this profile's.
    pub fn add_mcp_server(&mut self, name: &str, changes: Value) {
        self.write(&format!("mcp/{name}/server.py"), MCP_SERVER);
        let mut settings = json!({"command": "python3", "args": ["server.py", self.home()]});
        merge(&mut settings, changes);
        self.configure(json!({"mcp_servers": {name: settings}}));
    }

    pub fn mcp_processes(&self) -> usize {
        let wanted = format!("server.py\0{}\0", self.home().display());
        let commands = std::fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path().join("cmdline"));
        commands.filter(|file| std::fs::read(file).is_ok_and(|command| command.ends_with(wanted.as_bytes()))).count()
    }
}
