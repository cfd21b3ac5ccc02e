//! SQL with JSON in and JSON out.

use std::sync::Arc;

use sqlx::{
    AssertSqlSafe, Connection, Executor, PgConnection, PgPool, Row,
    postgres::{PgConnectOptions, PgRow},
};
use tokio::sync::Mutex;

use super::{KIND, Surroundings, Value, json, merged, soon};

const ARGUMENT_TYPES: &str = "
    select to_jsonb(format('%I %s', given, coalesce(format_type(proargtypes[array_position(proargnames, given) - 1], null), 'text')))
    from jsonb_object_keys($1 -> 'arguments') as given
    left join pg_proc on proname = $1 ->> 'function' and pronamespace = 'slotwise'::regnamespace";

#[derive(Clone)]
pub enum Sql {
    Pool(PgPool),
    Connection(Arc<Mutex<PgConnection>>),
}

/// An error that Postgres raised.
#[derive(Debug)]
pub struct Refusal {
    pub sqlstate: String,
    pub message: String,
}

impl Refusal {
    /// Asserts the SQLSTATE, and that the message contains `naming`.
    #[track_caller]
    pub fn is(&self, sqlstate: &str, naming: &str) {
        assert!(self.sqlstate == sqlstate && self.message.contains(naming), "wanted {sqlstate} {naming:?}: {self:?}");
    }

    fn of<T: std::fmt::Debug>(outcome: sqlx::Result<T>) -> Self {
        let error = outcome.expect_err("Postgres should have refused this");
        let error = error.as_database_error().unwrap_or_else(|| panic!("{error}"));
        Self { sqlstate: error.code().unwrap().into(), message: error.message().into() }
    }
}

/// Any SQL.
impl Sql {
    pub async fn connect(url: &str) -> Self {
        let mut connection = PgConnection::connect(url).await.unwrap();
        enter_surroundings(&mut connection).await.unwrap();
        Self::Connection(Arc::new(Mutex::new(connection)))
    }

    pub(super) fn pool_like(pool: &PgPool) -> Self {
        let options = pool.options().clone().after_connect(|connection, _| Box::pin(enter_surroundings(connection)));
        Self::Pool(options.connect_lazy_with(PgConnectOptions::clone(&pool.connect_options())))
    }

    /// Runs one statement or several.
    pub async fn execute(&self, sql: impl AsRef<str>) {
        let sql = sql.as_ref();
        self.try_execute(sql).await.unwrap_or_else(|error| panic!("{error}, from: {sql}"));
    }

    pub async fn try_execute(&self, sql: &str) -> sqlx::Result<()> {
        self.fetch(|| AssertSqlSafe(sql.to_owned())).await.map(drop)
    }

    /// `db.refuses("select * from slotwise.jobs").await.is("42501", "jobs")`
    pub async fn refuses(&self, sql: impl AsRef<str>) -> Refusal {
        Refusal::of(self.try_execute(sql.as_ref()).await)
    }

    /// Each row as an object.
    pub async fn rows(&self, sql: impl AsRef<str>) -> Vec<Value> {
        self.select(format!("with found_row as ({}) select to_jsonb(found_row) from found_row", sql.as_ref())).await
    }

    /// The only row.
    pub async fn row(&self, sql: impl AsRef<str>) -> Value {
        only(self.rows(&sql).await, sql.as_ref())
    }

    /// The first column of each row.
    pub async fn column(&self, sql: impl AsRef<str>) -> Vec<Value> {
        self.select(format!("with found_row (cell) as ({}) select to_jsonb(cell) from found_row", sql.as_ref())).await
    }

    /// The first column of the only row.
    pub async fn value(&self, sql: impl AsRef<str>) -> Value {
        only(self.column(&sql).await, sql.as_ref())
    }

    /// A time, as this connection's zone shows it.
    pub async fn moment(&self, time: &str) -> Value {
        self.value(format!("select nullif('{time}', '')::timestamptz")).await
    }

    pub async fn commit(self) {
        self.execute("commit").await;
    }

    pub async fn rollback(self) {
        self.execute("rollback").await;
    }

    async fn select(&self, sql: String) -> Vec<Value> {
        self.fetch_json(sql.clone(), &Value::Null).await.unwrap_or_else(|error| panic!("{error}, from: {sql}"))
    }

    async fn fetch_json(&self, sql: String, parameter: &Value) -> sqlx::Result<Vec<Value>> {
        let rows = self.fetch(|| sqlx::query(AssertSqlSafe(sql.clone())).bind(parameter)).await?;
        Ok(rows.iter().map(|row| row.get::<Option<Value>, _>(0).unwrap_or_default()).collect())
    }

