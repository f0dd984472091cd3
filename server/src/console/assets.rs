//! The files that are embedded in the binary, and need no key.

use axum::Router;
use axum::routing::{MethodRouter, get};
use http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY};
use http::header::{X_CONTENT_TYPE_OPTIONS, X_FRAME_OPTIONS};

const VERIFY_POLICY: &str =
    "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; img-src 'self' data:";
const HTML: &str = "text/html; charset=utf-8";
const CSS: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

pub fn router() -> Router {
    let test_page = file(HTML, include_str!("../../assets/verify/index.html"));
    Router::new()
        .route("/verify", test_page.clone())
        .route("/verify/", test_page)
        .route("/verify/verify.css", file(CSS, include_str!("../../assets/verify/verify.css")))
        .route("/verify/verify.js", file(SCRIPT, include_str!("../../assets/verify/verify.js")))
}

fn file(content_type: &'static str, text: &'static str) -> MethodRouter {
    let headers = [
        (CONTENT_TYPE, content_type),
        (CACHE_CONTROL, "no-cache"),
        (CONTENT_SECURITY_POLICY, VERIFY_POLICY),
        (REFERRER_POLICY, "no-referrer"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (X_FRAME_OPTIONS, "DENY"),
    ];
    get(async move || (headers, text))
}
