use alloc::{vec, vec::Vec};

use sealpost_core::{CHALLENGE_HEADER, Scheme, Webhook};

/// As in `js/src/memory.ts`.
const LENGTHS_SIZE: usize = 64;
const TEXT_SIZE: usize = 0xffff;

/// Header values that JavaScript wrote straight into memory, between calls: their lengths in two bytes each, then
/// their UTF-8 end to end. Passing them as arguments took as long as hashing 400 bytes.
pub struct Inbox(Vec<u8>);

impl Default for Inbox {
    fn default() -> Self {
        Self(vec![0; LENGTHS_SIZE + TEXT_SIZE])
    }
}

impl Inbox {
    pub fn address(&mut self) -> *mut u8 {
        self.0.as_mut_ptr()
    }

    /// The value of `name`, given that the inbox holds those of `names`, in order.
    pub fn get(&self, names: &[&str], name: &str) -> Option<&str> {
        let (lengths, mut rest) = self.0.split_at_checked(LENGTHS_SIZE)?;
        for (&other, &length) in names.iter().zip(lengths.as_chunks().0) {
            let (value, after) = rest.split_at_checked(u16::from_le_bytes(length).into())?;
            if core::ptr::eq(other, name) || other == name {
                return str::from_utf8(value).ok();
            }
            rest = after;
        }
        None
    }
}

/// The headers that `verify` looks for; if `is_wide`, then every other that `explain` does.
pub fn names<'a>(webhook: &Webhook<'a>, is_wide: bool) -> Vec<&'a str> {
    let mut names = Vec::with_capacity(8);
    add_names(&mut names, webhook);
    if is_wide {
        names.push(CHALLENGE_HEADER);
        Scheme::ALL.iter().for_each(|&scheme| add_names(&mut names, &Webhook::new(scheme, &[])));
    }
    names
}

fn add_names<'a>(names: &mut Vec<&'a str>, webhook: &Webhook<'a>) {
    webhook.header_names().for_each(|name| names.push(name));
}
