//! Prints the logs of an array's jobs until they have all ended, with a few statements for hundreds of jobs.

use std::{
    collections::BTreeMap,
    io,
    ops::Bound::{Excluded, Unbounded},
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};

use crate::{
    Client, JobId, JobState,
    cli::{
        follow::{
            ending::{has_spoken_for_itself, status_of},
            printer::{LogPrinter, RELEASE_EVERY},
        },
        output::note,
    },
    client::watch::Standing,
    text::optional,
};

const PAGE_JOBS: usize = 200;
/// A chunk has at most 256 KiB.
const PAGE_CHUNKS: usize = 200;
const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub(super) struct Ended {
    pub(super) index: u32,
    pub(super) standing: Standing,
}

struct Unfinished {
    index: u32,
    /// The last chunk that was printed.
    after: i64,
    has_begun: bool,
}

struct Follower<'a> {
    client: &'a Client,
    unfinished: BTreeMap<JobId, Unfinished>,
    ended: Vec<Ended>,
    /// None once its reader has gone, as with `| head`, which is no reason to end hours of work.
    printer: Option<LogPrinter>,
}

pub(super) async fn follow(client: &Client, jobs: impl Iterator<Item = (u32, JobId)>) -> Result<Vec<Ended>> {
    let unfinished = jobs.map(|(index, id)| (id, Unfinished { index, after: 0, has_begun: false })).collect();
    let mut follower = Follower { client, unfinished, ended: Vec::new(), printer: Some(LogPrinter::new(true)) };
    let mut released = Instant::now();
    loop {
        let started = Instant::now();
        follower.pass().await?;
        if follower.unfinished.is_empty() {
            return Ok(follower.ended);
        }
        if released.elapsed() >= RELEASE_EVERY {
            follower.print(LogPrinter::release_overdue).await?;
            released = Instant::now();
        }
        tokio::time::sleep((started.elapsed() * 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
    }
}

impl Follower<'_> {
    /// Jobs start in the order of their ids, so a pass ends at a page in which none has begun. One that was moved ahead
    /// is printed when its page is reached.
    async fn pass(&mut self) -> Result<()> {
        let mut start = Unbounded;
        loop {
            let page = Vec::from_iter(self.unfinished.range((start, Unbounded)).take(PAGE_JOBS).map(|(&id, _)| id));
            match page.last() {
                Some(&last) if self.look_at(&page).await? => start = Excluded(last),
                _ => return Ok(()),
            }
        }
    }

    /// Says whether any of these jobs has begun.
    async fn look_at(&mut self, page: &[JobId]) -> Result<bool> {
        // Before the logs, so that a job which has ended has no chunk still to come.
        let standings = self.client.standings(page).await?;
        self.print_logs(page).await?;
        let mut any_has_begun = false;
        for standing in standings {
            let job = self.job(standing.id);
            job.has_begun |= job.after > 0 || standing.state == JobState::Running || standing.state.is_final();
            any_has_begun |= job.has_begun;
            if standing.state.is_final() {
                let index = job.index;
                self.end(Ended { index, standing }).await?;
            }
        }
        Ok(any_has_begun)
    }

    async fn print_logs(&mut self, mut page: &[JobId]) -> Result<()> {
        while self.printer.is_some() {
            let after = Vec::from_iter(page.iter().map(|id| self.unfinished[id].after));
            let chunks = self.client.logs_of_many(page, &after, PAGE_CHUNKS).await?;
            let cut_off = chunks.get(PAGE_CHUNKS - 1).map(|&(id, _)| id);
            for (id, chunk) in chunks {
                let job = self.job(id);
                job.after = chunk.chunk;
                let index = job.index;
                self.print(async |printer| printer.print_chunk(Some(index), chunk).await).await?;
            }
            let Some(cut_off) = cut_off else { break };
            page = &page[page.partition_point(|&id| id < cut_off)..];
        }
        Ok(())
    }

    async fn end(&mut self, job: Ended) -> Result<()> {
        let Ended { index, standing: standing @ Standing { id, state, error, .. } } = &job;
        self.print(async |printer| printer.finish(Some(*index)).await).await?;
        // Those that never start may be thousands, and are counted at the end.
        if *state == JobState::Failed {
            let cause = match has_spoken_for_itself(standing) {
                true => format!("exit status {}", status_of(standing)),
                false => optional(error.as_ref()),
            };
            note(&format!("Index {index} (job {id}) failed: {cause}"));
        }
        self.unfinished.remove(id);
        self.ended.push(job);
        Ok(())
    }

    fn job(&mut self, id: JobId) -> &mut Unfinished {
        self.unfinished.get_mut(&id).expect("only unfinished jobs are asked about")
    }

    async fn print(&mut self, print: impl AsyncFnOnce(&mut LogPrinter) -> io::Result<()>) -> Result<()> {
        let Some(printer) = &mut self.printer else { return Ok(()) };
        match print(printer).await {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => self.printer = None,
            printed => {
                printed.map_err(|error| anyhow!("cannot print the logs of the array, which goes on: {error}"))?
            }
        }
        Ok(())
    }
}
