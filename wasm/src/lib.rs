//! The core, for JavaScript. `js/src/bindings.d.ts` declares this interface.
//!
//! A request comes in through two fixed buffers, its headers through an inbox and its body through a window, so
//! no request makes the module's memory grow. A list goes out as one string with a NUL after each item.
#![cfg_attr(target_family = "wasm", no_std)]

extern crate alloc;

mod inbox;
#[cfg(feature = "page")]
mod page;
#[cfg(target_family = "wasm")]
mod runtime;
mod window;

use alloc::{
    string::{String, ToString},
    vec::Vec,
};
use core::fmt::Display;

use inbox::Inbox;
use sealpost_core::{Key, Scheme, Verified, VerifyError, Webhook};
use wasm_bindgen::prelude::wasm_bindgen;
use window::Window;
use zeroize::Zeroizing;

/// The settings of whichever JavaScript `Webhook` was used last. JavaScript makes one `Slot` and loads it again
/// when it turns to another, so a `Webhook` owns nothing here that would need freeing.
#[wasm_bindgen]
#[derive(Default)]
pub struct Slot {
    scheme: Scheme,
    keys: Vec<Key>,
    tolerance: u64,
    header: Option<String>,
    endpoint_id: Option<String>,
    inbox: Inbox,
    window: Window,
}

#[wasm_bindgen]
impl Slot {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts over, with no keys.
    pub fn load(
        &mut self,
        scheme: &str,
        tolerance: Option<f64>,
        header: Option<String>,
        endpoint_id: Option<String>,
    ) -> Result<(), String> {
        self.keys.clear();
        self.scheme = scheme.parse().map_err(refusal)?;
        self.tolerance = tolerance.map_or(Webhook::DEFAULT_TOLERANCE, |seconds| seconds as u64);
        (self.header, self.endpoint_id) = (header, endpoint_id);
        self.webhook().map(drop)
    }

    pub fn add_secret(&mut self, secret: String) -> Result<(), String> {
        self.keys.push(Key::parse(self.scheme, &Zeroizing::new(secret)).map_err(refusal)?);
        Ok(())
    }

    pub fn add_raw_key(&mut self, bytes: Vec<u8>) -> Result<(), String> {
        self.keys.push(Key::raw(&Zeroizing::new(bytes)).map_err(refusal)?);
        Ok(())
    }

    /// Where JavaScript writes header values.
    pub fn inbox(&mut self) -> *mut u8 {
        self.inbox.address()
    }

    /// The headers whose values go in the inbox, in that order. `explain` takes the wide list.
    pub fn header_names(&self, is_wide: bool) -> Result<String, String> {
        Ok(list(&inbox::names(&self.webhook()?, is_wide)))
    }

    /// Nothing if the request is genuine, else the error's code and message.
    pub fn reject(&self, now: f64) -> Result<Option<String>, String> {
        Ok(self.verify(now)?.err().map(rejection))
    }

    /// As `reject`, but for a genuine request an empty code, the timestamp and the id.
    pub fn receive(&self, now: f64) -> Result<String, String> {
        Ok(self.verify(now)?.map_or_else(rejection, |Verified { id, timestamp, .. }| {
            list(&["", &timestamp.map(|seconds| text(&seconds)).unwrap_or_default(), id.unwrap_or_default()])
        }))
    }

    /// The code (empty if genuine), the hint, and what was signed ahead of the body if that is known.
    pub fn explain(&self, now: f64) -> Result<String, String> {
        let webhook = self.webhook()?;
        let names = inbox::names(&webhook, true);
        let headers = |name: &str| self.inbox.get(&names, name);
        let explanation = webhook.explain(headers, &self.window, now as u64);
        let mut reply = list(&[explanation.error.map_or("", VerifyError::code), &text(&explanation.hint)]);
        if let Some(prefix) = webhook.signed_prefix(headers) {
            prefix.for_each(|piece| reply += piece);
            reply += "\0";
        }
        Ok(reply)
    }

    /// Names and values in turn; the signature comes last.
    pub fn sign(&self, id: &str, timestamp: f64) -> Result<String, String> {
        let signed = self.webhook()?.sign(id, timestamp as u64, &self.window).map_err(refusal)?;
        Ok(signed.headers().fold(String::new(), |all, (name, value)| all + &list(&[name, &text(&value)])))
    }

    pub fn challenge_response(&self, challenge: &str) -> Result<String, String> {
        self.webhook()?.challenge_response(challenge).map(|response| text(&response)).map_err(refusal)
    }

    pub fn check_challenge_response(&self, challenge: &str, response: &str) -> Result<bool, String> {
        Ok(self.webhook()?.check_challenge_response(challenge, response))
    }

    fn verify(&self, now: f64) -> Result<Result<Verified<'_>, VerifyError>, String> {
        let webhook = self.webhook()?;
        let names = inbox::names(&webhook, false);
        Ok(webhook.verify(|name| self.inbox.get(&names, name), &self.window, now as u64))
    }

    fn webhook(&self) -> Result<Webhook<'_>, String> {
        let mut webhook = Webhook::new(self.scheme, &self.keys).with_tolerance(self.tolerance);
        if let Some(name) = &self.header {
            webhook = webhook.with_header(name).map_err(refusal)?;
        }
        if let Some(id) = &self.endpoint_id {
            webhook = webhook.with_endpoint_id(id).map_err(refusal)?;
        }
        Ok(webhook)
    }
}

fn rejection(error: VerifyError) -> String {
    list(&[error.code(), &text(&error)])
}

#[inline(never)]
fn list(items: &[&str]) -> String {
    items.iter().fold(String::new(), |list, item| list + item + "\0")
}

#[inline(never)]
fn text(value: &dyn Display) -> String {
    value.to_string()
}

fn refusal(error: impl Display) -> String {
    text(&error)
}
