//! The files that pages load, all of them in the binary.

use axum::{Router, http::header::CONTENT_TYPE, routing::get};

const SCRIPT: &str = "text/javascript; charset=utf-8";

const STYLE: &str = concat!(
    include_str!("assets/base.css"),
    include_str!("assets/frame.css"),
    include_str!("assets/jobs.css"),
    include_str!("assets/fleet.css"),
    include_str!("assets/tables.css"),
);

const FILES: &[(&str, &str, &str)] = &[
    ("/style.css", "text/css; charset=utf-8", STYLE),
    ("/icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
    ("/actions.js", SCRIPT, include_str!("assets/actions.js")),
    ("/idiomorph.js", SCRIPT, include_str!("assets/vendor/idiomorph.min.js")),
    ("/page.js", SCRIPT, include_str!("assets/page.js")),
    ("/refresh.js", SCRIPT, include_str!("assets/refresh.js")),
];

pub(super) fn router() -> Router {
    let serve = |router: Router, &(path, kind, text): &(&str, &'static str, &'static str)| {
        router.route(path, get(([(CONTENT_TYPE, kind)], text)))
    };
    FILES.iter().fold(Router::new(), serve)
}
