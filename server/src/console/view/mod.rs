//! The pieces that pages are made of. All text goes through maud, which escapes it.

pub mod chart;
pub mod code;
pub mod diagnosis;
pub mod fields;
pub mod layout;
pub mod lists;
mod navigation;
pub mod parts;
pub mod text;
pub mod timeline;

use http::StatusCode;

use crate::model::problem::Problem;

pub fn status_of(problem: &Problem) -> StatusCode {
    StatusCode::from_u16(problem.code.status()).expect("every code has a real status")
}
