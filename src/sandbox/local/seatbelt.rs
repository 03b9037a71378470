//! macOS's sandbox, which is a profile that `sandbox-exec` applies to the launcher and so to all it starts.

use std::path::Path;

use super::plan::Plan;
use super::view::Access;

pub const PROGRAM: &str = "/usr/bin/sandbox-exec";

const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata ipc-posix-sem)
(deny sysctl-read (sysctl-name-prefix "kern.proc"))
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.trustd.agent"))
(allow file-read* (literal "/" "/dev/random" "/dev/urandom" "/dev/zero"))
(allow file-read* (subpath "/private/var/db/timezone" "/private/var/select" "/System/Volumes/Preboot/Cryptexes"))
(allow file-read* file-write-data (literal "/dev/null") (subpath "/dev/fd"))
"#;

/// Paths go as parameters, so that none needs quoting.
pub fn arguments(plan: &Plan, launcher: &Path) -> Vec<String> {
    let (mut profile, mut arguments) = (BASE.to_owned(), Vec::new());
    let grants = plan.view.grants.iter().map(|grant| (&*grant.path, grant.access));
    let grants = grants.chain([(&*plan.view.scratch, Access::Write), (launcher, Access::Programs)]);
    for (n, (path, access)) in grants.enumerate() {
        let writing = if access == Access::Write { "file-write*" } else { "" };
        profile += &format!("(allow file-read* file-map-executable {writing} (subpath (param \"P{n}\")))\n");
        arguments.push(format!("-DP{n}={}", path.display()));
    }
    if let Some(port) = plan.proxy_port {
        profile += &format!("(allow network-outbound (remote tcp \"localhost:{port}\"))\n");
    }
    arguments.extend(["-p".into(), profile, launcher.display().to_string()]);
    arguments
}
