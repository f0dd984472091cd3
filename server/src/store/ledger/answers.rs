//! Remembering the first answer to each request that has an idempotency key.

use serde::Serialize;

use super::Ledger;
use super::retention::{SLACK, STEP};
use crate::model::answer::{Answer, Once};
use crate::model::limits::IDEMPOTENCY_WINDOW;
use crate::model::problem::{Code, Problem};
use crate::model::wire::Json;
use crate::store::engine::Direction;
use crate::store::lists::{List, hash};
use crate::store::records::AnswerRow;
use crate::store::{Error, Result, vault};

impl Ledger {
    /// Runs `operation`, unless this request has been answered before. A refusal is not remembered.
    pub fn once<T: Serialize>(
        &mut self,
        once: Option<Once>,
        operation: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Answer<T>> {
        if let Some(answer) = self.recall(once)? {
            return Ok(Answer::Repeat(answer));
        }
        let answer = operation(self)?;
        self.remember(once, &answer)?;
        Ok(Answer::First(answer))
    }

    pub fn recall(&mut self, once: Option<Once>) -> Result<Option<Json>> {
        let Some(once) = once else { return Ok(None) };
        let name = hash(once.key);
        for entry in
            self.tables.index.scan(List::ANSWERS.sorted(name[0]..=name[0]), Direction::Down, usize::MAX)?
        {
            let row: AnswerRow = self.tables.fetch(entry[3])?;
            if row.name != name || row.expires <= self.now().tick {
                continue;
            }
            if row.request != once.request {
                return Err(conflict().into());
            }
            let sealed: Vec<u8> = self.vault.open(&self.tables.answer_heap.get(row.answer)?)?;
            let answer = vault::open(&once.key, &sealed);
            let answer = answer.and_then(|json| serde_json::from_slice(&json).ok());
            return answer.map(Some).ok_or_else(|| Error::damaged("an idempotent answer"));
        }
        Ok(None)
    }

    pub(super) fn remember(&mut self, once: Option<Once>, answer: &impl Serialize) -> Result<()> {
        let Some(once) = once else { return Ok(()) };
        let sealed = self.vault.seal(&vault::seal(&once.key, Json::of(answer).text().into()));
        let answer = self.tables.answer_heap.put_as_is(&sealed)?;
        let (seq, expires) = (self.new_seq(), self.now().tick + IDEMPOTENCY_WINDOW);
        self.tables
            .set(seq, Some(AnswerRow { name: hash(once.key), request: once.request, expires, answer }))?;
        self.want_upkeep(expires);
        Ok(())
    }

    pub(super) fn expire_answers(&mut self) -> Result<()> {
        let now = self.now().tick;
        for (seq, row) in self.tables.after::<AnswerRow>(0, STEP + 1)? {
            if row.expires > now {
                self.want_upkeep(row.expires + SLACK);
                break;
            }
            self.want_upkeep(now);
            if self.is_full() {
                break;
            }
            self.tables.answer_heap.free(row.answer)?;
            self.tables.set::<AnswerRow>(seq, None)?;
        }
        Ok(())
    }
}

pub(super) fn conflict() -> Problem {
    let detail = "this idempotency key was used in the last 24 hours with another body; send the same body to get \
                  the first answer again, or use a new key";
    Problem::new(Code::IdempotencyConflict, detail)
}
