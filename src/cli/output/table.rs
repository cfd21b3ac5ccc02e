//! Aligned tables that fit the terminal. Every cell is made harmless here.

use std::io::stdout;

use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, Table, presets::NOTHING};

use crate::text::controls::harmless;

const GAP: u16 = 2;

/// A row of a listing.
pub(in crate::cli) trait Tabular: Sized {
    /// What to say when there are no rows.
    const NONE: &str;

    fn columns() -> Vec<Column<Self>>;
}

pub(in crate::cli) struct Column<T> {
    heading: &'static str,
    layout: Layout,
    cell: fn(&T) -> String,
    /// A column with nothing but this is left out.
    usual: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Word,
    Number,
    Prose,
}

impl<T> Column<T> {
    /// Always stays on its row.
    pub(in crate::cli) fn word(heading: &'static str, cell: fn(&T) -> String) -> Self {
        Self { heading, layout: Layout::Word, cell, usual: "" }
    }

    pub(in crate::cli) fn number(heading: &'static str, cell: fn(&T) -> String) -> Self {
        Self { heading, layout: Layout::Number, cell, usual: "" }
    }

    /// Goes beneath its row on a narrow terminal.
    pub(in crate::cli) fn prose(heading: &'static str, cell: fn(&T) -> String) -> Self {
        Self { heading, layout: Layout::Prose, cell, usual: "" }
    }

    pub(in crate::cli) fn unless_all(self, usual: &'static str) -> Self {
        Self { usual, ..self }
    }
}

/// Leaves out the columns that would say nothing. Prose that does not fit beside a row goes beneath it.
pub(in crate::cli) fn table<T: Tabular>(rows: &[T]) -> String {
    let mut columns = T::columns();
    columns.retain(|column| rows.iter().any(|row| (column.cell)(row) != column.usual));
    let crowded_out = crowded_out(&columns, &grid(&columns.iter().collect::<Vec<_>>(), rows));
    let (beneath, beside): (Vec<_>, Vec<_>) = columns.iter().partition(|column| crowded_out.contains(&column.heading));

    let grid = grid(&beside, rows).trim_fmt();
    let mut grid_lines = grid.lines().map(str::to_owned);
    let mut lines = Vec::from_iter(grid_lines.next());
    for (line, row) in grid_lines.zip(rows) {
        lines.push(line);
        let notes =
            fields(beneath.iter().map(|column| (format!("  {}:", column.heading.to_lowercase()), (column.cell)(row))));
        lines.extend(notes.lines().map(str::to_owned));
    }
    lines.join("\n")
}

/// One line a row.
fn grid<T>(columns: &[&Column<T>], rows: &[T]) -> Table {
    let cell = |text: String| if text.is_empty() { "-".to_owned() } else { harmless(&text) };
    let mut grid = Table::new();
    grid.load_preset(NOTHING).set_header(columns.iter().map(|column| column.heading));
    grid.add_rows(rows.iter().map(|row| columns.iter().map(|column| cell((column.cell)(row)))));
    for (drawn, column) in grid.column_iter_mut().zip(columns) {
        drawn.set_padding((0, GAP));
        if column.layout == Layout::Number {
            drawn.set_cell_alignment(CellAlignment::Right);
        }
    }
    grid
}

/// The headings of the widest prose columns, as many as must go for the rest to fit the terminal.
fn crowded_out<T>(columns: &[Column<T>], grid: &Table) -> Vec<&'static str> {
    let Some(room) = terminal_width() else { return Vec::new() };
    let widths = grid.column_max_content_widths().into_iter().map(|width| usize::from(width) + usize::from(GAP));
    let mut excess = widths.clone().sum::<usize>().saturating_sub(usize::from(room) + usize::from(GAP));
    let mut prose: Vec<_> = widths.zip(columns).filter(|(_, column)| column.layout == Layout::Prose).collect();
    prose.sort_by_key(|&(width, _)| width);
    let mut headings = Vec::new();
    while excess > 0
        && let Some((width, column)) = prose.pop()
    {
        excess = excess.saturating_sub(width);
        headings.push(column.heading);
    }
    headings
}

/// Names and values, one pair a line. Leaves out empty values, and wraps the others.
pub(in crate::cli) fn fields(fields: impl IntoIterator<Item = (impl Into<String>, String)>) -> String {
    let filled = fields.into_iter().filter(|(_, value)| !value.is_empty());
    let mut fields = Vec::from_iter(filled.map(|(name, value)| (name.into(), value)));
    let command = terminal_width().and_then(|_| take_command(&mut fields.last_mut()?.1));
    let text = wrapped(&fields);
    match command {
        Some(command) => format!("{text}\n    {}", harmless(&command)),
        None => text,
    }
}

/// The command with which a remedy ends gets a line to itself, since one that was wrapped could not be pasted.
fn take_command(remedy: &mut String) -> Option<String> {
    const LEAD: &str = " run: ";
    let start = remedy.find(LEAD).filter(|_| !remedy.contains('\n'))? + LEAD.len();
    Some(remedy.split_off(start))
}

fn wrapped(fields: &[(String, String)]) -> String {
    let mut table = Table::new();
    table.load_preset(NOTHING);
    for (name, value) in fields {
        table.add_row([name.clone(), value.lines().map(harmless).collect::<Vec<_>>().join("\n")]);
    }
    if let Some(width) = terminal_width() {
        // The last column's gap is trimmed away.
        table.set_content_arrangement(ContentArrangement::Dynamic).set_width(width.saturating_add(GAP));
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, GAP));
    }
    table.set_constraints([ColumnConstraint::ContentWidth]).trim_fmt()
}

/// None in a pipe, where a row stays on one line for `grep`, unless `COLUMNS` asks otherwise.
fn terminal_width() -> Option<u16> {
    let asked = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    asked.or_else(|| terminal_size::terminal_size_of(stdout()).map(|(width, _)| width.0))
}
