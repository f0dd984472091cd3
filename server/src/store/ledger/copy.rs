//! Copying the primary records out for a backup, a few at a time, and back in for a restore.
//!
//! sled has no snapshots. The copy is consistent because the settings are taken in one operation, each
//! message is taken in one operation with its deliveries and attempts, and nothing else refers to a message.
//! The index, the queue and the counters are left out: a restore derives them.

use super::Ledger;
use crate::model::attempt::Attempt;
use crate::model::delivery::Delivery;
use crate::model::health::Streak;
use crate::model::id::Seq;
use crate::model::stats::Tally;
use crate::model::tenant::TenantNo;
use crate::store::Result;
use crate::store::engine::codec::stored;
use crate::store::engine::{Direction, Marks};
use crate::store::records::{AnswerRow, EventRow, JobRow, Progress};
use crate::store::tables::{Record, Tables};
use crate::store::vault::Keyring;

/// One part of a backup. The blobs in its rows mean nothing; their bytes come with it.
pub enum Piece {
    Keyring(Keyring),
    /// Its key, and its sealed bytes.
    Setting(u64, Vec<u8>),
    Chore([u64; 3], [Seq; 2]),
    Streak([u64; 2], Streak),
    Event(EventRow, Vec<u8>),
    /// The bytes of each blob that the row has, in order.
    Job(JobRow, Vec<Vec<u8>>),
    Delivery(Delivery, Vec<(u64, Attempt)>),
    Answer(Seq, AnswerRow, Vec<u8>),
    Tally([u64; 2], Tally),
    Url([u64; 2], String),
    Pruned(u64, Seq),
    Progress(Progress),
    RetiredUrl(Seq, [u64; 2]),
}

stored! {
    enum Piece {
        0 => Keyring(keyring), 1 => Setting(key, sealed), 2 => Chore(key, left), 3 => Streak(key, streak),
        4 => Event(row, body), 5 => Job(row, blobs), 6 => Delivery(delivery, attempts), 7 => Answer(seq, row, sealed),
        8 => Tally(key, tally), 9 => Url(key, url), 10 => Pruned(tenant, seq), 11 => Progress(progress),
        12 => RetiredUrl(retired, url),
    }
}

/// How far a backup has come. Records newer than `end` were stored after it began, and are left out.
#[derive(Clone, Copy, Debug, Default)]
pub enum Stage {
    #[default]
    Settings,
    Events {
        after: Seq,
        end: Seq,
    },
    Jobs {
        after: Seq,
        end: Seq,
    },
    Answers {
        after: Seq,
        end: Seq,
    },
    Tallies {
        after: [u64; 2],
    },
}

const STEP_RECORDS: usize = 500;
const STEP_BYTES: usize = 1 << 20;

impl Ledger {
    /// The next pieces of a backup, and the stage that follows them if there are more.
    pub fn copy_out(&mut self, stage: Stage) -> Result<(Vec<Piece>, Option<Stage>)> {
        let mut pieces = Vec::new();
        let next = match stage {
            Stage::Settings => {
                self.copy_settings(&mut pieces)?;
                Stage::Events { after: 0, end: self.last_seq() }
            }
            Stage::Events { after, end } => self
                .copy_records(after, end, &mut pieces, |ledger, _, row: EventRow| {
                    let body = ledger.tables.heap.get(row.body)?;
                    Ok((row.event.tenant, body.len(), Piece::Event(row, body)))
                })?
                .map_or(Stage::Jobs { after: 0, end }, |after| Stage::Events { after, end }),
            Stage::Jobs { after, end } => self
                .copy_records(after, end, &mut pieces, |ledger, _, mut row: JobRow| {
                    let blobs =
                        row.blobs().map(|blob| ledger.tables.heap.get(*blob)).collect::<Result<Vec<_>>>()?;
                    Ok((row.job.tenant, blobs.iter().map(Vec::len).sum(), Piece::Job(row, blobs)))
                })?
                .map_or(Stage::Answers { after: 0, end }, |after| Stage::Jobs { after, end }),
            Stage::Answers { after, end } => self
                .copy_records(after, end, &mut pieces, |ledger, seq, row: AnswerRow| {
                    let sealed = ledger.tables.answer_heap.get(row.answer)?;
                    Ok((TenantNo::SYSTEM, sealed.len(), Piece::Answer(seq, row, sealed)))
                })?
                .map_or(Stage::Tallies { after: [0; 2] }, |after| Stage::Answers { after, end }),
            Stage::Tallies { after } => {
                let tallies = self.tables.tallies.scan(
                    [after[0], after[1] + 1]..=[u64::MAX; 2],
                    Direction::Up,
                    10_000,
                )?;
                let Some(&(after, _)) = tallies.last() else {
                    return self.copy_ending().map(|last| (last, None));
                };
                pieces.extend(tallies.into_iter().map(|(key, tally)| Piece::Tally(key, tally)));
                Stage::Tallies { after }
            }
        };
        Ok((pieces, Some(next)))
    }