    async fn fetch<'q, Q: sqlx::Execute<'q, sqlx::Postgres> + 'q>(
        &self,
        query: impl Fn() -> Q,
    ) -> sqlx::Result<Vec<PgRow>> {
        match self {
            // Under a stricter isolation level, an application has to repeat a transaction that met another.
            Self::Pool(pool) => loop {
                match soon(pool.fetch_all(query())).await {
                    Err(sqlx::Error::Database(error)) if error.code().is_some_and(|code| code == "40001") => {}
                    outcome => return outcome,
                }
            },
            Self::Connection(connection) => soon(connection.lock().await.fetch_all(query())).await,
        }
    }
}

/// The functions of the schema, with the keys of a JSON object as named arguments. Intervals and times are text.
impl Sql {
    /// The only result: a plain value, or an object if the function returns several columns.
    pub async fn call(&self, function: &str, arguments: Value) -> Value {
        only(self.call_rows(function, arguments).await, function)
    }

    pub async fn call_rows(&self, function: &str, arguments: Value) -> Vec<Value> {
        self.try_call(function, arguments).await.unwrap_or_else(|error| panic!("{error}, from: {function}"))
    }

    /// `db.refuses_call("enqueue", json!({"kind": ""})).await.is("22023", "kind")`
    pub async fn refuses_call(&self, function: &str, arguments: Value) -> Refusal {
        Refusal::of(self.try_call(function, arguments).await)
    }

    pub async fn try_call(&self, function: &str, arguments: Value) -> sqlx::Result<Vec<Value>> {
        let call = json!({"function": function, "arguments": arguments});
        let columns = self.fetch_json(ARGUMENT_TYPES.into(), &call).await?;
        let columns: Vec<&str> = columns.iter().filter_map(Value::as_str).chain(["no_argument text"]).collect();
        let names = arguments.as_object().expect("an object").keys();
        let named: Vec<String> = names.map(|name| format!(r#""{name}" => given."{name}""#)).collect();
        let sql = format!(
            "select to_jsonb(returned) from jsonb_to_record($1) as given ({}), slotwise.{function}({}) as returned",
            columns.join(", "),
            named.join(", ")
        );
        self.fetch_json(sql, &arguments).await
    }
}

/// Jobs.
impl Sql {
    /// Enqueues a job with these arguments of `enqueue`, of which even `kind` is optional.
    pub async fn enqueue(&self, arguments: Value) -> i64 {
        self.call("enqueue", merged(json!({"kind": KIND}), arguments)).await.as_i64().unwrap()
    }

    /// `db.enqueue_many(vec![json!({}); 100])`
    pub async fn enqueue_many(&self, jobs: impl IntoIterator<Item = Value>) -> Vec<i64> {
        let jobs: Vec<Value> = jobs.into_iter().map(|job| merged(json!({"kind": KIND}), job)).collect();
        let rows = self.call_rows("enqueue_many", json!({"jobs": jobs})).await;
        rows.iter().map(|row| row["id"].as_i64().unwrap()).collect()
    }

    /// The job's row of the view `jobs`.
    pub async fn job(&self, id: i64) -> Value {
        self.row(format!("select * from slotwise.jobs where id = {id}")).await
    }

    pub async fn state(&self, id: i64) -> Value {
        self.job(id).await["state"].take()
    }

    /// How many jobs are in `state`.
    pub async fn count(&self, state: &str) -> u64 {
        self.value(format!("select count(*) from slotwise.jobs where state = '{state}'")).await.as_u64().unwrap()
    }

    /// How the job's attempts ended, oldest first; an open one is null.
    pub async fn outcomes(&self, id: i64) -> Vec<Value> {
        self.column(format!("select outcome from slotwise.attempts where job_id = {id} order by assignment")).await
    }

    /// The name of the worker that each job is running on, or "-".
    pub async fn placed(&self, ids: &[i64]) -> Vec<Value> {
        self.column(format!(
            "select coalesce((select worker from slotwise.jobs where id = wanted and state = 'running'), '-')
             from unnest(array{ids:?}::bigint[]) as wanted"
        ))
        .await
    }

    pub async fn explain(&self, id: i64) -> Value {
        self.call("explain", json!({"job_id": id})).await
    }
}

async fn enter_surroundings(connection: &mut PgConnection) -> sqlx::Result<()> {
    connection.execute(AssertSqlSafe(Surroundings::of_this_run().session_script())).await.map(drop)
}

fn only(rows: Vec<Value>, source: &str) -> Value {
    let [row] = rows.try_into().unwrap_or_else(|rows| panic!("wanted one row but got {rows:?}, from: {source}"));
    row
}
