//! Every surface has each argument of `enqueue`, and no other option. The arguments are read from the catalog.

use std::collections::BTreeSet;

use slotwise::{Client, JobId, NewJob};
use sqlx::postgres::PgPoolOptions;

use crate::support::*;

type Names = BTreeSet<String>;

/// The columns of the view `jobs` that say what became of a job.
const NOT_OPTIONS: [&str; 12] = [
    "id",
    "state",
    "attempt",
    "worker",
    "result",
    "error",
    "created_at",
    "finished_at",
    "daemon",
    "progress",
    "cancel_requested",
    "exit_status",
];

/// It moves `run_at`.
const NOT_STORED: [&str; 1] = ["delay"];

struct Argument {
    name: String,
    sql_type: String,
    /// As an SQL expression.
    default: Option<String>,
}

async fn arguments(db: &Db) -> Vec<Argument> {
    let catalog = "
        select name, format_type(sql_type, null) as sql_type, pg_get_function_arg_default(oid, place::int) as default
        from pg_proc, unnest(proargnames, proargtypes::oid[]) with ordinality as argument (name, sql_type, place)
        where oid = 'slotwise.enqueue'::regproc";
    let argument = |row: Value| {
        let text = |column: &str| row[column].as_str().map(str::to_owned);
        Argument { name: text("name").unwrap(), sql_type: text("sql_type").unwrap(), default: text("default") }
    };
    db.rows(catalog).await.into_iter().map(argument).collect()
}

impl Argument {
    fn is_stored(&self) -> bool {
        !NOT_STORED.contains(&self.name.as_str())
    }

    /// A job that gives this argument something other than its default. Job 1 must exist.
    fn sample_job(&self) -> Value {
        let value = match (self.name.as_str(), self.sql_type.as_str()) {
            ("sticky", _) => json!("hard"),
            ("unique_until", _) => json!("started"),
            ("run_if", _) => json!("ended"),
            ("on_conflict", _) => json!("update"),
            (_, "text") => json!("sample"),
            (_, "integer") => json!(3),
            (_, "boolean") => json!(true),
            (_, "jsonb") => json!({"sample": 3}),
            (_, "interval") => json!("07:00:00"),
            (_, "timestamp with time zone") => json!("2100-01-01T00:00:00Z"),
            (_, "bigint[]") => json!([1]),
            (name, sql_type) => panic!("{name} needs a sample of type {sql_type}"),
        };
        let needed_with_it = match self.name.as_str() {
            "on_conflict" => json!({"kind": KIND, "unique_key": "sample"}),
            "gang_spread" | "gang_within" => json!({"kind": KIND, "gang": 3}),
            "sticky_homes" => json!({"kind": KIND, "sticky_key": "sample"}),
            "run_if" => json!({"kind": KIND, "after_batch": "sample"}),
            "concurrency_limit" => json!({"kind": KIND, "concurrency_key": "sample"}),
            _ => json!({"kind": KIND}),
        };
        merged(needed_with_it, json!({&self.name: value}))
    }

    /// Then cancels the job, to free its keys.
    async fn assert_has_sample(&self, db: &Db, id: i64, surface: &str) {
        let Self { name, sql_type, .. } = self;
        let sample =
            format!("(select {name} from jsonb_to_record('{}') as job ({name} {sql_type}))", self.sample_job());
        let check = if name == "delay" { "run_at - created_at >=" } else { &format!("{name} =") };
        let shown = db.value(format!("select {check} {sample} from slotwise.jobs where id = {id}")).await;
        assert_eq!(shown, true, "the view does not show the {name} that was given to {surface}");
        db.call("cancel", json!({"job_id": id})).await;
    }
}

#[track_caller]
fn assert_same<'a>(surface: &str, found: Names, wanted: impl IntoIterator<Item = &'a Argument>) {
    let wanted: Names = wanted.into_iter().map(|argument| argument.name.clone()).collect();
    let (lacking, extra) = (&wanted - &found, &found - &wanted);
    assert!(lacking.is_empty() && extra.is_empty(), "{surface}: lacks {lacking:?}; not of enqueue: {extra:?}");
}

fn keys(object: &Value) -> Names {
    object.as_object().unwrap().keys().cloned().collect()
}

fn option_keys(job: &Value) -> Names {
    &keys(job) - &NOT_OPTIONS.map(str::to_owned).into()
}

#[tokio::test]
async fn each_argument_is_stored_singly_and_in_a_list() {
    let db = Db::new().await;
    db.enqueue(json!({})).await;
    for argument in arguments(&db).await {
        argument.assert_has_sample(&db, db.enqueue(argument.sample_job()).await, "enqueue").await;
        argument.assert_has_sample(&db, db.enqueue_many([argument.sample_job()]).await[0], "enqueue_many").await;
    }
}

#[tokio::test]
async fn a_job_in_a_list_can_set_no_other_column() {
    let db = Db::new().await;
    let arguments = arguments(&db).await;
    let (shown, stored) = (db.job(db.enqueue(json!({})).await).await, db.row("select * from slotwise.job").await);
    let mut taken = Names::new();
    for key in (&keys(&shown) | &keys(&stored)).into_iter().chain(NOT_STORED.map(str::to_owned)) {
        let job = merged(json!({&key: null}), json!({"kind": KIND}));
        if db.try_call("enqueue_many", json!({"jobs": [job]})).await.is_ok() {
            taken.insert(key);
        }
    }
    assert_same("enqueue_many", taken, &arguments);
}

