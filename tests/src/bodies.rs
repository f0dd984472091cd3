//! Seeded JSON that compresses about as well as real webhooks do: repeated keys around varied values.

use std::fmt::Write;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

pub struct Bodies(StdRng);

const WORDS: &str = "account address adjusted annual approved archive balance basic billing blue branch bundle \
    cable capture carrier charge city cloud compact contract cotton coupon credit customer daily deposit \
    digital discount document draft east express extract fee field filter freight gift green hosting import \
    invoice label large license limited linen manual market medium member monthly network north office order \
    package page parcel partial payment pending plan premium print priority refund region renewal report \
    retail return review sample scan seat service shipping small south standard station steel storage street \
    summary supply support table tax team transfer trial upgrade usage vendor warehouse weekly west wireless \
    café größe 東京 señal";

impl Bodies {
    pub fn new(seed: u64) -> Self {
        Self(StdRng::seed_from_u64(seed))
    }

    /// An object of exactly `bytes` bytes, or of about 200 if that is more.
    pub fn object(&mut self, bytes: usize) -> String {
        let words: Vec<&str> = WORDS.split_whitespace().collect();
        let mut json = format!(
            r#"{{"id":"in_{}","customer":{{"id":"cus_{}","email":"{}@example.com"}},"paid":{},"lines":["#,
            self.token(24),
            self.token(14),
            self.phrase(&words, 2).replace(' ', "."),
            self.0.random_bool(0.8),
        );
        let (opening, closing) = (r#"],"note":""#, r#""}"#);
        let room = bytes.saturating_sub(opening.len() + closing.len());
        loop {
            let line = self.line(&words);
            if json.len() + line.len() > room {
                break;
            }
            json += &line;
        }
        json.truncate(json.trim_end_matches(',').len());
        let left = room.saturating_sub(json.len());
        let note = self.phrase(&words, left / 3 + 1);
        let note = &note[..note.floor_char_boundary(left)];
        _ = write!(json, "{opening}{note}{}{closing}", ".".repeat(left - note.len()));
        json
    }

    fn line(&mut self, words: &[&str]) -> String {
        let length = self.0.random_range(2..9);
        format!(
            r#"{{"id":"li_{}","description":"{}","quantity":{},"amount":{}.{:02},"currency":"{}","created":{}}},"#,
            self.token(20),
            self.phrase(words, length),
            self.0.random_range(1..40),
            self.0.random_range(1..5000),
            self.0.random_range(0..100),
            ["usd", "eur", "gbp", "jpy"][self.0.random_range(0..4)],
            self.0.random_range(1_700_000_000..1_800_000_000),
        )
    }

    fn phrase(&mut self, words: &[&str], length: usize) -> String {
        (0..length).map(|_| words[self.0.random_range(0..words.len())]).collect::<Vec<_>>().join(" ")
    }

    fn token(&mut self, length: usize) -> String {
        (0..length).map(|_| char::from(self.0.sample(rand::distr::Alphanumeric))).collect()
    }
}
