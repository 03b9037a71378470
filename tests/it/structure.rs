//! The repository's own rules.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use talaria::config::Home;
use talaria::daemon;

use crate::support::*;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn sources(dir: &Path) -> Vec<(PathBuf, String)> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(
            |path| if path.is_dir() { sources(&path) } else { vec![(path.clone(), fs::read_to_string(path).unwrap())] },
        )
        .collect()
}

/// The numbered list in `lib.rs`, top layer first.
fn layers() -> Vec<Vec<String>> {
    let text = fs::read_to_string(root().join("src/lib.rs")).unwrap();
    let lines = text.lines().filter_map(|line| line.strip_prefix("//! 1. "));
    lines.map(|line| line.split(", ").map(|name| name.trim_matches(['[', '`', ']']).to_owned()).collect()).collect()
}

#[test]
fn a_module_uses_only_lower_layers() {
    let layers = layers();
    let folders = fs::read_dir(root().join("src")).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_dir());
    let folders: BTreeSet<String> = folders.map(|entry| entry.file_name().into_string().unwrap()).collect();
    assert_eq!(folders, layers.concat().into_iter().collect());
    for (depth, layer) in layers.iter().enumerate() {
        for module in layer {
            for (path, source) in sources(&root().join("src").join(module)) {
                // Neither of these would show which module is meant.
                assert_lacks(&source, &["crate::{", "super::super"]);
                assert!(
                    !(path.ends_with(format!("src/{module}/mod.rs")) && source.contains("use super::")),
                    "{path:?}"
                );
                for used in source
                    .split("crate::")
                    .skip(1)
                    .map(|rest| rest.split(|c: char| !c.is_alphanumeric()).next().unwrap())
                {
                    let is_lower = layers[depth + 1..].concat().iter().any(|lower| lower == used);
                    assert!(used == module || is_lower, "{path:?} uses {used}");
                }
            }
        }
    }
}

#[test]
fn each_library_stays_in_its_module() {
    for (library, module) in [
        ("rusqlite", "store"),
        ("teloxide::", "platform"),
        ("rmcp::", "plugin"),
        ("serde_yaml", "config"),
        ("dotenvy", "config"),
        ("std::env", "config"),
    ] {
        for (path, source) in sources(&root().join("src")) {
            assert!(
                !source.contains(library) || path.starts_with(root().join("src").join(module)),
                "{path:?} uses {library}"
            );
        }
    }
}

#[test]
fn there_is_one_crypto_provider() {
    assert_lacks(fs::read_to_string(root().join("Cargo.lock")).unwrap(), &["\"aws-lc-rs\"", "\"openssl-sys\""]);
}

#[tokio::test]
async fn the_example_config_loads_and_names_every_key() {
    let (gw, example) = (Gateway::prepare().await, fs::read_to_string(root().join("config.example.yaml")).unwrap());
    gw.write("config.yaml", &example);
    let profile = daemon::load(&Home::at(gw.home())).unwrap();
    daemon::Parts::of(&profile).map(drop).unwrap();

    // A platform's section turns it on, so all but Telegram's are commented out.
    let example = example.replace("\n  #~ ", "\n  ");
    gw.write("config.yaml", &example);
    daemon::Parts::of(&daemon::load(&Home::at(gw.home())).unwrap()).map(drop).unwrap();
    let example: Value = serde_yaml::from_str(&example).unwrap();
    let access_keys = talaria::config::Keys::of::<talaria::config::AccessSettings>().paths();
    let keys = daemon::config_keys().paths();
    assert!(keys.contains(&"platforms.telegram.require_mention".to_owned()));
    for key in keys {
        let within_platform = key.strip_prefix("platforms.").and_then(|rest| rest.split_once('.'));
        let shared = within_platform.filter(|(_, key)| access_keys.iter().any(|access| access == key));
        let key = shared.map_or(key.clone(), |(_, key)| format!("platforms.telegram.{key}"));
        let key = key.replace("fallback_models.", "model.").replace("side_model.", "model.");
        let key = key.replace("media.speech.", "media.transcription.").replace("media.images.", "media.transcription.");
        let key = key.replace("media.embeddings.", "media.transcription.");
        let key = ["deny", "ask", "allow"]
            .iter()
            .fold(key, |key, list| key.replace(&format!("permissions.{list}."), "permissions.deny.0."));
        let key = key.replace("jobs.", "jobs.0.").replace("webhooks.", "webhooks.0.");
        let key = key.replace(".groups.", ".groups.0.").replace(".bindings.", ".bindings.0.");
        assert!(example.pointer(&format!("/{}", key.replace('.', "/"))).is_some(), "the example lacks {key}");
    }
    let (shown, defaults) = (&profile.settings, talaria::config::Settings::default());
    assert_eq!(
        format!("{:?}", (&shown.limits, &shown.budgets, &shown.http)),
        format!("{:?}", (defaults.limits, defaults.budgets, defaults.http))
    );
}
