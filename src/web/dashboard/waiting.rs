//! The rows of `demand`, with remedies for the largest.

use std::collections::HashMap;

use crate::{Client, Error, Result, views::Demand};

/// A remedy names its job's queue, worker or key, so each takes a call of its own.
const REMEDIES_A_REASON: usize = 3;

pub(super) struct Waiting {
    pub(super) demand: Demand,
    pub(super) remedy: Option<String>,
}

pub(super) async fn read(client: &Client) -> Result<Vec<Waiting>> {
    let (mut rows, mut seen) = (Vec::new(), HashMap::new());
    for demand in client.demand().await? {
        let rank: &mut usize = seen.entry(demand.reason.clone()).or_default();
        *rank += 1;
        let remedy = if *rank <= REMEDIES_A_REASON { remedy_for(client, &demand).await? } else { None };
        rows.push(Waiting { demand, remedy });
    }
    Ok(rows)
}

/// None if the job has moved on since `demand` was read.
async fn remedy_for(client: &Client, demand: &Demand) -> Result<Option<String>> {
    match client.explain(demand.example_job).await {
        Ok(explanation) => Ok(explanation.remedy.filter(|_| explanation.reason == demand.reason)),
        Err(Error::NotFound(_)) => Ok(None),
        Err(error) => Err(error),
    }
}
