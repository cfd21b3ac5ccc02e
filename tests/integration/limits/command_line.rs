//! The limits, through the binary with a cap on its memory.

use std::{path::Path, process::Command};

use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::UnixStream,
};

use super::Limit;
use crate::support::{Db, Program, eventually, json, soon};

/// `x N` prints so many letters, `list N` so many names, and `flags N FORMAT` so many flags.
const PRELUDE: &str = r#"
    x() { head -c "$1" /dev/zero | tr '\0' x; }
    list() { seq -s, -f k%g "$1"; }
    flags() { seq -f "$2" "$1"; }
    ulimit -d $((CAP_MIB * 1024))
    cd "$SCRATCH""#;

/// The row of the page, what the refusal names, and a script with an input of size `$n`. These end also at the limit.
#[rustfmt::skip]
pub(super) const ENDING: &[(&str, &str, &str)] = &[
    ("A payload", "line 1: payload", r#"{ printf '{"kind": "k", "payload": "'; x $((n - 2)); echo '"}'; } | slotwise enqueue --file -"#),
    ("A name", "kind", "slotwise enqueue $(x $n)"),
    ("A name", "batch", "slotwise run --detach --array 0-1 --batch $(x $n) -- true"),
    ("The length of a selector", "requires", "slotwise enqueue k --requires k=$(x $((n - 2)))"),
    ("The terms", "requires", "slotwise enqueue k --requires $(list $n)"),
    ("The selectors", "prefers", "slotwise enqueue k $(flags $n --prefers=k%g:1)"),
    ("The resources", "resources", "slotwise enqueue k $(flags $n --resource=k%g=1)"),
    ("The members", "gang", "slotwise enqueue k --gang $n"),
    ("The homes", "sticky_homes", "slotwise enqueue k --sticky-key a --sticky-homes $n"),
    ("An amount", "10E", "slotwise enqueue k --resource memory=${n}E"),
    ("An index", "at most 2147483647", "slotwise run --detach --array $n -- true"),
];

/// These would go on, or take long, at the limit.
#[rustfmt::skip]
pub(super) const SERVING: &[(&str, &str, &str)] = &[
    ("The labels", "labels", "slotwise worker --kind k $(flags $n --label=k%g=1) -- true"),
    ("The units", "devices", "slotwise worker --kind k --device tpu=$(list $n) -- true"),
    ("The kinds", "kinds", "slotwise worker $(flags $n --kind=k%g) -- true"),
    ("An address", "address", "slotwise worker --kind k --address $(x $n) -- true"),
    ("The name of a provisioner's", "up to 50", "slotwise provision --backend process --max-workers 1 --name $(x $n) --kind k -- true"),
    ("The jobs of `run", "at most 100000", "slotwise run --array 1-$n -- true"),
    ("The jobs of `run", "at most 100000", "slotwise run --array 0-2147483647 -- true"),
    ("The file", "1 GiB", "truncate -s $n jobs && slotwise enqueue --file jobs"),
    ("The dashboard's", "1 MiB", "x $n > secret && slotwise dashboard --listen 127.0.0.1:0 --password-file secret"),
    ("The dashboard's", "1 MiB", "slotwise dashboard --listen 127.0.0.1:0 --password-file /dev/zero"),
    #[cfg(feature = "kubernetes")]
    ("The dashboard's", "1 MiB", "slotwise provision --backend kubernetes --max-workers 1 --name f --kubeconfig missing --pod-template /dev/zero --kind k -- true"),
];

/// These work at the limit.
#[rustfmt::skip]
pub(super) const INSIDE_A_JOB: &[(&str, &str, &str)] = &[
    ("Progress", "progress", "x $((n - 2)) | slotwise progress --text -"),
    ("The nesting", "100 levels", "slotwise progress $(x $n | tr x [)$(x $n | tr x ])"),
    ("The spelling", "progress", "{ printf [; x $((n - 2)) | tr x ' '; printf ]; } | slotwise progress -"),
    ("A checkpoint", "checkpoint \"model\"", "x $((n - 2)) | slotwise checkpoint set model --text -"),
    ("A name", "checkpoint", "slotwise checkpoint set $(x $n) 1"),
    ("An address", "address", "slotwise ready --address $(x $n)"),
    ("A line on", "16 MiB", "{ echo 1; x $((n - 2)) | tr x ' '; } | slotwise progress -"),
];

/// Runs scripts in which no process can have more than so much memory.
struct Shell {
    db: Db,
    scratch: tempfile::TempDir,
    cap_mib: u32,
}

impl Shell {
    async fn capped_at(cap_mib: u32) -> Self {
        Self { db: Db::new().await, scratch: tempfile::tempdir().unwrap(), cap_mib }
    }

    fn script(&self, script: &str, n: u64) -> Program {
        let binaries = Path::new(env!("CARGO_BIN_EXE_slotwise")).parent().unwrap();
        Program::from(Command::new("sh"))
            .args(["-c", &format!("{PRELUDE}\n{script}")])
            .env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()))
            .env("DATABASE_URL", &self.db.url)
            .env("SCRATCH", self.scratch.path())
            .env("SLOTWISE_SOCKET", self.scratch.path().join("socket"))
            .env("CAP_MIB", self.cap_mib.to_string())
            .env("n", n.to_string())
            // Each thread's stack counts toward the cap.
            .env("TOKIO_WORKER_THREADS", "2")
    }

    async fn refuses(&self, script: &str, n: u64, naming: &str) {
        let finished = self.script(script, n).finish().await;
        let last_line = finished.stderr.lines().last().unwrap_or_default();
        let is_refusal = matches!(finished.status.code(), Some(1 | 2 | 125)) && last_line.starts_with("error: ");
        assert!(is_refusal && last_line.contains(naming), "wanted {naming:?} from {script}: {finished:?}");
    }

    async fn tries_at_and_past_the_limit(&self, cases: &[(&str, &str, &str)]) {
        for (what, naming, script) in cases {
            self.script(script, Limit::of(what).most).succeeds().await;
            self.refuses(script, Limit::of(what).most + 1, naming).await;
        }
    }
}

