//! Where futures were suspended.

use super::Table;
use crate::base::OrderBy;
use crate::base::shortening::fitted;
use crate::base::text::{duration, grouped};
use std::cmp::Reverse;

impl Table<'_> {
    /// Says whether it has any rows. Waits for locks come first, as the others are mostly for work or for the clock.
    pub(super) fn awaits_section(&mut self) -> bool {
        let mut rows = self.profile.await_places();
        rows.retain(|own| self.selects(Some(own.function)));
        rows.retain(|own| !self.style.is_brief || self.is_notable(own.ns) && (own.is_lock || self.mostly_waited()));
        rows.order_by(|own| Reverse(own.is_lock && self.is_notable(own.ns)));
        rows.truncate(self.section_rows());
        for (position, own) in rows.iter().enumerate() {
            if position == 0 {
                self.grid.columns(&[9, 9]);
                self.grid.heading(["suspended", "times"], "at the .await in");
            }
            let holder = fitted(&self.profile.name_or(own.holder, "code without probes"), self.room_for_second_name());
            let cause = if own.is_lock { format!(", for a lock held by {holder}") } else { String::new() };
            let label = self.label_at(Some(own.function), own.line);
            self.grid.row([duration(own.ns), grouped(own.count)], &label).between("", &cause);
        }
        !rows.is_empty()
    }
}
