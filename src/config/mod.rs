//! A profile's files: `config.yaml`, `.env` and `SOUL.md`.
//! Invariant: a setting takes effect or fails by name, and nothing is written to the process environment.

mod dotenv;
mod files;
mod keys;
mod mask;
mod models;
mod permissions;
mod profile;
mod program;
mod secrets;
mod settings;
mod terminal;
mod values;
mod web;
mod yaml;

pub use dotenv::is_name as is_secret_name;
pub use files::{create_private_dir, private_file};
pub use keys::Keys;
pub use mask::{mask, root_cause};
pub use models::*;
pub use permissions::*;
pub use profile::{Environment, Home, Profile, SetupError};
pub use program::own_program;
pub use secrets::Secrets;
pub use settings::*;
pub use terminal::*;
pub use values::{Flag, HttpUrl, IdList, Zone};
pub use web::*;
pub use yaml::{ConfigFile, parse_embedded};
