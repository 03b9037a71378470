//! Skills, copied byte for byte, but for the source's own that nobody has changed.

use std::path::{Path, PathBuf};

use md5::{Digest, Md5};

use super::plan::{Left, Plan, children, name_of};
use crate::config::read_text;
use crate::model::Vendor;
use crate::platform::KINDS;
use crate::skill::{Bundle, Manifest};

const DEEPEST: usize = 7;

pub struct Found {
    pub name: String,
    /// Beneath the skills folder, there and here.
    pub path: PathBuf,
    /// With links followed.
    real: PathBuf,
}

impl Found {
    pub fn bundle(&self) -> Result<Bundle, String> {
        Bundle::read(self.real.parent().unwrap_or(&self.real), Path::new(self.real.file_name().unwrap_or_default()))
    }
}

/// With the variables that they declare, which the source passed to commands unless they were its own keys.
pub fn find(plan: &mut Plan) -> (Vec<Found>, Vec<String>) {
    let (mut skills, mut variables) = (Vec::<Found>::new(), Vec::new());
    for root in &plan.skill_folders {
        let stock = read_text(&root.join(".bundled_manifest")).unwrap_or_default();
        for (path, real) in folders(root, &mut plan.left) {
            let mut found = Found { name: name_of(&path), path, real };
            match load(&found) {
                Err(why) => plan.left.add(format!("the skill {}", root.join(&found.path).display()), why),
                Ok((bundle, _)) if stock.contains(&format!(":{}", stock_hash(&bundle))) => {
                    plan.left.add(found.name, "Hermes's stock skills, unchanged, and written for its own tools")
                }
                Ok((_, manifest)) if skills.iter().any(|first| first.name == manifest.name) => {
                    plan.left.add(format!("the skill {}", found.real.display()), "another of that name is carried")
                }
                Ok((_, manifest)) => {
                    found.name = manifest.name;
                    variables.extend(manifest.variables);
                    skills.push(found);
                }
            }
        }
    }
    variables.retain(|name| plan.env.contains_key(name) && !is_the_daemons(name));
    (skills, variables)
}

/// Whether a provider or a platform reads this variable.
pub fn is_the_daemons(name: &str) -> bool {
    Vendor::all().iter().any(|vendor| vendor.keys.iter().any(|key| key == name))
        || KINDS.iter().any(|kind| kind.credentials.iter().any(|credential| credential.key == name))
}

fn load(found: &Found) -> Result<(Bundle, Manifest), String> {
    let bundle = found.bundle()?;
    let manifest = Manifest::parse(&bundle.text(bundle.main_file()).ok_or("it is not UTF-8 text")?, &found.name)?;
    Ok((bundle, manifest))
}

fn folders(root: &Path, left: &mut Left) -> Vec<(PathBuf, PathBuf)> {
    let (mut found, mut waiting, mut visited) = (Vec::new(), vec![PathBuf::new()], Vec::new());
    while let Some(path) = waiting.pop() {
        let Some(real) = root.join(&path).canonicalize().ok().filter(|real| !visited.contains(real)) else { continue };
        let (inner, depth) = (children(&real), path.components().count());
        visited.push(real.clone());
        if depth > 0 && inner.iter().any(|file| name_of(file).eq_ignore_ascii_case("SKILL.md")) {
            found.push((path, real));
        } else if depth == DEEPEST {
            left.add(root.join(path).display().to_string(), "skills are not looked for any deeper");
        } else {
            let names = inner.iter().rev().filter(|inner| inner.is_dir()).map(|inner| name_of(inner));
            waiting.extend(names.filter(|name| !name.starts_with('.')).map(|name| path.join(name)));
        }
    }
    found
}

/// As Hermes's manifest has it: MD5 over each file's path and bytes.
fn stock_hash(bundle: &Bundle) -> String {
    let mut files = Vec::from_iter(&bundle.0);
    files.sort_by(|(a, _), (b, _)| Path::new(a).cmp(Path::new(b)));
    let digest =
        files.iter().fold(Md5::new(), |digest, (path, file)| digest.chain_update(path).chain_update(&file.bytes));
    hex::encode(digest.finalize())
}
