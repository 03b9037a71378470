//! What of this machine commands are given: the programs on the daemon's PATH, and what those need to run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::view::entries;
use crate::config::Environment;

const USUAL_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";
const SYSTEM: [&str; 12] = [
    "/usr",
    "/etc",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/sys/devices/system/cpu",
    "/System/Library",
    "/Library/Developer",
    "/Library/Frameworks",
];
/// What installers and version managers keep beside their `bin`. Credentials are kept there too, so it is a list.
const BESIDE_PROGRAMS: [&str; 12] = [
    "bin",
    "lib",
    "lib64",
    "libexec",
    "include",
    "pyvenv.cfg",
    "version",
    "versions",
    "installs",
    "plugins",
    "pyenv.d",
    "rbenv.d",
];
/// What more is needed, by a file that marks the kind of installation: Conda, Homebrew, Go and Java.
const BESIDE_MARKS: [(&str, &[&str]); 4] = [
    ("conda-meta", &["share", "ssl"]),
    ("Cellar", &["Cellar", "opt", "share", "etc/ca-certificates", "etc/openssl@3"]),
    ("go.env", &["go.env", "VERSION", "pkg", "src"]),
    ("jmods", &["conf", "release"]),
];
const HARMLESS_VARIABLES: [&str; 6] = ["LANG", "LC_ALL", "TZ", "USER", "LOGNAME", "JAVA_HOME"];
const CERTIFICATE_VARIABLES: [&str; 7] = [
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
];

pub struct Programs {
    pub paths: Vec<PathBuf>,
    pub env: Vec<(String, String)>,
    pub user_home: Option<PathBuf>,
}

impl Programs {
    pub fn find(environment: &Environment) -> Self {
        let user_home = environment.get("HOME").map(PathBuf::from);
        let path = environment.get("PATH").unwrap_or(USUAL_PATH);
        let mut env = vec![("PATH".to_owned(), path.to_owned()), ("LANG".to_owned(), "C.UTF-8".to_owned())];
        let passed = HARMLESS_VARIABLES.iter().chain(&CERTIFICATE_VARIABLES);
        env.extend(passed.filter_map(|name| Some((name.to_string(), environment.get(name)?.to_owned()))));

        let mut found = Search { user_home: user_home.as_deref(), paths: BTreeSet::new() };
        path.split(':').for_each(|folder| found.add_folder_on_path(Path::new(folder)));
        let mut paths = found.paths;
        paths.extend(CERTIFICATE_VARIABLES.iter().filter_map(|name| environment.get(name)).map(PathBuf::from));

        // Rustup looks for its toolchains under HOME, which for a command is the workspace.
        let rustup = environment.get("RUSTUP_HOME").map(PathBuf::from);
        if let Some(rustup) = rustup.or_else(|| Some(user_home.as_ref()?.join(".rustup"))).filter(|dir| dir.is_dir()) {
            paths.extend(["toolchains", "update-hashes", "settings.toml"].map(|name| rustup.join(name)));
            env.push(("RUSTUP_HOME".into(), rustup.display().to_string()));
        }
        let paths = SYSTEM.map(PathBuf::from).into_iter().chain(paths).filter(|path| path.exists()).collect();
        Self { paths, env, user_home }
    }
}

struct Search<'a> {
    user_home: Option<&'a Path>,
    paths: BTreeSet<PathBuf>,
}

impl Search<'_> {
    fn add_folder_on_path(&mut self, folder: &Path) {
        if !self.add_with_siblings(folder) {
            return;
        }
        // Installers such as pipx put only a link on the PATH.
        let links = entries(folder).filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
        for target in links.filter_map(|link| link.path().canonicalize().ok()).filter(|target| target.is_file()) {
            match target.parent().filter(|parent| parent.ends_with("bin")) {
                Some(bin) => drop(self.add_with_siblings(bin)),
                None => drop(self.paths.insert(target)),
            }
        }
    }

    /// Says whether the folder needed adding.
    fn add_with_siblings(&mut self, folder: &Path) -> bool {
        let holds_home =
            |folder: &Path| folder.parent().is_none() || self.user_home.is_some_and(|home| home.starts_with(folder));
        if folder.is_relative() || holds_home(folder) || SYSTEM.iter().any(|system| folder.starts_with(system)) {
            return false;
        }
        let is_conventional = ["bin", "sbin", "shims"].iter().any(|name| folder.ends_with(name));
        if let Some(prefix) = folder.parent().filter(|prefix| is_conventional && !holds_home(prefix)) {
            let marked = BESIDE_MARKS.iter().filter(|(mark, _)| prefix.join(mark).exists());
            let wanted = BESIDE_PROGRAMS.iter().chain(marked.flat_map(|(_, names)| *names));
            self.paths.extend(wanted.map(|name| prefix.join(name)));
        }
        self.paths.insert(folder.to_owned());
        true
    }
}
