//! The socket through which a command does what a Rust handler does through its [`Context`].

#[cfg(test)]
mod fuzz;
mod progress;
pub(crate) mod protocol;

use std::{io, time::Duration};

use anyhow::{Context as _, ensure};
use serde_json::value::{RawValue, to_raw_value};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{UnixListener, UnixStream},
    task::JoinSet,
};

use self::protocol::{Call, MAX_REQUEST_BYTES, ProbeTarget, Readiness, Reply, Request};
use super::probe::{CurrentProbe, Probe, parse_path};
use crate::{
    Context,
    text::{controls::harmless, shortened},
};

/// Bounds the memory and the descriptors that one command can take. Further connections wait their turn.
const MAX_CONNECTIONS: usize = 16;

/// A cause may quote the request.
const MAX_ERROR_CHARACTERS: usize = 400;

/// For when the worker has no descriptor to spare.
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);

/// Answers until it is dropped.
pub(super) async fn serve(listener: UnixListener, context: Context, probe: CurrentProbe) {
    let mut connections = JoinSet::new();
    loop {
        if connections.len() == MAX_CONNECTIONS {
            connections.join_next().await;
        }
        match listener.accept().await {
            Ok((connection, _)) => drop(connections.spawn(converse(connection, context.clone(), probe.clone()))),
            Err(_) => tokio::time::sleep(PAUSE_AFTER_ERROR).await,
        }
    }
}

async fn converse(connection: UnixStream, context: Context, probe: CurrentProbe) -> io::Result<()> {
    let mut connection = BufReader::new(connection);
    while let Some(line) = next_line(&mut connection).await? {
        let reply = match answer(line, &context, &probe).await {
            Ok(value) => Reply { value, error: None },
            Err(error) => Reply { value: None, error: Some(cause(&error)) },
        };
        connection.write_all(&protocol::line(&reply)).await?;
    }
    Ok(())
}

/// Of a line that is too long it keeps only enough to tell, and skips the rest.
async fn next_line(connection: &mut BufReader<UnixStream>) -> io::Result<Option<Vec<u8>>> {
    let (mut line, mut skipped) = (Vec::new(), Vec::new());
    (&mut *connection).take(MAX_REQUEST_BYTES as u64 + 1).read_until(b'\n', &mut line).await?;
    let mut has_more = line.len() > MAX_REQUEST_BYTES && !line.ends_with(b"\n");
    while has_more {
        skipped.clear();
        let count = (&mut *connection).take(64 << 10).read_until(b'\n', &mut skipped).await?;
        has_more = count > 0 && !skipped.ends_with(b"\n");
    }
    Ok((!line.is_empty()).then_some(line))
}

async fn answer(line: Vec<u8>, context: &Context, probe: &CurrentProbe) -> anyhow::Result<Option<Box<RawValue>>> {
    ensure!(line.len() <= MAX_REQUEST_BYTES, protocol::TOO_LONG);
    let Request { call, name, value } = serde_json::from_slice(&line).context("the request cannot be read")?;
    drop(line);
    let name = || name.as_deref().context(r#"the request has no "name""#);
    let value = || value.as_deref().context(r#"the request has no "value""#);
    match call {
        Call::SetProgress => context.set_progress(progress::as_stored(value()?)?)?,
        Call::SaveCheckpoint => context.save_checkpoint(name()?, value()?).await?,
        Call::Checkpoint => return Ok(context.checkpoint(name()?).await?),
        Call::SetReady => {
            let Readiness { ready, address } =
                serde_json::from_str(value()?.get()).context("the value cannot be read")?;
            context.set_ready(ready, address.as_deref()).await?;
        }
        Call::Probe => {
            let ProbeTarget { port, path } =
                serde_json::from_str(value()?.get()).context("the value cannot be read")?;
            let path = path.as_deref().map(parse_path).transpose().map_err(anyhow::Error::msg)?;
            probe.send_replace(Some(Probe { port, path }));
        }
        Call::StopReason => {
            return Ok(context.stop_reason().map(|reason| to_raw_value(&reason.to_string())).transpose()?);
        }
    }
    Ok(None)
}

fn cause(error: &anyhow::Error) -> String {
    shortened(&harmless(&format!("{error:#}")), MAX_ERROR_CHARACTERS)
}
