//! Aligned tables that fit the terminal. Every cell is made harmless here.

use std::io::stdout;

use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, Table, Width, presets::NOTHING};

use crate::cli::failure::harmless;

const GAP: u16 = 2;
/// Wrapped any narrower, text is harder to read than a line that is too long.
const NARROWEST: u16 = 16;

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

#[derive(Clone, Copy)]
enum Layout {
    Word,
    Number,
    Prose,
}

impl<T> Column<T> {
    /// Never wrapped, so that it can be copied.
    pub(in crate::cli) fn word(heading: &'static str, cell: fn(&T) -> String) -> Self {
        Self { heading, layout: Layout::Word, cell, usual: "" }
    }

    pub(in crate::cli) fn number(heading: &'static str, cell: fn(&T) -> String) -> Self {
        Self { heading, layout: Layout::Number, cell, usual: "" }
    }

    /// Wrapped into the room that the other columns leave.
    pub(in crate::cli) fn prose(heading: &'static str, cell: fn(&T) -> String) -> Self {
        Self { heading, layout: Layout::Prose, cell, usual: "" }
    }

    pub(in crate::cli) fn unless_all(self, usual: &'static str) -> Self {
        Self { usual, ..self }
    }
}

/// Leaves out the columns that would say nothing.
pub(in crate::cli) fn table<T: Tabular>(rows: &[T]) -> String {
    let mut columns = T::columns();
    columns.retain(|column| rows.iter().any(|row| (column.cell)(row) != column.usual));
    let cell = |text: String| if text.is_empty() { "-".to_owned() } else { harmless(&text) };

    let mut table = Table::new();
    table.set_header(columns.iter().map(|column| column.heading));
    table.add_rows(rows.iter().map(|row| columns.iter().map(|column| cell((column.cell)(row)))));
    render(table, columns.iter().map(|column| column.layout))
}

/// Names and values, one pair a line. Leaves out empty values, and keeps the lines of the others.
pub(in crate::cli) fn fields(fields: impl IntoIterator<Item = (&'static str, String)>) -> String {
    let mut table = Table::new();
    for (name, value) in fields.into_iter().filter(|(_, value)| !value.is_empty()) {
        table.add_row([name.to_owned(), value.lines().map(harmless).collect::<Vec<_>>().join("\n")]);
    }
    render(table, [Layout::Word, Layout::Prose].into_iter())
}

fn render(mut table: Table, layouts: impl Iterator<Item = Layout>) -> String {
    table.load_preset(NOTHING);
    if let Some(width) = terminal_width() {
        // The last column's gap is trimmed away.
        table.set_content_arrangement(ContentArrangement::Dynamic).set_width(width.saturating_add(GAP));
    }
    let widths = table.column_max_content_widths();
    for ((column, layout), width) in table.column_iter_mut().zip(layouts).zip(widths) {
        column.set_padding((0, GAP)).set_constraint(match layout {
            Layout::Prose if width > NARROWEST => ColumnConstraint::LowerBoundary(Width::Fixed(NARROWEST + GAP)),
            _ => ColumnConstraint::ContentWidth,
        });
        if matches!(layout, Layout::Number) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

/// None in a pipe, where a row stays on one line for `grep`, unless `COLUMNS` asks otherwise.
fn terminal_width() -> Option<u16> {
    let asked = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    asked.or_else(|| terminal_size::terminal_size_of(stdout()).map(|(width, _)| width.0))
}
