//! Commands to paste.

use std::{env, path::Path, process::Command};

use super::{back_to_zero, provision, ten_jobs};
use crate::support::{ControlledCommands, Db, Process, Program, Server, Signal, eventually_eq, json};

fn paste(db: &Db, line: &str) -> Process {
    let programs = Path::new(env!("CARGO_BIN_EXE_slotwise")).parent().unwrap();
    let shell = Program::from(Command::new("sh")).args(["-c", &format!("exec {line}")]);
    shell
        .env("PATH", format!("{}:{}", programs.display(), env::var("PATH").unwrap()))
        .env("DATABASE_URL", &db.url)
        .spawn()
}

async fn lines(fleet: &Process, count: usize) -> Vec<String> {
    eventually_eq(async || fleet.stdout().matches('\n').count(), count).await;
    fleet.stdout().lines().map(str::to_owned).collect()
}

#[tokio::test]
async fn it_prints_a_command_for_each_worker_needed_once_and_says_when_to_stop_it() {
    let (db, commands) = (Db::new().await, ControlledCommands::waiting());
    let _scheduler = db.spawn(&["scheduler"]);
    let jobs = ten_jobs(&db).await;
    let start =
        || provision(&db, "--backend manual --max-workers 9 --slots 4 --idle-after 0s").args(commands.arguments());
    let first = start().spawn();
    let printed = lines(&first, 3).await;
    first.stop(Signal::SIGTERM).await;

    let second = start().spawn();
    second.logs("leading the fleet").await;
    let workers: Vec<_> = printed.iter().map(|command| paste(&db, command)).collect();
    eventually_eq(async || db.count("running").await, 10).await;
    commands.let_all_finish();
    assert!(lines(&second, 3).await.iter().all(|line| line.starts_with("# task-") && line.contains("stop it")));
    assert_eq!((commands.jobs(), db.count("completed").await), (jobs, 10));
    for worker in workers {
        worker.stop(Signal::SIGTERM).await;
    }
    back_to_zero(&db).await;
}

#[tokio::test]
async fn a_pasted_command_keeps_its_text_and_has_no_password() {
    let server = Server::dedicated().await;
    let db = server.db().await;
    let url = db.url_with_access("provisioner", "admin").await;
    let _scheduler = db.spawn(&["scheduler"]);
    let text = r#"it's "$HOME" `id` $(id) \ * ; !! ü"#;
    let job = db.enqueue(json!({})).await;
    let fleet = provision(&db, "--backend manual --max-workers 1 --database-url").args([&url, "--label"]);
    let fleet = fleet.args([&format!("note={text}"), "--", "printf", "%s", text]).spawn();

    let command = fleet.first_line().await;
    let _worker = paste(&db, &command);
    eventually_eq(async || db.job(job).await["result"].take(), text).await;
    assert_eq!(db.value("select labels ->> 'note' from slotwise.workers").await, text);
    assert!(!command.contains("secret") && !fleet.stderr().contains("secret"), "{command}");
}
