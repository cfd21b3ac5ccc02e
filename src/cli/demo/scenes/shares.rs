//! Shares of a GPU, by fraction and by memory.

use anyhow::Result;

use crate::{
    Client, JobState, NewJob,
    cli::demo::{
        simulation::Simulation,
        stage::{cancel_all, say, show_explanation, show_table, until_in_state},
    },
};

pub(in crate::cli::demo) async fn show(client: &Client) -> Result<()> {
    say("Three jobs ask for a quarter of an H100 each, one for 60Gi of any GPU, and four for 8Gi of the L4.")?;
    let embed = || NewJob::new("embed", Simulation::RunForever);
    let quarter = embed().requires("model=h100").resource("gpu", 0.25);
    let on_l4 = embed().requires("model=l4").resource("gpu.memory", "8Gi");
    let fitting = [vec![quarter; 3], vec![embed().resource("gpu.memory", "60Gi")], vec![on_l4.clone(); 3]].concat();

    let mut jobs = Vec::from_iter(client.enqueue_many(fitting).await?.into_iter().map(|job| job.id));
    for &job in &jobs {
        until_in_state(client, job, JobState::Running).await?;
    }
    let one_too_many = client.enqueue(on_l4).await?;
    show_table(&client.devices().await?)?;
    show_explanation(client, one_too_many).await?;

    jobs.insert(0, one_too_many);
    cancel_all(client, &jobs).await
}