#[tokio::test]
async fn the_view_has_each_argument_and_its_default_also_for_null() {
    let db = Db::new().await;
    let arguments = arguments(&db).await;
    let stored = || arguments.iter().filter(|argument| argument.is_stored());
    let nulls = merged(arguments.iter().map(|argument| (&argument.name, Value::Null)).collect(), json!({"kind": KIND}));
    for id in [db.enqueue(json!({})).await, db.enqueue(nulls).await, db.enqueue_many([json!({})]).await[0]] {
        let job = db.job(id).await;
        assert_same("the view jobs", option_keys(&job), stored());
        // The default of `run_at` stands for now.
        for Argument { name, default, .. } in stored().filter(|argument| argument.name != "run_at") {
            let Some(default) = default else { continue };
            assert_eq!(job[name], db.value(format!("select {default}")).await, "the default of {name} in job {id}");
        }
    }
}

/// The builder's methods come from the same declaration as the call, so the call shows which there are.
#[tokio::test]
async fn rust_sends_each_argument_and_reads_it_back() {
    let db = Db::new().await;
    let arguments = arguments(&db).await;
    let session = PgPoolOptions::new().max_connections(1).connect(&db.url).await.unwrap();
    let client = Client::new(session.clone()).prepare_statements(true);
    let id: JobId = client.enqueue(NewJob::new(KIND, ())).await.unwrap();

    let named = "select (regexp_matches(statement, '([a-z_]+) => [$]', 'g'))[1] from pg_prepared_statements";
    let sent = sqlx::query_scalar(named).persistent(false).fetch_all(&session).await.unwrap();
    assert_same("NewJob", sent.into_iter().collect(), &arguments);
    let read = json!(client.job(id).await.unwrap());
    assert_same("views::Job", option_keys(&read), arguments.iter().filter(|argument| argument.is_stored()));
}

async fn flags_of(command: &str) -> Names {
    let help = slotwise(&[command, "-h"]).env("COLUMNS", "1000").succeeds().await.stdout;
    let flag = |line: &str| Some(line.trim_start().strip_prefix("--")?.split([' ', '[']).next()?.replace('-', "_"));
    help.lines().filter_map(flag).collect()
}

#[tokio::test]
async fn the_flags_are_the_arguments() {
    let not_options = &flags_of("job").await | &["wait", "file"].map(str::to_owned).into();
    let flags = (&flags_of("enqueue").await - &not_options).into_iter();
    let options = flags.map(|flag| if flag == "resource" { "resources".to_owned() } else { flag });
    let positional = ["kind", "payload"].map(str::to_owned);
    assert_same("slotwise enqueue", options.chain(positional).collect(), &arguments(&Db::new().await).await);
}

/// What follows `slotwise enqueue KIND` for one of the sample jobs.
fn as_flags(job: &Value) -> Vec<String> {
    let flag = |(name, value): (&String, &Value)| {
        let flag = format!("--{}", name.replace('_', "-"));
        Some(match (name.as_str(), value) {
            ("kind", _) => return None,
            ("payload", _) => value.to_string(),
            ("prefers", _) => format!("{flag}=sample:3"),
            ("resources", _) => "--resource=sample=3".to_owned(),
            (_, Value::Bool(_)) => flag,
            (_, Value::Array(items)) => format!("{flag}={}", items[0]),
            (_, Value::String(text)) => format!("{flag}={}", text.replace("07:00:00", "7h")),
            _ => format!("{flag}={value}"),
        })
    };
    job.as_object().unwrap().iter().filter_map(flag).collect()
}

#[tokio::test]
async fn each_flag_is_stored_and_is_refused_beside_a_file() {
    let db = Db::new().await;
    db.enqueue(json!({})).await;
    for argument in arguments(&db).await {
        let job = argument.sample_job();
        let enqueue = db.slotwise(&["enqueue", job["kind"].as_str().unwrap()]).args(as_flags(&job));
        let id = enqueue.succeeds().await.stdout.trim().parse().unwrap();
        if argument.name == "resources" {
            // A quantity on the command line is text.
            assert_eq!(db.job(id).await["resources"], json!({"sample": "3"}));
        } else {
            argument.assert_has_sample(&db, id, "slotwise enqueue").await;
        }
        if argument.name != "kind" {
            let error = db.slotwise(&["enqueue", "--file", "-"]).args(as_flags(&job)).fails().await;
            assert!(error.contains("cannot be used with"), "{}: {error}", argument.name);
        }
    }
}

#[tokio::test]
async fn the_manual_has_a_row_for_each_argument() {
    let (_, section) =
        include_str!("../../docs/reference/sql.md").split_once("\n## Enqueue\n").expect("the section on enqueue");
    let table =
        section.lines().skip_while(|line| !line.starts_with("| Argument |")).take_while(|line| !line.is_empty());
    let first_cells = table.map(|row| row.split('|').nth(1).unwrap());
    let in_backticks = first_cells.flat_map(|cell| cell.split('`').skip(1).step_by(2));
    let names = in_backticks.map(|name_and_type| name_and_type.split(' ').next().unwrap().to_owned());
    assert_same("docs/reference/sql.md", names.collect(), &arguments(&Db::new().await).await);
}
