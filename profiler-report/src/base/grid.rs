//! Figures in columns, each row with a label at its end.

use super::shortening::fitted;
use super::text::hidden;
use super::vec_of;

/// Where names are shortened and there is no terminal, rows are kept within this.
const COLUMNS: usize = 120;

/// What a report is shown on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Screen {
    /// Whether to use colours.
    pub colour: bool,
    /// The width, if it is a terminal.
    pub columns: Option<usize>,
}

/// Labels come last, so that no name can push a column out of line.
#[derive(Default)]
pub struct Grid {
    /// Whether to shorten labels even where there is no terminal.
    pub shortens: bool,
    /// The blocks of lines before the last, each of which has columns of its own.
    earlier: Vec<Block>,
    block: Block,
}

#[derive(Default)]
struct Block {
    least_widths: Vec<usize>,
    /// The columns to do without where over a tenth of the names have no room, in that order.
    spare: Vec<usize>,
    lines: Vec<Line>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Heading,
    Row,
    HotRow,
    Text,
    Note,
}

/// A line of a [`Grid`].
pub struct Line {
    role: Role,
    cells: Vec<String>,
    /// What is before the label, the label, and what is after it.
    text: [String; 3],
}

fn length(text: &str) -> usize {
    text.chars().count()
}

/// `text` in lines of at most `room`, as far as its words allow. Those after the first are indented.
fn wrapped(text: &str, room: usize) -> Vec<String> {
    let margin = (length(text) - length(text.trim_start())).min(room / 2);
    let (mut lines, indent) = (vec![" ".repeat(margin)], margin + 2);
    for word in text.trim_start().split_inclusive(' ') {
        match lines.last_mut() {
            Some(line) if length(line) + length(word.trim_end()) <= room || line.trim().is_empty() => *line += word,
            _ => lines.push(format!("{:indent$}{word}", "")),
        }
    }
    lines.iter_mut().for_each(|line| line.truncate(line.trim_end().len()));
    lines
}

impl Line {
    /// Puts text around the label, which is never shortened.
    #[inline(never)]
    pub fn between(&mut self, before: &str, after: &str) -> &mut Line {
        (self.text[0], self.text[2]) = (before.into(), after.into());
        self
    }

    /// Makes the figures of a row stand out, if it `is_hot`.
    pub(crate) fn hot_if(&mut self, is_hot: bool) {
        self.role = if is_hot { Role::HotRow } else { self.role };
    }

    fn has_figures(&self) -> bool {
        self.cells.iter().any(|cell| !cell.is_empty())
    }

    /// What follows its figures, as short as it need be for `room`, if it can be.
    fn words(&self, room: usize) -> String {
        let [before, label, after] = &self.text;
        let around = length(before) + length(after);
        let label = match Some(fitted(label, room.saturating_sub(around))).filter(|own| length(own) + around <= room) {
            _ if !matches!(self.role, Role::Row | Role::HotRow) => label.clone(),
            Some(short) => short,
            // The rest takes another line in any case.
            None => fitted(label, room.saturating_sub(length(before))),
        };
        format!("{before}{label}{after}")
    }

    /// A line without figures starts no later than `margin`.
    #[inline(never)]
    fn render(&self, widths: &[usize], margin: usize, columns: usize, screen: Screen) -> String {
        let painted = |code: &str, text: &str| match screen.colour && !text.is_empty() {
            true => format!("\x1b[{code}m{text}\x1b[0m"),
            false => text.into(),
        };
        let cells = self.cells.iter().zip(widths).filter(|own| *own.1 > 0);
        let mut figures = String::from_iter(cells.map(|(cell, width)| format!("{cell:>width$}  ")));
        let words = self.words(columns.saturating_sub(length(&figures)));
        if !self.has_figures() {
            figures.truncate(margin);
        }
        let room = screen.columns.map_or(usize::MAX, |columns| columns.saturating_sub(length(&figures)));
        let mut lines = if length(&words) <= room { vec![words] } else { wrapped(&words, room) };
        // A name that is too long to stand beside its figures goes under them.
        if length(&lines[0]) > room && self.has_figures() {
            lines.insert(0, String::new());
        }
        lines.iter_mut().filter(|line| length(line) > room).for_each(|line| *line = line.trim_start().into());
        let line = |(position, text): (usize, &String)| {
            let indent = " ".repeat(length(&figures).min(columns.saturating_sub(length(text))));
            let start = if position == 0 { &figures } else { &indent };
            let start = if text.is_empty() { start.trim_end() } else { start };
            match self.role {
                Role::Heading => painted("1", &format!("{start}{text}")),
                Role::HotRow => painted("1;31", start) + text,
                Role::Note => painted("2", text),
                Role::Row | Role::Text => format!("{start}{text}"),
            }
        };
        lines.iter().enumerate().map(|own| line(own) + "\n").collect()
    }
}

impl Block {
    /// The width of each column, or 0 for one that is left out. On a narrow terminal they have no padding.
    #[inline(never)]
    fn widths(&self, columns: Option<usize>) -> Vec<usize> {
        let count = self.lines.iter().map(|line| line.cells.len()).max().unwrap_or(0);
        let cells = |column: usize| self.lines.iter().filter_map(move |line| line.cells.get(column));
        let mut tight = vec_of((0..count).map(|column| cells(column).fold(1, |most, own| length(own).max(most))));
        let padded = (0..count).map(|column| tight[column].max(*self.least_widths.get(column).unwrap_or(&0)));
        let Some(columns) = columns.filter(|&own| own < COLUMNS) else { return vec_of(padded) };
        let rows = || self.lines.iter().filter(|line| line.has_figures() && line.role != Role::Heading);
        let fits = |widths: &[usize]| {
            let room = columns.saturating_sub(widths.iter().filter(|&&own| own > 0).map(|own| own + 2).sum());
            let is_too_long = |line: &&Line| length(&line.text[0]) + length(&fitted(&line.text[1], 0)) > room;
            rows().filter(is_too_long).count() <= rows().count() / 10
        };
        for &column in &self.spare {
            if !fits(&tight) {
                tight.get_mut(column).into_iter().for_each(|width| *width = 0);
            }
        }
        tight
    }
}

