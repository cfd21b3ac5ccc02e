//! The fuzzer of the command socket, which serves a real attempt here. [`crate::fuzz`] has the others.
//!
//! Nothing runs the probes that it sets. Postgres is the judge of which JSON can be stored, and of its size.

mod requests;

use std::{collections::HashMap, future::pending, path::Path, time::Duration};

use anyhow::{Context as _, Result, bail, ensure};
use fastrand::Rng;
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};
use sqlx::PgPool;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::{UnixListener, UnixStream},
    select,
    sync::{mpsc, watch},
    time::{sleep, timeout},
};

use super::serve;
use crate::{
    Job, Worker,
    fuzz::{Database, Run, Verdict},
    testing::work_until_empty,
};

const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
struct Hold {}

impl Job for Hold {
    const KIND: &str = "hold";
}

#[tokio::test]
async fn every_line_gets_one_right_answer() {
    let Database { pool, .. } = &Database::start().await;
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("socket");
    let listener = UnixListener::bind(&path).unwrap();

    let (sender, mut contexts) = mpsc::unbounded_channel();
    let worker = Worker::builder("w").handle(move |_: Hold, context| {
        sender.send(context).unwrap();
        pending::<Result<()>>()
    });
    crate::enqueue(pool, Hold {}).await.unwrap();
    let server = async { serve(listener, contexts.recv().await.unwrap(), watch::channel(None).0).await };
    select! {
        ended = work_until_empty(pool, "default", worker) => panic!("the worker ended: {ended:?}"),
        () = server => panic!("the socket was closed"),
        () = fuzz(pool, &path) => {}
    }
}

async fn fuzz(pool: &PgPool, path: &Path) {
    let mut run = Run::new("socket", 2000);
    let mut model = Model { pool, checkpoints: HashMap::new(), progress: None };
    while run.goes_on() {
        let mut connection = UnixStream::connect(path).await.unwrap();
        for _ in 0..200 {
            let lines = Vec::from_iter((0..10).map(|_| requests::line(&mut run.rng)));
            let replies = timeout(PATIENCE, exchange(&mut run.rng, &mut connection, &lines)).await.expect("an answer");
            for (line, reply) in lines.iter().zip(replies) {
                run.record(&String::from_utf8_lossy(line), model.judge(line, &reply).await);
            }
        }
        // A command that dies in the middle of a line gets its answer too, and no more.
        connection.write_all(br#"{"call": "#).await.unwrap();
        connection.shutdown().await.unwrap();
        let mut rest = BufReader::new(connection).lines();
        assert!(rest.next_line().await.unwrap().unwrap().contains("EOF") && rest.next_line().await.unwrap().is_none());
        if let Some(progress) = model.progress.take() {
            run.record(&progress, is_stored(pool, &progress).await);
        }
    }
    run.finish();
}

/// Sends the lines without waiting for replies, cut at random places.
async fn exchange(rng: &mut Rng, connection: &mut UnixStream, lines: &[Vec<u8>]) -> Vec<String> {
    let bytes = [lines.join(&b'\n'), vec![b'\n']].concat();
    let (reader, mut writer) = connection.split();
    let send = async {
        for piece in bytes.chunks(rng.usize(bytes.len() / 4..=bytes.len())) {
            writer.write_all(piece).await.unwrap();
            tokio::task::yield_now().await;
        }
    };
    let receive = async {
        let (mut reader, mut replies) = (BufReader::new(reader), vec![String::new(); lines.len()]);
        for reply in &mut replies {
            reader.read_line(reply).await.unwrap();
        }
        assert!(reader.buffer().is_empty(), "more replies than requests");
        replies
    };
    tokio::join!(send, receive).1
}

async fn is_stored(pool: &PgPool, progress: &str) -> Result<Verdict> {
    let query =
        || sqlx::query_scalar("select progress is not distinct from $1::jsonb from slotwise.jobs").bind(progress);
    let stored = async {
        while !query().fetch_one(pool).await.unwrap_or(false) {
            sleep(Duration::from_millis(20)).await;
        }
    };
    timeout(PATIENCE, stored).await.map(|()| Verdict::Accepted).context("progress was accepted and not stored")
}

struct Model<'a> {
    pool: &'a PgPool,
    /// As Postgres prints them.
    checkpoints: HashMap<String, String>,
    progress: Option<String>,
}

