//! The strategies `best_fit` and `least_fragmenting`, which weigh what a job would leave of each worker.

mod left_over;
mod mix;
mod rows;
mod stranded;
mod trial;

use self::{
    left_over::Weights,
    mix::{KindSet, Mix, PoolDevices},
    rows::Rows,
    stranded::Stranding,
    trial::Trial,
};
use crate::placement::{
    Devices, Map, Shape, Strategy,
    backlog::{Backlog, Shapes},
    fleet::{Cost, Ranking, Room, WorkerKey, WorkerStateManager},
    running::{RequestKind, Running},
};

/// A cache: what it answers follows from the fleet, and from the mix that [`Self::learn`] took as the round began.
#[derive(Debug, Default)]
pub struct Packer {
    /// The catalog that all below is about.
    catalog_version: u64,
    weights: Weights,
    devices: PoolDevices,
    rows: Rows,
    mix: Mix,
    /// Advances with each change to the mix, which outdates what `least_fragmenting` has weighed.
    edition: u64,
    /// The kinds that match each worker, by key.
    matching: Vec<KindSet>,
    /// By layout and device.
    strandings: Vec<Vec<Stranding>>,
    /// By position among the rows.
    weighed: Vec<Weighed>,
    /// How many rankings have been appraised.
    appraisals: u64,
}

/// What was last found for a row.
#[derive(Clone, Copy, Debug, Default)]
struct Weighed {
    edition: u64,
    matching: KindSet,
    stranded: i64,
    appraisal: u64,
    cost: Cost,
}

impl Packer {
    /// Takes the mix of requests for a round, if a job waits that will be placed by it.
    pub fn learn(&mut self, running: &Running, backlog: &Backlog, shapes: &Shapes, fleet: &WorkerStateManager) {
        let Some(census) = running.census() else { return };
        if backlog.classes().all(|class| shapes[class.shape].queue.strategy != Strategy::LeastFragmenting) {
            return;
        }
        self.catch_up(fleet);
        let mix = mix::sample(census, backlog, shapes, &self.devices);
        if mix != self.mix {
            self.matching = matching_kinds(&mix, fleet);
            (self.mix, self.edition) = (mix, self.edition + 1);
            self.strandings.clear();
        }
    }

    /// Brings the costs in a ranking up to date, if its strategy goes by costs.
    pub fn appraise(&mut self, ranking: &mut Ranking, fleet: &WorkerStateManager) {
        let by_mix = match ranking.strategy() {
            Strategy::BestFit => false,
            Strategy::LeastFragmenting => true,
            _ => return,
        };
        self.catch_up(fleet);
        self.appraisals += 1;
        let mut trials = Vec::new();
        ranking.appraise(if by_mix { self.edition } else { 0 }, fleet, |worker, need| {
            let (position, layout) = self.locate(worker, fleet);
            let matching = self.matching(worker);
            if (self.weighed[position].appraisal, self.weighed[position].matching) != (self.appraisals, matching) {
                trials.resize_with(self.rows.layouts.len(), || None);
                let trial =
                    trials[layout].get_or_insert_with(|| Trial::new(need, &self.rows.layouts[layout], &self.weights));
                self.weigh(position, matching, trial, by_mix);
            }
            self.weighed[position].cost
        });
    }

    /// The units on which `need` strands the least, and of equals the fullest.
    pub fn pick_devices(&mut self, worker: WorkerKey, need: &Room, fleet: &WorkerStateManager) -> Devices {
        self.catch_up(fleet);
        let (position, layout) = self.locate(worker, fleet);
        let mut trial = Trial::new(need, &self.rows.layouts[layout], &self.weights);
        trial.begin(self.rows.row(position));
        fleet[worker].pick_devices_by(need, |device, unit| {
            let stranded = trial.stranded_on(device, unit, &self.strandings[layout][device], self.matching(worker));
            (stranded, trial.free(device, unit))
        })
    }

    fn weigh(&mut self, position: usize, matching: KindSet, trial: &mut Trial, by_mix: bool) {
        let (weighed, row) = (&mut self.weighed[position], self.rows.row(position));
        let strandings = &self.strandings[self.rows.layout(position)];
        if (weighed.edition, weighed.matching) != (self.edition, matching) {
            weighed.stranded = strandings.iter().map(|stranding| stranding.of(row, matching)).sum();
        }
        trial.begin(row);
        let after = strandings.iter().enumerate().map(|(device, it)| trial.least_stranded(device, it, matching));
        let stranded = if by_mix { after.sum::<i64>() - weighed.stranded } else { 0 };
        let cost = Cost { stranded, left_over: trial.left_over() };
        *weighed = Weighed { edition: self.edition, matching, appraisal: self.appraisals, cost, ..*weighed };
    }

    fn matching(&self, worker: WorkerKey) -> KindSet {
        self.matching.get(worker as usize).copied().unwrap_or(0)
    }

    /// The positions of a worker's row and layout.
    fn locate(&mut self, worker: WorkerKey, fleet: &WorkerStateManager) -> (usize, usize) {
        let position = self.rows.of(worker, fleet);
        if position == self.weighed.len() {
            self.weighed.push(Weighed::default());
        }
        for layout in self.rows.layouts.iter().skip(self.strandings.len()) {
            let devices = 0..layout.devices.len();
            self.strandings.push(devices.map(|device| Stranding::new(&self.mix, layout, device)).collect());
        }
        (position, self.rows.layout(position))
    }

    fn catch_up(&mut self, fleet: &WorkerStateManager) {
        if self.catalog_version != fleet.catalog_version() {
            *self = Self {
                catalog_version: fleet.catalog_version(),
                weights: Weights::of(fleet.catalog().all_sizes()),
                devices: PoolDevices::of(fleet.catalog().all_sizes()),
                ..Self::default()
            };
        } else if self.rows.is_cluttered() {
            (self.rows, self.strandings, self.weighed) = Default::default();
        }
        self.rows.catch_up(fleet);
    }
}

/// The kinds that match each worker, by key.
fn matching_kinds(mix: &Mix, fleet: &WorkerStateManager) -> Vec<KindSet> {
    let mut alike = Map::<_, KindSet>::default();
    for (position, RequestKind { queue, kind, requires, .. }) in mix.keys().enumerate() {
        *alike.entry((queue, kind, requires)).or_default() |= 1 << position;
    }
    let mut matching = Vec::new();
    for ((queue, kind, requires), kinds) in alike {
        let shape =
            Shape { queue: queue.to_string(), kind: kind.to_string(), requires: requires.clone(), ..Shape::default() };
        let workers = fleet.catalog().matching(&shape);
        matching.resize(matching.len().max(workers.max().map_or(0, |last| last as usize + 1)), 0);
        workers.iter().for_each(|worker| matching[worker as usize] |= kinds);
    }
    matching
}
