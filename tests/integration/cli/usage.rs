//! `slotwise usage`, and the client's `usage`.

use slotwise::Client;

use crate::support::{Db, json};

const JANUARY: [&str; 5] = ["usage", "--since", "2030-01-01T00:30:00Z", "--until", "2030-02-01T00:00:00Z"];

/// Stores hours of `(hour, queue, tenant, GPU seconds)`.
async fn with_hours(rows: &str) -> Db {
    let db = Db::new().await;
    db.execute(format!(
        "insert into slotwise.usage_hour
         select hour::timestamptz, gen_random_uuid(), 'default', queue, tenant, 'gpu', seconds
         from (values {rows}) as given (hour, queue, tenant, seconds)"
    ))
    .await;
    db
}

#[tokio::test]
async fn hours_are_summed_by_queue_or_tenant_within_the_period() {
    let db = with_hours(
        "('2029-12-31 23:00Z', 'red', 'ann', 1), ('2030-01-01 00:00Z', 'red', 'ann', 7200), ('2030-01-09 05:00Z', 'red', null, 1800),
         ('2030-01-31 23:00Z', 'blue', 'ann', 3600), ('2030-02-01 00:00Z', 'blue', 'ann', 1)",
    )
    .await;
    let printed = async |flags: &[&str]| db.slotwise(&JANUARY).args(flags).succeeds().await;
    assert_eq!(
        printed(&[]).await.stdout,
        "QUEUE  RESOURCE  AMOUNT × HOURS\nblue   gpu                    1\nred    gpu                  2.5\n"
    );
    assert_eq!(
        printed(&["--by", "tenant", "--json"]).await.json(),
        json!([{"tenant": "ann", "resource": "gpu", "seconds": 10800.0}, {"tenant": null, "resource": "gpu", "seconds": 1800.0}])
    );
    assert_eq!(printed(&["--by", "tenant,queue", "--json"]).await.json().as_array().unwrap().len(), 3);

    let hours = Client::new(db.pool.clone()).usage("2030-01-31T23:59:00Z".parse().unwrap()).await.unwrap();
    assert_eq!(Vec::from_iter(hours.iter().map(|hour| hour.seconds)), [3600.0, 1.0]);

    assert!(db.slotwise(&["usage", "--until", "31d"]).fails().await.contains("--until is not after --since"));
    assert!(db.slotwise(&["usage", "--since", "01/02/2030"]).fails().await.contains("year first"));
    let nothing = db.run(&["usage", "--since", "2031-01-01T00:00:00Z", "--csv"]).await;
    assert_eq!(nothing.stdout, "\"queue\",\"resource\",\"seconds\"\n");
}

#[tokio::test]
async fn names_in_csv_stay_text() {
    let db = with_hours(
        r#"('2030-01-02Z', 'a', '=1+1', 0.5), ('2030-01-02Z', 'b', '007', 1e21), ('2030-01-02Z', 'c', 'x,"y";=z', 2),
           ('2030-01-02Z', 'd', E'\t=1\x1b[2J', 3), ('2030-01-02Z', 'e', null, 4)"#,
    )
    .await;
    let printed = db.slotwise(&JANUARY).args(["--by", "queue,tenant", "--csv"]).succeeds().await.stdout;
    let expected = [
        r#""queue","tenant","resource","seconds""#,
        r#""a","'=1+1","gpu",0.5"#,
        r#""b","'007","gpu",1000000000000000000000"#,
        r#""c","x,""y"";=z","gpu",2"#,
        r#""d","'\t=1\u{1b}[2J","gpu",3"#,
        r#""e","","gpu",4"#,
    ];
    assert_eq!(Vec::from_iter(printed.lines()), expected);
}
