//! The pages for people: the console, the portal and the signature test page.

mod assets;

use axum::Router;

pub fn router() -> Router {
    assets::router()
}
