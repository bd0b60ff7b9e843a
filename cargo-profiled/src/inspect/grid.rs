//! Figures in columns, each row with a label at its end.

use profiler_report::text::hidden;

/// Labels come last, so that no name can push a column out of line.
#[derive(Default)]
pub struct Grid {
    lines: Vec<Line>,
}

enum Line {
    Heading(Vec<String>, String),
    Row(Vec<String>, String),
    Text(String),
}

fn owned(cells: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    cells.into_iter().map(Into::into).collect()
}

impl Grid {
    pub fn heading(&mut self, cells: impl IntoIterator<Item = impl Into<String>>, label: &str) {
        self.lines.push(Line::Heading(owned(cells), label.into()));
    }

    /// The label must be printable.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Into<String>>, label: &str) {
        self.lines.push(Line::Row(owned(cells), label.into()));
    }

    /// A line that has no columns.
    pub fn text(&mut self, text: impl Into<String>) {
        self.lines.push(Line::Text(text.into()));
    }

    /// Says how many of `all` rows are past the limit, if any.
    pub fn note_hidden(&mut self, all: usize, limit: usize) {
        self.lines.extend(hidden(all.saturating_sub(limit), "--rows all").map(Line::Text));
    }

    pub fn render(&self) -> String {
        let mut widths: Vec<usize> = Vec::new();
        for line in &self.lines {
            if let Line::Heading(cells, _) | Line::Row(cells, _) = line {
                widths.resize(widths.len().max(cells.len()), 0);
                widths.iter_mut().zip(cells).for_each(|(width, cell)| *width = cell.chars().count().max(*width));
            }
        }
        let mut text = String::new();
        for line in &self.lines {
            if let Line::Heading(cells, _) | Line::Row(cells, _) = line {
                text.extend(cells.iter().zip(&widths).map(|(cell, width)| format!("{cell:>width$}  ")));
            }
            let (Line::Heading(_, label) | Line::Row(_, label) | Line::Text(label)) = line;
            text.extend([label, "\n"]);
        }
        text
    }

    /// As GitHub's Markdown, with the labels first. Each heading starts a table.
    pub fn markdown(&self) -> String {
        let line = |line: &Line| match line {
            Line::Heading(cells, label) => {
                format!("\n| {label} | {} |\n|---|{}\n", cells.join(" | "), "--:|".repeat(cells.len()))
            }
            Line::Row(cells, label) => format!("| {} | {} |\n", code(label), cells.join(" | ")),
            Line::Text(text) if text.is_empty() => String::new(),
            Line::Text(text) => format!("\n{text}\n"),
        };
        self.lines.iter().map(line).collect::<String>().trim_start().into()
    }
}

/// Printable `text` as Markdown code, which nothing in it can end. Readers differ on how a table escapes `|`.
pub fn code(text: &str) -> String {
    let fence = "`".repeat(1 + text.split(|character| character != '`').map(str::len).max().unwrap_or(0));
    let padding = if fence.len() > 1 { " " } else { "" };
    format!("{fence}{padding}{}{padding}{fence}", text.replace('|', "\u{ff5c}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_and_labels_stay_text() {
        let mut grid = Grid::default();
        grid.heading(["time"], "name");
        grid.row(["10.0 µs"], "a|`b` <i>");
        assert_eq!(grid.render(), "   time  name\n10.0 µs  a|`b` <i>\n");
        assert_eq!(grid.markdown(), "| name | time |\n|---|--:|\n| `` a\u{ff5c}`b` <i> `` | 10.0 µs |\n");
    }
}
