//! Sticky jobs. `homes` knows which workers a job belongs on, and `home` judges whether it waits for one of those.

mod home;
mod homes;

pub use home::{Home, Unfit};
pub use homes::Homes;
