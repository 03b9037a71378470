//! A dry run is a real import into a copy, so the two cannot disagree.

use std::path::Path;

use crate::config::{Home, create_private_dir, private_file};
use crate::message::Problem;
use crate::store::Store;

/// A copy of all in a profile that bears on what an import does, but for its skills.
pub fn stage(real: &Home, scratch: &Path) -> Result<Home, Problem> {
    let copy = real.moved_to(scratch.join("home"))?;
    create_private_dir(copy.dir())?;
    let own =
        ["config.yaml", ".env", "SOUL.md", "secrets.age"].map(|name| (real.dir().join(name), copy.dir().join(name)));
    let key = (real.root().join("secret.key"), copy.root().join("secret.key"));
    for (from, to) in own.into_iter().chain([key]).filter(|(from, to)| from.exists() && !to.exists()) {
        let failed = |error| Problem::new(format!("cannot copy {}: {error}", from.display()), "let this user read it");
        std::fs::copy(&from, to).map_err(failed)?;
    }
    if real.database().exists() {
        private_file(&copy.database())?;
        Store::snapshot(&real.database(), &copy.database())?;
    }
    Ok(copy)
}
