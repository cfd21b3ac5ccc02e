//! The provisioner of one fleet, with a time limit on every call.

use std::time::Duration;

use super::{Failure, Instance, Provisioner, Reach, Stop};

const CALL_WITHIN: Duration = Duration::from_secs(60);

pub(super) struct TimedBackend {
    fleet: String,
    provisioner: Box<dyn Provisioner>,
}

impl TimedBackend {
    pub(super) fn new(fleet: String, provisioner: Box<dyn Provisioner>) -> Self {
        Self { fleet, provisioner }
    }

    pub(super) fn fleet(&self) -> &str {
        &self.fleet
    }

    pub(super) fn reach(&self) -> Reach {
        self.provisioner.reach()
    }

    pub(super) async fn start(&mut self, name: &str) -> Result<(), Failure> {
        in_time(self.provisioner.start(&self.fleet, name)).await
    }

    pub(super) async fn list(&mut self) -> Result<Vec<Instance>, Failure> {
        in_time(self.provisioner.list(&self.fleet)).await
    }

    pub(super) async fn stop(&mut self, name: &str, how: Stop) -> Result<(), Failure> {
        in_time(self.provisioner.stop(name, how)).await
    }
}

async fn in_time<T>(call: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let answer = tokio::time::timeout(CALL_WITHIN, call).await;
    answer.map_err(|_| Failure::transient(format_args!("the back end gave no answer within {CALL_WITHIN:?}")))?
}
