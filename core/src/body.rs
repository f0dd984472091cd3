/// A message body. Anything that is `AsRef<[u8]>` is one; implement this for a body that lies in pieces.
pub trait Body {
    /// Passes every byte to `sink`, in order.
    ///
    /// It may be called several times and must give the same bytes each time: Ed25519 signing reads the
    /// body twice, and two different readings would expose the secret key.
    fn feed(&self, sink: &mut dyn FnMut(&[u8]));
}

impl<T: AsRef<[u8]>> Body for T {
    fn feed(&self, sink: &mut dyn FnMut(&[u8])) {
        sink(self.as_ref());
    }
}
