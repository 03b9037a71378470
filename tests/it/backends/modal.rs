//! The real Python child, with a stand-in for the `modal` package.

use super::*;

pub struct Modal(TempDir);

impl Modal {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        std::fs::write(folder.path().join("modal.py"), include_str!("modal_stand_in.py")).unwrap();
        let python = set_up(folder.path(), "python3 -c 'import sys; print(sys.executable)'");
        write_program(folder.path(), &format!(r#"PYTHONPATH=${{0%/*}} exec {} "$@""#, python.trim()));
        Self(folder)
    }
}

#[async_trait]
impl Site for Modal {
    fn settings(&self) -> Value {
        json!({"backend": "modal", "modal": {"python": self.0.path().join("program")}})
    }

    fn secrets(&self) -> Vec<(&str, &str)> {
        vec![("MODAL_TOKEN_ID", "ak-stand-in-id"), ("MODAL_TOKEN_SECRET", "as-stand-in-secret")]
    }

    async fn go_down(&mut self) -> [&'static str; 2] {
        set_up(self.0.path(), "rm -rf sandboxes; touch down");
        ["Modal is down", "MODAL_TOKEN_ID"]
    }

    async fn come_back(&mut self) {
        set_up(self.0.path(), "rm down");
    }
}
