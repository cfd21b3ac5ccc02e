//! Tries each limit that docs/reference/limits.md says is refused. The numbers come from that page.

mod command_line;
mod library;
mod sql;

const PAGE: &str = include_str!("../../../docs/reference/limits.md");

/// A row of the page.
struct Limit {
    what: &'static str,
    /// In bytes, if the page gives it in KiB, MiB or GiB.
    most: u64,
    past_it: &'static str,
}

impl Limit {
    /// The only row that starts with these words.
    fn of(what: &str) -> Self {
        let mut rows = refused().filter(|row| row.what.starts_with(what));
        let row = rows.next().unwrap_or_else(|| panic!("the page has no row {what:?}"));
        assert!(rows.next().is_none(), "the page has several rows {what:?}");
        row
    }
}

fn refused() -> impl Iterator<Item = Limit> {
    let (tables, _) = PAGE.split_once("## Not refused").unwrap();
    let rows = tables.lines().filter_map(|line| line.strip_prefix("| ")).filter(|row| !row.starts_with("What |"));
    rows.map(|row| {
        let [what, limit, past_it] = Vec::from_iter(row.split(" | ")).try_into().unwrap();
        let number: String = limit.replace(',', "").chars().take_while(char::is_ascii_digit).collect();
        let unit = [("KiB", 10), ("MiB", 20), ("GiB", 30)].into_iter().find(|unit| limit.ends_with(unit.0));
        Limit { what, most: number.parse::<u64>().unwrap() << unit.map_or(0, |unit| unit.1), past_it }
    })
}

#[test]
fn every_limit_on_the_page_is_tried() {
    let cases = [sql::CASES, command_line::ENDING, command_line::SERVING, command_line::INSIDE_A_JOB].concat();
    let tried = cases.iter().map(|case| case.0).chain([sql::WORKERS, library::LIST_SIZE]);
    let tried = Vec::from_iter(tried.map(|what| Limit::of(what).what));
    assert_eq!(Vec::from_iter(refused().map(|row| row.what).filter(|what| !tried.contains(what))), [""; 0]);
}
