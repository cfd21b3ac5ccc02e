//! How well and how fast the strategies pack GPUs, without a database. `docs/reference/packing.md` gives the method.

mod churn;
mod cluster;
mod fgd;
mod fill;
mod latency;
mod plot;
mod workload;

use std::{error::Error, fs, path::PathBuf, process::ExitCode};

use clap::{Parser, ValueEnum};

use self::workload::Workload;

const STRATEGIES: [&str; 3] = ["pack", "best_fit", "least_fragmenting"];

#[derive(Parser)]
struct Options {
    /// What to measure. The default is all of it
    parts: Vec<Part>,
    /// A folder with nodes.csv and one or more pods_NAME.csv. Without it, only generated mixes are measured
    #[arg(long)]
    trace: Option<PathBuf>,
    /// Where `fill` draws its SVG
    #[arg(long, requires = "trace")]
    plot: Option<PathBuf>,
    /// How many orders of arrival each figure is the mean of
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// Unallocated GPUs for each list of the trace
    Fill,
    /// The same for variants of the first list, and for generated mixes
    Mixes,
    /// Waits and use while jobs of the first list arrive and end
    Churn,
    /// One job of the first list on 10,000 workers
    Latency,
}

fn main() -> ExitCode {
    run(&Options::parse()).map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run(options: &Options) -> Result<(), Box<dyn Error>> {
    let lists = options.trace.as_deref().map(workload::read).transpose()?.unwrap_or_default();
    let generated = workload::generated();
    let first = lists.first().unwrap_or(&generated[generated.len() - 1]);
    for part in if options.parts.is_empty() { Part::value_variants() } else { &options.parts } {
        match part {
            Part::Fill if lists.is_empty() => println!("`fill` needs --trace"),
            Part::Fill => {
                let measured = print_fills(&lists, options.seeds);
                options.plot.iter().try_for_each(|path| fs::write(path, plot::svg(&measured)))?;
            }
            Part::Mixes => _ = print_fills(&[&first.variants()[..], &generated].concat(), options.seeds),
            Part::Churn => print_churn(first, options.seeds),
            Part::Latency => print_latency(first),
        }
        println!();
    }
    Ok(())
}

fn print_fills(workloads: &[Workload], seeds: u64) -> Vec<plot::Measured> {
    println!("| Tasks | `pack` | `best_fit` | plain FGD | `least_fragmenting` | the same, one by one | Planned in |");
    println!("|---|---|---|---|---|---|---|");
    let measure = |workload: &Workload| {
        let [pack, best_fit, least] = STRATEGIES.map(|strategy| fill::at_once(workload, strategy, seeds));
        let (fgd, singly) = (fill::by_fgd(workload, seeds), fill::one_by_one(workload, "least_fragmenting", seeds));
        let figures = [&pack, &best_fit, &fgd, &least, &singly].map(|filled| format!("{:.2}%", filled.unallocated));
        println!("| {} | {} | {:.1} s |", workload.name, figures.join(" | "), least.took.as_secs_f64());
        let list = workload.name.clone();
        plot::Measured { list, best_fit: best_fit.unallocated, least_fragmenting: least.unallocated }
    };
    workloads.iter().map(measure).collect()
}

fn print_churn(workload: &Workload, seeds: u64) {
    println!("| Load | Strategy | Mean wait | GPUs in use |\n|---|---|---|---|");
    for load in [85, 92, 100] {
        for strategy in STRATEGIES {
            let runs =
                Vec::from_iter((1..=seeds).map(|seed| churn::run(workload, strategy, load as f64 / 100.0, seed)));
            let mean = |figure: fn(&churn::Churned) -> f64| runs.iter().map(figure).sum::<f64>() / seeds as f64;
            let (wait, used) = (mean(|run| run.mean_wait), mean(|run| run.mean_use));
            println!("| {load}% | `{strategy}` | {wait:.1} s | {used:.1}% |");
        }
    }
}

fn print_latency(workload: &Workload) {
    println!("| Strategy | Median | 99th percentile |\n|---|---|---|");
    for strategy in STRATEGIES {
        let times = latency::one_job(workload, strategy);
        let [median, high] = [50, 99].map(|percent| times[times.len() * percent / 100].as_secs_f64() * 1e3);
        println!("| `{strategy}` | {median:.2} ms | {high:.2} ms |");
    }
}
