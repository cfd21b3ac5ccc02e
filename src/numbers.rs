//! Numbers as people read them, alike in the planner's verdicts, the terminal and the dashboard.

/// As in "1 slot" and "2 slots".
pub(crate) fn count(number: impl Into<i128>, noun: &str) -> String {
    match number.into() {
        1 => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}

/// Amounts of a million and more are bytes as a rule, and get a suffix.
pub(crate) fn quantity(amount: f64) -> String {
    let mut suffixes = [("Pi", 5), ("Ti", 4), ("Gi", 3), ("Mi", 2)].into_iter();
    match suffixes.find(|&(_, power)| amount >= 1024_f64.powi(power)) {
        Some((suffix, power)) => format!("{}{suffix}", (amount / 1024_f64.powi(power) * 10.0).round() / 10.0),
        None => ((amount * 1000.0).round() / 1000.0).to_string(),
    }
}
