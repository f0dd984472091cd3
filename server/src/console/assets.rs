//! The files that are embedded in the binary, and need no key.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use axum::Router;
use axum::routing::{MethodRouter, get};
use http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
    X_FRAME_OPTIONS,
};

const POLICY: &str =
    "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; img-src 'self' data:";
const HTML: &str = "text/html; charset=utf-8";
const CSS: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

const STYLES: &str = concat!(
    include_str!("../../assets/console/frame.css"),
    include_str!("../../assets/console/controls.css"),
    include_str!("../../assets/console/content.css"),
);
const CONSOLE_FILES: [(&str, &str, &str); 3] = [
    ("console.css", CSS, STYLES),
    ("console.js", SCRIPT, include_str!("../../assets/console/console.js")),
    ("icon.svg", "image/svg+xml", include_str!("../../assets/console/icon.svg")),
];

pub fn router() -> Router {
    let fresh = |content_type, text| file(content_type, "no-cache", text);
    let test_page = fresh(HTML, include_str!("../../assets/verify/index.html"));
    let router = Router::new()
        .route("/verify", test_page.clone())
        .route("/verify/", test_page)
        .route("/verify/verify.css", fresh(CSS, include_str!("../../assets/verify/verify.css")))
        .route("/verify/verify.js", fresh(SCRIPT, include_str!("../../assets/verify/verify.js")));
    CONSOLE_FILES.into_iter().fold(router, |router, (name, content_type, text)| {
        router.route(&format!("/assets/{name}"), file(content_type, "max-age=31536000, immutable", text))
    })
}

/// The address of one of the console's files. It changes when they do, so browsers can keep them.
pub fn address(name: &str) -> String {
    static VERSION: LazyLock<u64> = LazyLock::new(|| {
        let mut hasher = DefaultHasher::new();
        CONSOLE_FILES.hash(&mut hasher);
        hasher.finish()
    });
    format!("/assets/{name}?v={:x}", *VERSION)
}

fn file(content_type: &'static str, caching: &'static str, text: &'static str) -> MethodRouter {
    let headers = [
        (CONTENT_TYPE, content_type),
        (CACHE_CONTROL, caching),
        (CONTENT_SECURITY_POLICY, POLICY),
        (REFERRER_POLICY, "no-referrer"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (X_FRAME_OPTIONS, "DENY"),
    ];
    get(async move || (headers, text))
}
