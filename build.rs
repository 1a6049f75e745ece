//! Link settings that take about a third off each start of the program on GNU/Linux.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let has =
        |name, value| env::var(name).is_ok_and(|found| found.split(',').any(|item| item == value));
    let is_dynamic_glibc = has("CARGO_CFG_TARGET_OS", "linux")
        && has("CARGO_CFG_TARGET_ENV", "gnu")
        && !has("CARGO_CFG_TARGET_FEATURE", "crt-static");
    if is_dynamic_glibc {
        // With the unwinder linked in, libc is the only library left to load.
        println!(
            "cargo::rustc-link-arg-bins=-Wl,--push-state,--whole-archive,-lgcc_eh,--pop-state"
        );
        // SQLite's one call into the maths library would load that too.
        println!("cargo::rerun-if-changed=connect/lazy_log.c");
        for object in cc::Build::new().file("connect/lazy_log.c").compile_intermediates() {
            println!("cargo::rustc-link-arg-bins={}", object.display());
        }
        // At a fixed address nothing is relocated, so start-up does not grow with the binary.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        if has("PROFILE", "release") && uses_default_linker() {
            let root = env::var("CARGO_MANIFEST_DIR").expect("cargo sets it");
            println!("cargo::rerun-if-changed=connect/startup.ld");
            println!("cargo::rustc-link-arg-bins=-T{root}/connect/startup.ld");
        }
    }
}

/// Some other linkers, such as mold, take no script.
fn uses_default_linker() -> bool {
    env::var_os("RUSTC_LINKER").is_none()
        && !env::var("CARGO_ENCODED_RUSTFLAGS").is_ok_and(|flags| flags.contains("link"))
}