impl Grid {
    /// Starts a block of lines that has columns of its own, at least this wide.
    #[inline(never)]
    pub fn columns(&mut self, least_widths: &[usize]) {
        let block = Block { least_widths: least_widths.into(), ..Block::default() };
        self.earlier.push(std::mem::replace(&mut self.block, block));
    }

    /// Names the columns of this block that a narrow terminal can do without, the least useful first.
    pub fn spare(&mut self, columns: &[usize]) {
        self.block.spare = columns.into();
    }

    #[inline(never)]
    fn add(&mut self, role: Role, cells: Vec<String>, label: &str) -> &mut Line {
        let index = self.block.lines.len();
        self.block.lines.push(Line { role, cells, text: [String::new(), label.into(), String::new()] });
        &mut self.block.lines[index]
    }

    #[inline(never)]
    pub(crate) fn followed_by(mut self, other: Grid) -> Grid {
        self.earlier.push(std::mem::replace(&mut self.block, other.block));
        self.earlier.extend(other.earlier);
        self
    }

    fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.earlier.iter().chain([&self.block])
    }

    /// The names of the columns and of the labels.
    pub fn heading(&mut self, cells: impl IntoIterator<Item = impl Into<String>>, label: &str) {
        self.add(Role::Heading, vec_of(cells.into_iter().map(Into::into)), label);
    }

    /// A heading that has no columns.
    #[inline(never)]
    pub fn title(&mut self, text: &str) {
        self.add(Role::Heading, Vec::new(), text);
    }

    /// Says which part of a run follows, unless `selection` is empty.
    pub fn name_selection(&mut self, selection: &str) {
        if !selection.is_empty() {
            self.title(&format!("Only {selection}:"));
        }
    }

    /// The label must be printable.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Into<String>>, label: &str) -> &mut Line {
        self.add(Role::Row, vec_of(cells.into_iter().map(Into::into)), label)
    }

    /// A line that has no columns.
    pub fn text(&mut self, text: impl AsRef<str>) {
        self.add(Role::Text, Vec::new(), text.as_ref());
    }

    /// The same, of less weight.
    pub fn note(&mut self, text: impl AsRef<str>) {
        self.add(Role::Note, Vec::new(), text.as_ref());
    }

    /// Says how many of `all` rows are past the limit of a command, if any.
    pub fn note_hidden(&mut self, all: usize, limit: usize) {
        hidden(all.saturating_sub(limit), "--rows all").inspect(|sentence| self.note(sentence));
    }

    pub(crate) fn lines(&self) -> usize {
        self.blocks().map(|block| block.lines.len()).sum()
    }

    /// As plain text.
    pub fn render(&self) -> String {
        self.render_on(Screen::default())
    }

    /// As text for that screen.
    pub fn render_on(&self, screen: Screen) -> String {
        let columns = screen.columns.unwrap_or(if self.shortens { COLUMNS } else { usize::MAX });
        let block = |block: &Block| {
            let widths = block.widths(screen.columns);
            let remarks = block.lines.iter().filter(|line| !line.cells.is_empty() && !line.has_figures());
            let margin =
                columns.saturating_sub(remarks.map(|line| length(&line.text.concat())).max().unwrap_or(0)).max(2);
            String::from_iter(block.lines.iter().map(|line| line.render(&widths, margin, columns, screen)))
        };
        self.blocks().map(block).collect()
    }

    /// As GitHub's Markdown, with the labels first. Each heading starts a table.
    #[cfg(any(feature = "tool", test))]
    pub fn markdown(&self) -> String {
        let line = |Line { role, cells, text }: &Line| match (role, &text.concat()) {
            (_, label) if cells.is_empty() && label.is_empty() => String::new(),
            (_, label) if cells.is_empty() => format!("\n{label}\n"),
            (Role::Heading, label) => {
                format!("\n| {label} | {} |\n|---|{}\n", cells.join(" | "), "--:|".repeat(cells.len()))
            }
            (_, label) => format!("| {} | {} |\n", code(label), cells.join(" | ")),
        };
        self.blocks().flat_map(|block| &block.lines).map(line).collect::<String>().trim_start().into()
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

    fn on_terminal(columns: usize) -> String {
        let mut grid = Grid::default();
        grid.columns(&[8, 8]);
        grid.spare(&[1]);
        grid.heading(["self", "per call"], "function");
        grid.row(["2 s", "1 ms"], "app::journal::Segment<T>::checksum (src/journal.rs:7)").between("", " [partial]");
        grid.row(["", ""], "").between("  50% in Regex::new, called at line 9", "");
        grid.note("A share may be off by 3 points.");
        grid.render_on(Screen { colour: false, columns: Some(columns) })
    }

    #[test]
    fn a_narrow_terminal_loses_padding_then_columns_and_no_word() {
        let expected = "self  function
 2 s  Segment::checksum
        [partial]
    50% in Regex::new,
      called at line 9
A share may be off by 3
  points.
";
        assert_eq!(on_terminal(26), expected);
        for columns in 17..130 {
            let text = on_terminal(columns);
            assert!(text.lines().all(|line| length(line) <= columns), "{columns}:\n{text}");
            assert!(
                ["::checksum", "Segment", "2 s", "[partial]", "Regex::new,"].iter().all(|own| text.contains(own)),
                "{text}"
            );
        }
    }
}
