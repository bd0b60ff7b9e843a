//! Stands in for `symbols` in a build that leaves samples to the tool.

impl crate::Profile {
    /// Does nothing.
    pub fn resolve_samples(&mut self, _: &[std::path::PathBuf]) -> Option<String> {
        None
    }
}
