//! A profile's files: `config.yaml`, `.env` and `SOUL.md`.
//! Invariant: a setting takes effect or fails by name, and nothing is written to the process environment.

mod access;
mod backends;
mod dotenv;
mod edit;
mod files;
pub mod front_matter;
mod home;
mod keys;
mod mask;
mod media;
mod models;
mod permissions;
mod profile;
mod program;
mod secrets;
mod sessions;
mod settings;
mod skills;
mod templates;
mod terminal;
mod values;
mod vault;
mod web;
mod yaml;

pub use access::*;
pub use backends::*;
pub use dotenv::is_name as is_secret_name;
pub use files::{create_private_dir, private_file, replace};
pub use home::{Environment, Home};
pub use keys::Keys;
pub use mask::{mask, root_cause};
pub use media::*;
pub use models::*;
pub use permissions::*;
pub use profile::{Profile, SetupError};
pub use program::own_program;
pub use secrets::Secrets;
pub use sessions::{Retention, SessionReset};
pub use settings::*;
pub use skills::*;
pub use templates::{TEMPLATES, Template};
pub use terminal::*;
pub use values::{Flag, HttpUrl, IdList, Zone};
pub use web::*;
pub use yaml::{ConfigFile, edited, parse_embedded, save_settings, setting};