#[tokio::test]
async fn a_command_works_at_its_limit_and_is_refused_by_name_past_it() {
    Shell::capped_at(192).await.tries_at_and_past_the_limit(ENDING).await;
}

#[tokio::test]
async fn what_is_past_its_limit_starts_nothing() {
    let shell = Shell::capped_at(64).await;
    for (what, naming, script) in SERVING {
        shell.refuses(script, Limit::of(what).most + 1, naming).await;
    }
    assert_eq!(shell.db.count("queued").await, 0);
}

#[tokio::test]
async fn endless_jobs_are_read_only_as_far_as_the_limit_of_a_file() {
    let script = r#"yes '{"kind": "k"}' 2> /dev/null | slotwise enqueue --file -"#;
    Shell::capped_at(1024 + 64).await.refuses(script, 0, "1 GiB").await;
    Shell::capped_at(64).await.refuses(script, 0, "does not fit in memory").await;
}

#[tokio::test]
async fn a_job_and_its_worker_outlast_what_is_past_the_limits_of_their_socket() {
    const CAP_MIB: u32 = 192;
    let shell = Shell::capped_at(CAP_MIB).await;
    let job = shell.db.enqueue(json!({"kind": "k"})).await;
    let worker = r#"exec slotwise worker --kind k -- sh -c 'ln -s "$SLOTWISE_SOCKET" socket; exec sleep 600'"#;
    let _processes = [shell.script(worker, 0).spawn(), shell.db.spawn(&["scheduler"])];
    let socket = shell.scratch.path().join("socket");
    eventually(async || socket.exists()).await;

    shell.tries_at_and_past_the_limit(INSIDE_A_JOB).await;
    for call in ["progress", "checkpoint set model --text"] {
        shell.refuses(&format!("slotwise {call} - < /dev/zero"), 0, "16 MiB").await;
    }

    let mut connection = UnixStream::connect(socket).await.unwrap();
    for _ in 0..=CAP_MIB {
        connection.write_all(&vec![b'['; 1 << 20]).await.unwrap();
    }
    connection.write_all(b"\n{\"call\": \"stop_reason\"}\n").await.unwrap();
    let mut replies = BufReader::new(connection).lines();
    assert!(soon(replies.next_line()).await.unwrap().unwrap().contains("16 MiB"));
    assert_eq!(soon(replies.next_line()).await.unwrap().unwrap(), "{}");
    assert_eq!(shell.db.outcomes(job).await, [json!(null)]);
}