enum Expected {
    Reply(String),
    Refusal,
    /// The manual does not say.
    Either,
}

impl Model<'_> {
    async fn judge(&mut self, line: &[u8], reply: &str) -> Result<Verdict> {
        let fields: HashMap<String, &RawValue> = serde_json::from_str(reply).context("the reply is no JSON object")?;
        let error = fields.get("error").map(|error| serde_json::from_str::<String>(error.get())).transpose()?;
        match (self.expect(line, error.is_none()).await.unwrap_or(Expected::Refusal), error) {
            (Expected::Reply(expected), _) if reply.trim_end() != expected => {
                bail!("wrong reply: {reply}, not {expected}")
            }
            (Expected::Refusal, None) => bail!("wrongly accepted: {reply}"),
            (_, None) => Ok(Verdict::Accepted),
            (_, Some(error)) => {
                ensure!(
                    fields.len() == 1 && (10..1000).contains(&error.chars().count()),
                    "not one short cause: {error}"
                );
                ensure!(!error.contains(char::is_control), "not one plain line: {error:?}");
                ensure!(!error.contains("database"), "blames the database: {error}");
                Ok(Verdict::Refused)
            }
        }
    }

    /// `None` stands for a refusal too.
    async fn expect(&mut self, line: &[u8], was_accepted: bool) -> Option<Expected> {
        let text = str::from_utf8(line).ok()?;
        let fields: HashMap<String, &RawValue> = serde_json::from_str(text).ok()?;
        if fields.keys().any(|key| !["call", "name", "value"].contains(&key.as_str())) {
            return None;
        }
        // A field that is given twice is refused, and this model sees only the last.
        let may_repeat = |key| text.matches(key).count() > 1;
        if !was_accepted && ["\"call\"", "\"name\"", "\"value\"", "\"ready\"", "\"port\""].into_iter().any(may_repeat) {
            return Some(Expected::Either);
        }
        let string =
            |key| fields.get(key).map_or(Some(None), |json| serde_json::from_str::<Option<String>>(json.get()).ok());
        let name = string("name")?.filter(|name| is_text(name, 255));
        let value = fields.get("value").map(|json| json.get());
        let object = |keys: [&str; 2]| {
            let object: serde_json::Map<String, Value> = serde_json::from_str(value?).ok()?;
            object
                .keys()
                .all(|key| keys.contains(&key.as_str()))
                .then(|| keys.map(|key| object.get(key).cloned().unwrap_or_default()))
        };
        match string("call")??.as_str() {
            "stop_reason" => {}
            "set_progress" => {
                self.printed(value.filter(|json| json.len() <= 128 << 10)?)
                    .await
                    .filter(|printed| printed.len() <= 8192)?;
                if was_accepted {
                    self.progress = value.map(str::to_owned);
                }
            }
            "save_checkpoint" => drop(self.checkpoints.insert(name?, self.printed(value?).await?)),
            "checkpoint" => match name.map(|name| self.checkpoints.get(&name)) {
                Some(Some(saved)) => return Some(Expected::Reply(format!(r#"{{"value":{saved}}}"#))),
                Some(None) => {}
                None => return string("name")?.map(|_| Expected::Either),
            },
            "set_ready" => match object(["ready", "address"])? {
                [Value::Bool(_), Value::Null] => {}
                [Value::Bool(_), Value::String(address)] if is_text(&address, 1024) => {}
                _ => return None,
            },
            "probe" => {
                let [port, path] = object(["port", "path"])?;
                port.as_u64().filter(|port| (1..=65_535).contains(port))?;
                if !path.is_null() {
                    let path = path.as_str().filter(|path| path.starts_with('/'))?;
                    let is_plain = path.chars().all(|letter| letter.is_ascii_alphanumeric() || "/?=%".contains(letter));
                    if !is_plain || path.len() > 1000 {
                        return Some(Expected::Either);
                    }
                }
            }
            _ => return None,
        }
        Some(Expected::Reply("{}".to_owned()))
    }

    async fn printed(&self, json: &str) -> Option<String> {
        match sqlx::query_scalar("select $1::jsonb::text").bind(json).fetch_one(self.pool).await {
            Err(sqlx::Error::Database(_)) => None,
            printed => Some(printed.unwrap()),
        }
    }
}

fn is_text(text: &str, longest: usize) -> bool {
    (1..=longest).contains(&text.chars().count()) && !text.contains('\0')
}
