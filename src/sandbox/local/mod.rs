//! This machine. It refuses all work for as long as it cannot confine it.

use async_trait::async_trait;

use super::{Backend, Command, Confinement, Place, Process, SandboxError};

const WHY: &str = "this machine has no sandbox";

pub struct Local;

#[async_trait]
impl Backend for Local {
    async fn confinement(&self) -> Confinement {
        Confinement::None(WHY.into())
    }

    async fn spawn(&self, _: &Place, _: Command) -> Result<Process, SandboxError> {
        Err(SandboxError(WHY.into()))
    }

    async fn read(&self, _: &Place, _: &str, _: u64) -> Result<Vec<u8>, SandboxError> {
        Err(SandboxError(WHY.into()))
    }

    async fn write(&self, _: &Place, _: &str, _: &[u8]) -> Result<(), SandboxError> {
        Err(SandboxError(WHY.into()))
    }
}
