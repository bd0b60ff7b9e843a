//! What a call of rustc links, and how.

use super::command::Rustc;
use std::env;
use std::path::Path;

impl Rustc {
    /// Whether the crate ends up as a program or a C library, with no other Rust crate on top of it.
    pub(super) fn links_a_program(&self) -> bool {
        self.values("--crate-type").all(|kind| ["bin", "cdylib", "staticlib"].contains(&kind))
    }

    pub(super) fn links_an_executable(&self) -> bool {
        self.values("--crate-type").all(|kind| kind == "bin")
    }

    /// Whether it links Rust's own libraries dynamically where it can.
    pub fn prefers_dynamic(&self) -> bool {
        self.values("-C").any(|setting| ["prefer-dynamic", "prefer-dynamic=yes"].contains(&setting))
    }

    /// This call, linked so that the program reaches the [wrapped](crate::wrapped) functions through the runtime.
    pub(super) fn wrapping(self) -> Rustc {
        // Otherwise the standard library may be in a file of its own, and the runtime's entry is hidden in another.
        let is_shared_runtime = |dependency: &str| dependency.contains("profiler_rt") && dependency.ends_with(".so");
        let is_static = !self.prefers_dynamic() && !self.values("--extern").any(is_shared_runtime);
        let target = self.values("--target").next().unwrap_or(env::consts::ARCH);
        let has_entry = self.is_for("linux") && ["x86_64", "aarch64"].iter().any(|chip| target.starts_with(chip));
        let is_linked = self.links_an_executable() || self.values("--crate-type").any(|kind| kind == "cdylib");
        if !(is_static && has_entry && is_linked) {
            return self;
        }
        // A library's own threads may run only functions that have no probe. The rest is its host's business.
        let functions = crate::wrapped::names().filter(|&name| self.links_an_executable() || name == "pthread_create");
        // The runtime's reference is weak, and so would not take the real function out of a static C library.
        let options = functions.map(|name| format!(" --wrap={name} --undefined=__wrap_{name} --undefined={name}"));
        let options = String::from_iter(options);
        match self.calls_linker_directly() {
            true => self.with("-C", format!("link-args={}", options.trim_start())),
            false => self.with("-C", format!("link-arg=-Wl{}", options.replace(' ', ","))),
        }
    }

    /// Whether rustc runs the linker itself, and not through a C compiler. It goes by the name in the same way.
    pub fn calls_linker_directly(&self) -> bool {
        let stem =
            self.codegen("linker").and_then(|linker| Path::new(linker).file_stem()?.to_str()).unwrap_or_default();
        match self.codegen("linker-flavor") {
            Some(flavour) => ["ld", "ld.lld", "gnu", "gnu-lld"].contains(&flavour),
            None => stem == "ld" || stem.ends_with("-ld") || ["lld", "rust-lld"].contains(&stem),
        }
    }

    /// Whether it links musl as a shared library, where its target would not by itself.
    pub fn has_shared_musl(&self) -> bool {
        let is_musl =
            self.values("--target").next().map_or(cfg!(target_env = "musl"), |target| target.contains("musl"));
        is_musl && self.values("-C").any(|own| own.starts_with("target-feature=") && own.contains("-crt-static"))
    }
}

#[cfg(test)]
mod tests {
    use super::super::command::tests::rustc;

    #[test]
    fn musl_is_shared_only_if_the_call_says_so() {
        let calls = ["-musl -Ctarget-feature=+avx,-crt-static", "-musl", "-gnu -C target-feature=-crt-static"];
        assert_eq!(
            calls.map(|rest| rustc(&format!("--target x86_64-linux{rest}")).has_shared_musl()),
            [true, false, false]
        );
    }
}
