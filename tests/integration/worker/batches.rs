//! What a handler knows of batches.

use futures_util::TryStreamExt;
use slotwise::Job;

use super::*;

#[tokio::test]
async fn with_a_workers_access_a_crawl_adds_to_its_batch_and_its_waiter_reads_it_all() {
    let db = Db::new().await;
    let (_, url) = worker_role(&db).await;
    let pool = slotwise::connect(&url).await.unwrap();
    let worker = Worker::builder("w").slots(4).handle(move |Task(depth), context: Context| {
        let pool = pool.clone();
        async move {
            let Some(batch) = context.batch() else {
                let depths: Vec<_> = context.batch_results::<u64>().map_ok(|job| job.result).try_collect().await?;
                return Ok(json!([context.after_batch(), depths.len(), depths.iter().flatten().sum::<u64>()]));
            };
            let deeper = depth.as_u64().unwrap().checked_sub(1).map(|depth| Task(depth.into()).batch(batch));
            slotwise::enqueue_many(&pool, [deeper.clone(), deeper].into_iter().flatten()).await?;
            Ok(depth)
        }
    });
    let ids = db.enqueue_many([json!({"payload": 4, "batch": "crawl"}), json!({"after_batch": "crawl"})]).await;
    let _running = RunningWorker::start_at(&db, &url, worker).await;
    assert_eq!(finished(&db, ids[1]).await["result"], json!(["crawl", 31, 4 + 2 * 3 + 4 * 2 + 8]));
}
