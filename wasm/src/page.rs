use alloc::string::String;

use sealpost_core::{HeaderLines, SavedRequest};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::{list, refusal, text};

/// Names and values in turn, from pasted lines or from the head of a whole request.
/// A request's body is moved to the start of `bytes`, and its length comes first in the list.
#[wasm_bindgen]
pub fn read_saved(bytes: &mut [u8], has_body: bool) -> Result<String, String> {
    let mut copy = bytes.to_vec();
    let SavedRequest { headers, body } = match has_body {
        true => SavedRequest::parse(&mut copy),
        false => HeaderLines::parse(&copy).map(|headers| SavedRequest { headers, body: &[] }),
    }
    .map_err(refusal)?;
    bytes[..body.len()].copy_from_slice(body);
    Ok(headers.iter().fold(list(&[&text(&body.len())]), |all, (name, value)| all + &list(&[name, value])))
}
