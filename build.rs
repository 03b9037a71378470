//! Has the linker put the code that every daemon runs in one place. Linux maps a program 64 KiB at a time, so that
//! code, if scattered, makes most of the rest resident too.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=link/hot_code.ld");
    let is = |name, value| var(name).is_ok_and(|set| set == value);
    // The default linkers take such a script; mold and gold do not.
    let has_own_linker =
        var("RUSTC_LINKER").is_ok() || var("CARGO_ENCODED_RUSTFLAGS").is_ok_and(|flags| flags.contains("link"));
    if is("PROFILE", "release") && is("CARGO_CFG_TARGET_OS", "linux") && !has_own_linker {
        println!("cargo::rustc-link-arg-bins=-T{}/link/hot_code.ld", env!("CARGO_MANIFEST_DIR"));
    }
}
