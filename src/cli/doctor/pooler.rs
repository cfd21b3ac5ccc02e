//! Whether a connection keeps its session, found by watching which server process runs each transaction.

use crate::{
    Result,
    store::{
        doctor::{Finding, Status, backend},
        link::Link,
    },
};

const CHECK: &str = "pooler";

/// A pooler that reuses the latest server connection shows two clients the same one, and a pooler that takes them in
/// turn shows one client several.
pub(super) async fn check(first: &mut Link, second: &mut Link) -> Result<Finding> {
    let own = match backend(first).await {
        Err(error) if error.to_string().contains("statement pooling") => {
            let detail = "a pooler in statement mode refuses transactions; set its pool_mode to transaction or session";
            return Ok(Status::Fault.of(CHECK, detail));
        }
        own => own?,
    };
    let other = backend(second).await?;
    let mut keeps_session = own != other;
    for (link, expected) in [(first, own), (second, other)] {
        for _ in 0..3 {
            keeps_session &= backend(link).await? == expected;
        }
    }
    Ok(if keeps_session {
        Status::Ok.of(CHECK, "each connection keeps its session: it is direct, or a pooler is in session mode")
    } else {
        Status::Advice.of(CHECK, "a pooler is in transaction mode; give schedulers and workers --poll-only")
    })
}
