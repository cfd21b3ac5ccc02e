//! Finds the NVIDIA GPUs that this process may use.

mod driver;
mod labels;
mod mask;

use std::{
    env, fmt,
    sync::{
        Arc, Once,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use self::driver::Driver;
pub(crate) use self::driver::Unit;
use crate::{Quantity, store::worker::registration::Labels};

pub(crate) const DEVICE: &str = "gpu";
pub(crate) const VISIBLE_DEVICES: &str = "CUDA_VISIBLE_DEVICES";
pub(crate) const DEVICE_ORDER: &str = "CUDA_DEVICE_ORDER";
pub(crate) const MEASURE_EVERY: Duration = Duration::from_secs(1);

/// The NVIDIA GPUs and MIG instances of this machine that `CUDA_VISIBLE_DEVICES` leaves to this process.
///
/// ```no_run
/// use slotwise::{DetectedGpus, Worker};
///
/// let gpus = DetectedGpus::detect()?;
/// let worker = Worker::builder("gpu-1").slots(8).gpus(&gpus).usage(move || gpus.usage());
/// # Ok::<(), slotwise::GpuError>(())
/// ```
#[derive(Clone)]
pub struct DetectedGpus(Arc<Detection>);

struct Detection {
    driver: Driver,
    units: Vec<Unit>,
    warnings: Vec<String>,
    /// The sum over the units, at the latest measurement.
    percent_in_use: AtomicU32,
    measuring: Once,
}

/// Why no GPU was detected: there is no driver, it fails, or it has no GPU for this process.
#[derive(Debug, thiserror::Error)]
#[error("cannot detect GPUs: {0}")]
pub struct GpuError(String);

impl DetectedGpus {
    /// Loads the driver's library, NVML, and asks it. That blocks, for some seconds if the GPUs were asleep.
    ///
    /// A GPU that cannot be read is left out, with a warning in the log.
    ///
    /// # Errors
    ///
    /// If that leaves none.
    pub fn detect() -> Result<Self, GpuError> {
        let variable = |name| env::var_os(name).map(|value| value.to_string_lossy().into_owned());
        let driver = Driver::load()?;
        let gpus = driver.gpus()?;
        let (units, warnings) =
            mask::select(&gpus, variable(VISIBLE_DEVICES).as_deref(), variable(DEVICE_ORDER).as_deref())?;
        for warning in &warnings {
            tracing::warn!("{warning}");
        }
        let percent_in_use = AtomicU32::new(units.iter().filter_map(|unit| unit.percent_in_use).sum());
        Ok(Self(Arc::new(Detection { driver, units, warnings, percent_in_use, measuring: Once::new() })))
    }

    /// How many GPUs' worth of time is in use, by any process, for [`usage`](crate::WorkerBuilder::usage).
    ///
    /// The driver does not measure MIG instances, so they count as idle. This never waits for the driver: from the first
    /// call on, a thread measures once a second.
    pub fn usage(&self) -> Vec<(&'static str, Quantity)> {
        self.0.measuring.call_once(|| self.keep_measuring());
        vec![(DEVICE, format!("{}m", self.0.percent_in_use.load(Relaxed) * 10).into())]
    }

    /// A failing GPU can block a call for good, which must not hold up heartbeats.
    fn keep_measuring(&self) {
        let detection = Arc::downgrade(&self.0);
        let measuring = thread::Builder::new().name("slotwise-gpus".to_owned()).spawn(move || {
            while let Some(detection) = detection.upgrade() {
                let each = detection.units.iter().filter_map(|unit| detection.driver.percent_in_use(unit));
                detection.percent_in_use.store(each.sum(), Relaxed);
                thread::sleep(MEASURE_EVERY);
            }
        });
        if let Err(error) = measuring {
            tracing::warn!(%error, "cannot start the thread that measures the GPUs");
        }
    }

    #[cfg(feature = "cli")]
    pub(crate) fn units(&self) -> &[Unit] {
        &self.0.units
    }

    #[cfg(feature = "cli")]
    pub(crate) fn warnings(&self) -> &[String] {
        &self.0.warnings
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        self.0.units.iter().map(|unit| unit.uuid.as_str()).collect()
    }

    /// The bytes of each unit, if all are known.
    pub(crate) fn memory(&self) -> Option<Vec<u64>> {
        self.0.units.iter().map(|unit| unit.memory).collect()
    }

    pub(crate) fn labels(&self) -> Labels {
        labels::of(&self.0.units)
    }
}

impl fmt::Debug for DetectedGpus {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Detection { units, warnings, .. } = &*self.0;
        formatter.debug_struct("DetectedGpus").field("units", units).field("warnings", warnings).finish_non_exhaustive()
    }
}
