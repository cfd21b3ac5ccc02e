//! Runs a parser that is written in SQL on many inputs in one call.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use sqlx::{AssertSqlSafe, PgPool};

use super::{Run, Verdict};
use crate::LocalPostgres;

pub(super) const BAD_ARGUMENT: &str = "22023";
pub(super) const PAST_LIMIT: &str = "54000";

/// A private server with the schema.
pub(crate) struct Database {
    pub pool: PgPool,
    _postgres: LocalPostgres,
}

#[derive(Debug, sqlx::FromRow)]
pub(super) struct Answer {
    value: Option<String>,
    #[sqlx(rename = "code")]
    sqlstate: Option<String>,
    message: Option<String>,
    seconds: f64,
}

impl Database {
    pub(crate) async fn start() -> Self {
        let postgres = LocalPostgres::start().unwrap();
        let pool = crate::connect(&postgres.url()).await.unwrap();
        crate::migrate(&pool).await.unwrap();
        Self { pool, _postgres: postgres }
    }

    /// `expression` reads the text `input`.
    pub(super) async fn with_parser(expression: &str) -> Self {
        let database = Self::start().await;
        let function = include_str!("parse_each.sql").replace("{expression}", expression);
        sqlx::raw_sql(AssertSqlSafe(function)).execute(&database.pool).await.unwrap();
        database
    }

    /// An answer for each input. A slow one is a finding if it is slow three times, which a busy machine seldom makes it.
    pub(super) async fn parse(&self, run: &mut Run, inputs: &[String]) -> Vec<Answer> {
        let answers = self.parse_each(inputs).await;
        for (input, answer) in inputs.iter().zip(&answers) {
            let mut seconds = answer.seconds;
            for _ in 0..2 {
                if run.finds_slow(Duration::from_secs_f64(seconds)) {
                    seconds = self.parse_each(std::slice::from_ref(input)).await[0].seconds;
                }
            }
            if run.finds_slow(Duration::from_secs_f64(seconds)) {
                run.record(input, Err(anyhow::anyhow!("slow: {seconds:.1} s")));
            }
        }
        answers
    }

    async fn parse_each(&self, inputs: &[String]) -> Vec<Answer> {
        let query = sqlx::query_as("select * from public.parse_each($1)").bind(inputs);
        let answers = query.fetch_all(&self.pool).await.unwrap();
        assert_eq!(answers.len(), inputs.len());
        answers
    }
}

impl Answer {
    /// What the parser made of an input that the model accepts.
    pub(super) fn accepted(&self) -> Result<&str> {
        ensure!(self.sqlstate.is_none(), "wrongly refused: {self:?}");
        Ok(self.value.as_deref().unwrap_or_default())
    }

    /// For an input that the model refuses. The message must start with the name of the argument, as ours do.
    pub(super) fn refused(&self, sqlstates: &[&str], arguments: &[&str]) -> Result<Verdict> {
        let (Some(sqlstate), Some(message)) = (&self.sqlstate, &self.message) else {
            bail!("wrongly accepted: {:?}", self.value)
        };
        ensure!(sqlstates.contains(&sqlstate.as_str()), "wrong SQLSTATE: {self:?}");
        ensure!(arguments.iter().any(|argument| message.starts_with(argument)), "names no argument: {message}");
        ensure!(message.chars().count() < 1200 && !message.contains('\n'), "not one short line: {message}");
        Ok(Verdict::Refused)
    }
}
