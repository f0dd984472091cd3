use alloc::{vec, vec::Vec};
use core::cell::RefCell;

use sealpost_core::Body;
use wasm_bindgen::prelude::wasm_bindgen;

const SIZE: usize = 32 * 1024;

/// The body that JavaScript has on offer, seen a piece at a time.
pub struct Window(RefCell<Vec<u8>>);

impl Default for Window {
    fn default() -> Self {
        Self(RefCell::new(vec![0; SIZE]))
    }
}

impl Body for &Window {
    fn feed(&self, sink: &mut dyn FnMut(&[u8])) {
        let mut window = self.0.borrow_mut();
        let mut length = pull(window.as_mut_ptr(), SIZE, true);
        while length > 0 {
            sink(&window[..length]);
            // A piece falls short only at the end, or by a UTF-8 character that did not fit.
            length = if length > SIZE - 4 { pull(window.as_mut_ptr(), SIZE, false) } else { 0 };
        }
    }
}

#[wasm_bindgen(raw_module = "sealpost:memory")]
extern "C" {
    fn pull(window: *mut u8, size: usize, from_start: bool) -> usize;
}
