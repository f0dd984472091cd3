//! A bound on test sends and endpoint challenges in flight, which do not go through the dispatcher's.

use parking_lot::Mutex;

use super::Result;
use crate::model::problem::{Code, Problem};
use crate::model::tenant::TenantNo;

const IN_ALL: usize = 64;
const PER_TENANT: usize = 8;

/// The tenant of each one in flight.
#[derive(Default)]
pub struct Probes(Mutex<Vec<TenantNo>>);

pub struct Probe<'a> {
    probes: &'a Probes,
    tenant: TenantNo,
}

impl Probes {
    pub fn start(&self, tenant: TenantNo) -> Result<Probe<'_>> {
        let mut flying = self.0.lock();
        if flying.len() == IN_ALL || flying.iter().filter(|it| **it == tenant).count() == PER_TENANT {
            return Err(Problem::new(
                Code::Overloaded,
                "too many test sends are in flight; try again shortly",
            ));
        }
        flying.push(tenant);
        Ok(Probe { probes: self, tenant })
    }
}

impl Drop for Probe<'_> {
    fn drop(&mut self) {
        let mut flying = self.probes.0.lock();
        if let Some(at) = flying.iter().position(|it| *it == self.tenant) {
            flying.swap_remove(at);
        }
    }
}
