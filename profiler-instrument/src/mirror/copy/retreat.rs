//! Taking back what the compiler or the linker rejects in a copy, and telling the user what is left without probes.

use super::{File, Mirror, identity};
use crate::mirror::diagnostics::Error;

impl Mirror<'_> {
    /// Takes out the allocator that was added if `errors` show that the program has one, and says whether it did.
    /// Only the compiler can tell: the other may be in a dependency, or behind a `cfg`.
    pub fn yield_to_other_allocator(&mut self, errors: &[Error]) -> bool {
        let clashes = self.adds_allocator && errors.iter().any(|error| error.message.contains("global allocator"));
        if clashes {
            self.adds_allocator = false;
            self.files.iter_mut().for_each(|file| file.is_written = false);
        }
        clashes
    }

    /// The same for C functions, such as `malloc`. The linker prefers the program's, but one object file cannot have both.
    pub fn yield_to_own_c_functions(&mut self, errors: &[Error]) -> bool {
        let is_defined_twice = |name: &str| {
            let signs = [format!("{name} changed binding"), format!("'{name}' is already defined")];
            errors.iter().any(|error| signs.iter().any(|sign| error.message.contains(sign)))
        };
        let clashing = self.interposed.iter().position(|group| group.split(' ').any(is_defined_twice));
        if let Some(group) = clashing {
            self.interposed.remove(group);
            self.files.iter_mut().for_each(|file| file.is_written = false);
        }
        clashing.is_some()
    }

    /// Stops wrapping C functions if the linker's `messages` miss the runtime, and says whether it did. A crate that a
    /// `#![cfg]` empties loses the line that names the runtime too.
    pub fn do_without_wrapping(&mut self, messages: &[String]) -> bool {
        let misses_runtime = |line: &String| ["symbol: __wrap_", "to `__wrap_"].iter().any(|sign| line.contains(sign));
        messages.iter().any(misses_runtime) && std::mem::take(&mut self.wraps_c_functions)
    }

    /// Takes out the probe that each of `errors` points to, and says whether there was any.
    pub fn leave_out(&mut self, errors: &[Error]) -> bool {
        let mut any = false;
        for error in errors {
            let culprit = error.places.iter().find_map(|(name, line)| {
                let is_meant = |file: &File| {
                    [&file.path, &self.copy_of(&file.path)].iter().any(|path| identity(path) == identity(name.as_ref()))
                };
                let by_name = self.files.iter().position(|file| file.name == *name);
                let index = by_name.or_else(|| self.files.iter().position(is_meant))?;
                let around =
                    self.files[index].findings.sites.iter().filter(|site| (site.line..=site.last_line).contains(line));
                Some((index, around.min_by_key(|site| site.last_line - site.line)?.clone()))
            });
            if let Some((index, site)) = culprit {
                let file = &mut self.files[index];
                if file.findings.moved.contains(&site) {
                    file.unmovable.push(site);
                } else if !file.left_out.iter().any(|(left_out, _)| *left_out == site) {
                    file.left_out.push((site, error.message.clone()));
                }
                (file.is_written, any) = (false, true);
            }
        }
        any
    }

    /// What has no probes though the user might expect some, a line each.
    pub fn warnings(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for file @ File { name, .. } in &self.files {
            lines.extend(file.omission.map(|reason| format!("not profiled: {name}: {reason}")));
            for (site, reason) in &file.left_out {
                let site_name = site.name.trim_start_matches("::");
                let what = if site_name.is_empty() { "this function".into() } else { format!("`{site_name}`") };
                let line = site.line;
                lines.push(format!("not counted: {name}:{line}: {what} does not compile with a probe ({reason})"));
            }
            for (callee, line) in
                file.findings.hidden.iter().filter(|(callee, _)| !self.survey.function_macros.contains(callee))
            {
                lines.push(format!("not counted: {name}:{line}: functions inside `{callee}!` get no probes"));
            }
        }
        lines
    }
}
