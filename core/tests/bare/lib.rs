//! The core in a library with no `std` and no allocator. rustc refuses to build one if any crate in it needs
//! either. `tests/verifier` builds this, with and without Ed25519.
#![no_std]

use sealpost_core::{Key, Scheme, Webhook};

pub fn is_genuine(secret: &str, signature: &str, body: &[u8]) -> bool {
    Key::parse(Scheme::Github, secret)
        .is_ok_and(|key| Webhook::new(Scheme::Github, &[key]).verify(|_| Some(signature), body, 0).is_ok())
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    loop {}
}
