//! The books: what was sent, what the server acknowledged, and what arrived.

use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::sync::LazyLock;

use rand::{Rng, RngExt};
use sealpost_tests::*;

/// Every message holds this, then its serial number, then one of [`BODIES`].
const MARKER: &str = r#"{"serial":"#;
const SIZES: [usize; 6] = [200, 1 << 10, 5 << 10, 20 << 10, 100 << 10, 1000 << 10];
static BODIES: LazyLock<[String; 6]> =
    LazyLock::new(|| SIZES.map(|size| Bodies::new(size as u64).object(size)));

#[derive(Default)]
pub struct Audit {
    /// By serial number.
    messages: Vec<Message>,
    batches: Vec<Range<usize>>,
    faults: Vec<String>,
    pub acknowledged: usize,
    pub arrived: usize,
    pub repeats: usize,
}

/// An index into [`SIZES`].
#[derive(Clone, Copy)]
pub struct Size(u8);

struct Message {
    size: Size,
    /// A hash of the first id that it was seen under.
    id: Option<u64>,
    acknowledged: bool,
    arrived: bool,
}

impl Size {
    pub const TINY: Self = Self(0);
    pub const HUGE: Self = Self(5);

    /// Mostly 1 KiB, and 4 KiB on average.
    pub fn mixed(random: &mut impl Rng) -> Self {
        let roll = random.random_range(0..1000);
        Self([300, 850, 950, 995, 999].iter().filter(|step| roll >= **step).count() as u8)
    }
}

impl Audit {
    /// Enters the messages of one request, which the server must store all or none of.
    pub fn enter(&mut self, size: Size, count: usize) -> Range<usize> {
        let serials = self.messages.len()..self.messages.len() + count;
        self.messages.resize_with(serials.end, || Message {
            size,
            id: None,
            acknowledged: false,
            arrived: false,
        });
        self.batches.extend((count > 1).then(|| serials.clone()));
        serials
    }

    pub fn acknowledge(&mut self, serial: usize, id: &str) {
        self.identify(serial, id);
        self.messages[serial].acknowledged = true;
        self.acknowledged += 1;
    }

    /// Checks a request's signature and bytes. It counts as an arrival only if the receiver `accepts` it.
    pub fn inspect(&mut self, request: &Request, secret: &Value, accepts: bool) {
        let Some(serial) = self.serial_of(request).filter(|_| request.signed_by(secret)) else {
            return self.fault(format!("a wrong body or signature in {request:?}"));
        };
        self.identify(serial, request.id());
        match accepts.then(|| std::mem::replace(&mut self.messages[serial].arrived, true)) {
            Some(true) => self.repeats += 1,
            Some(false) => self.arrived += 1,
            None => {}
        }
    }

    pub fn fault(&mut self, what: String) {
        self.faults.push(what);
    }

    /// The serial numbers of the acknowledged messages that have not arrived.
    pub fn owed(&self) -> Vec<usize> {
        let owed = |serial: &usize| self.messages[*serial].acknowledged && !self.messages[*serial].arrived;
        (0..self.messages.len()).filter(owed).collect()
    }

    /// Call it once the server has nothing left to send.
    #[track_caller]
    pub fn assert_balanced(&self) {
        self.assert_arrived(&self.owed());
        for batch in &self.batches {
            let arrived = self.messages[batch.clone()].iter().filter(|message| message.arrived).count();
            assert!(arrived == 0 || arrived == batch.len(), "{arrived} of the batch {batch:?} arrived");
        }
    }

    #[track_caller]
    pub fn assert_arrived(&self, serials: &[usize]) {
        let lost: Vec<_> = serials.iter().filter(|serial| !self.messages[**serial].arrived).collect();
        assert!(lost.is_empty(), "{} acknowledged messages were lost, from {}; {self}", lost.len(), lost[0]);
        self.assert_no_fault();
        assert!(self.acknowledged > 0, "nothing was acknowledged");
    }

    #[track_caller]
    pub fn assert_no_fault(&self) {
        assert!(self.faults.is_empty(), "{} faults; the first is {}", self.faults.len(), self.faults[0]);
    }

    fn serial_of(&self, request: &Request) -> Option<usize> {
        let (_, rest) = str::from_utf8(&request.body).ok()?.split_once(MARKER)?;
        let (serial, rest) = rest.split_once(r#","body":"#)?;
        let serial: usize = serial.parse().ok()?;
        rest.starts_with(&BODIES[usize::from(self.messages.get(serial)?.size.0)]).then_some(serial)
    }

    /// A request is repeated only under an idempotency key, so a second id means that the key was forgotten.
    fn identify(&mut self, serial: usize, id: &str) {
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(id);
        if *self.messages[serial].id.get_or_insert(hash) != hash {
            self.fault(format!("message {serial} was stored a second time, as {id}"));
        }
    }
}

impl fmt::Display for Audit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { acknowledged, arrived, repeats, .. } = self;
        write!(f, "{acknowledged} acknowledged, {arrived} arrived, {repeats} repeat deliveries")
    }
}

/// The JSON that a message carries.
pub fn content(serial: usize, size: Size) -> String {
    format!(r#"{MARKER}{serial},"body":{}}}"#, BODIES[usize::from(size.0)])
}