    fn copy_settings(&mut self, pieces: &mut Vec<Piece>) -> Result<()> {
        let tables = &mut self.tables;
        pieces.push(Piece::Keyring(self.vault.keyring().clone()));
        for ([key], blob) in tables.settings.everything()? {
            pieces.push(Piece::Setting(key, tables.heap.get(blob)?));
        }
        pieces.extend(tables.chores.everything()?.into_iter().map(|(key, left)| Piece::Chore(key, left)));
        pieces
            .extend(tables.streaks.everything()?.into_iter().map(|(key, streak)| Piece::Streak(key, streak)));
        let retired = tables.retired_urls.everything()?;
        pieces.extend(retired.into_iter().map(|([retired], url)| Piece::RetiredUrl(retired, url)));
        Ok(())
    }

    /// What the messages refer to, or must not be newer than.
    fn copy_ending(&mut self) -> Result<Vec<Piece>> {
        let urls = self.tables.urls.everything()?.into_iter().map(|(key, url)| Piece::Url(key, url));
        let pruned =
            self.tables.pruned.everything()?.into_iter().map(|([tenant], seq)| Piece::Pruned(tenant, seq));
        Ok(urls.chain(pruned).chain([Piece::Progress(self.tables.counters.progress)]).collect())
    }

    /// Copies some records with their deliveries, and returns the last one, or `None` if none was left.
    fn copy_records<R: Record>(
        &mut self,
        after: Seq,
        end: Seq,
        pieces: &mut Vec<Piece>,
        copy: impl Fn(&Self, Seq, R) -> Result<(TenantNo, usize, Piece)>,
    ) -> Result<Option<Seq>> {
        let (mut last, mut bytes) = (None, 0);
        for (seq, record) in self.tables.after::<R>(after, STEP_RECORDS)? {
            if seq > end || bytes >= STEP_BYTES || pieces.len() >= 2 * STEP_RECORDS {
                break;
            }
            last = Some(seq);
            let (tenant, size, piece) = copy(self, seq, record)?;
            if self.catalog().tenant(tenant).is_none() {
                continue;
            }
            bytes += size;
            pieces.push(piece);
            for delivery in self.deliveries_of(seq)? {
                let attempts = self.attempts(delivery.id.seq)?;
                pieces.push(Piece::Delivery(delivery, attempts));
            }
        }
        Ok(last)
    }
}

impl Piece {
    /// Stores the piece in a database that is being restored.
    pub(in crate::store) fn copy_in(self, tables: &mut Tables) -> Result<()> {
        match self {
            Self::Keyring(keyring) => {
                // Records do not come back in commit order, so every index entry goes straight to disk.
                tables.index.set_marks(Marks { swept: Seq::MAX, sweeping: Seq::MAX });
                tables.set_keyring(keyring);
            }
            Self::Setting(key, sealed) => {
                _ = tables.settings.set([key], Some(tables.heap.put_as_is(&sealed)?))?
            }
            Self::Chore(key, left) => _ = tables.chores.set(key, Some(left))?,
            Self::Streak(key, streak) => _ = tables.streaks.set(key, Some(streak))?,
            Self::Event(row, body) => {
                let row = EventRow { body: tables.heap.put(body)?, ..row };
                tables.counters.messages += 1;
                tables.set(row.event.id.seq, Some(row))?;
            }
            Self::Job(mut row, blobs) => {
                for (blob, bytes) in row.blobs().zip(blobs) {
                    *blob = tables.heap.put(bytes)?;
                }
                tables.counters.messages += 1;
                tables.set(row.job.id.seq, Some(row))?;
            }
            Self::Delivery(delivery, attempts) => {
                for (number, attempt) in attempts {
                    tables.attempts.set([delivery.id.seq, number], Some(attempt))?;
                }
                tables.set(delivery.id.seq, Some(delivery))?;
            }
            Self::Answer(seq, row, sealed) => {
                let answer = tables.answer_heap.put_as_is(&sealed)?;
                tables.set(seq, Some(AnswerRow { answer, ..row }))?;
            }
            Self::Tally(key, tally) => _ = tables.tallies.set(key, Some(tally))?,
            Self::Url(key, url) => _ = tables.urls.set(key, Some(url))?,
            Self::RetiredUrl(retired, url) => _ = tables.retired_urls.set([retired], Some(url))?,
            Self::Pruned(tenant, seq) => _ = tables.pruned.set([tenant], Some(seq))?,
            Self::Progress(progress) => {
                tables.counters.progress = progress;
                tables.index.set_marks(Marks { swept: progress.last_seq, sweeping: progress.last_seq });
            }
        }
        Ok(())
    }
}
