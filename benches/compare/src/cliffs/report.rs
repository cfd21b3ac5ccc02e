//! Takes the cases of a row in turn, and prints each beside the easy one.

use anyhow::Result;

use crate::measures::medians;

/// The medians of each case's figures.
pub async fn in_turns<Case: Copy, const CASES: usize, const FIGURES: usize>(
    turns: u8,
    cases: [Case; CASES],
    run: impl AsyncFn(Case) -> Result<[f64; FIGURES]>,
) -> Result<[[f64; FIGURES]; CASES]> {
    let mut results = cases.map(|_| Vec::new());
    for _ in 0..turns {
        for (case, runs) in cases.into_iter().zip(&mut results) {
            runs.push(run(case).await?);
        }
    }
    Ok(results.map(|runs| medians(&runs)))
}

pub fn print_line(measure: &str, unit: &str, result: f64, (beside, other): (&str, f64)) {
    let show = |value: f64| format!("{value:.0$} {unit}", usize::from(value < 100.0));
    println!("| {measure} | {} | {beside}: {} | {:.2} |", show(result), show(other), result / other);
}
