//! What keeps other sites out: the headers of every page, and the check on every form.

use axum::body::Body;
use axum::response::Response;
use http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, HOST, ORIGIN, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use http::{HeaderMap, HeaderValue};

use super::Console;
use super::form::Values;
use crate::api::{self, Share};
use crate::model::problem::{Code, Problem};
use crate::service::Result;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
                      connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub async fn protect(mut response: Response) -> Response {
    for (name, value) in [
        (CONTENT_SECURITY_POLICY, POLICY),
        (CACHE_CONTROL, "no-store"),
        // Under `no-referrer` a browser would not name the origin of our own forms either.
        (REFERRER_POLICY, "same-origin"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

impl Console {
    /// Reads a form of at most `limit` bytes, unless another site made the browser send it.
    pub async fn read_form(
        &self,
        headers: &HeaderMap,
        mut body: Body,
        limit: usize,
    ) -> Result<(Values, Share)> {
        let read = match is_cross_site(headers, &self.service.public_url) {
            true => {
                Err(Problem::new(Code::Forbidden, "this form was sent from another site, so it was ignored"))
            }
            false => self.intake.read(&mut body, limit).await,
        };
        api::discard(body);
        read.map(|(bytes, share)| (Values::parse(&bytes), share))
    }
}

/// Browsers send `Origin` with every POST, and to a secure site `Sec-Fetch-Site` too. A page can set neither.
fn is_cross_site(headers: &HeaderMap, public_url: &str) -> bool {
    if let Some(site) = headers.get("sec-fetch-site") {
        return site != "same-origin" && site != "none";
    }
    headers.get(ORIGIN).is_some_and(|origin| {
        let host = origin.to_str().ok().and_then(|origin| origin.split_once("://"));
        origin != public_url && host.zip(headers.get(HOST)).is_none_or(|((_, host), own)| own != host)
    })
}
