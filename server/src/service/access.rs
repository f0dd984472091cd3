//! What each kind of use case requires of its caller.

use std::marker::PhantomData;
use std::ops::Deref;

use super::{Caller, Result};
use crate::model::key::Scope::{self, Jobs, Keys, Publish, Read, Webhooks};
use crate::model::problem::{Code, Problem};
use crate::model::wire::name_of;

/// Proof that a caller meets the need `N`.
pub struct Permit<N> {
    caller: Caller,
    need: PhantomData<fn() -> N>,
}

pub trait Need: 'static {
    const RULE: Rule;
}

pub struct Rule {
    /// The caller must hold every scope of one of these sets.
    scopes: &'static [&'static [Scope]],
    callers: Callers,
    /// A write inside a tenant, which must be named when there are several.
    pub writes: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Callers {
    KeysAndPortals,
    Keys,
    AllTenantKeys,
    Admin,
}

macro_rules! needs {
    ($($(#[$doc:meta])* $name:ident: $callers:ident with $([$($scope:ident),*])|+, writes: $writes:literal;)*) => {$(
        $(#[$doc])*
        pub enum $name {}

        impl Need for $name {
            const RULE: Rule = Rule { scopes: &[$(&[$($scope),*]),+], callers: Callers::$callers, writes: $writes };
        }
    )*};
}

needs! {
    /// Publish and erase events; end and erase jobs.
    Publishing: Keys with [Publish], writes: true;
    /// Submit and cancel jobs. Without `publish`, only the key's own.
    SubmitJobs: Keys with [Jobs] | [Publish], writes: true;
    /// With `jobs` alone, only the key's own.
    ReadJobs: Keys with [Jobs] | [Publish] | [Read], writes: false;
    ReadEvents: Keys with [Webhooks] | [Read], writes: false;
    /// Webhooks and their deliveries.
    ManageWebhooks: KeysAndPortals with [Webhooks], writes: true;
    ReadWebhooks: KeysAndPortals with [Webhooks] | [Read], writes: false;
    ManagePortals: Keys with [Webhooks], writes: true;
    ManagePipelines: Keys with [Webhooks], writes: true;
    ReadPipelines: Keys with [Webhooks] | [Read], writes: false;
    ManageSources: Keys with [Webhooks, Publish], writes: true;
    ReadSources: Keys with [Webhooks, Publish] | [Read], writes: false;
    /// An all-tenant key is in no tenant, so each use case decides whether one must be named.
    ManageKeys: Keys with [Keys], writes: false;
    ReadKeys: Keys with [Keys] | [Read], writes: false;
    ManageTenants: AllTenantKeys with [Keys], writes: false;
    /// A tenant's key sees only its own.
    ReadTenants: Keys with [Keys] | [Read], writes: false;
    Monitor: AllTenantKeys with [Read], writes: false;
    Administer: Admin with [], writes: false;
}

impl Caller {
    pub fn permit<N: Need>(&self) -> Result<Permit<N>> {
        self.clone().into_permit()
    }

    pub fn into_permit<N: Need>(self) -> Result<Permit<N>> {
        if !self.may::<N>() {
            let who = if self.portal { "a portal link cannot do this" } else { "this key cannot do this" };
            return Err(Problem::new(Code::Forbidden, format!("{who}; it needs {}", N::RULE.describe())));
        }
        if N::RULE.writes {
            self.check_tenant_named()?;
        }
        Ok(Permit { caller: self, need: PhantomData })
    }

    pub fn may<N: Need>(&self) -> bool {
        let admitted = match N::RULE.callers {
            Callers::KeysAndPortals => true,
            Callers::Keys => !self.portal,
            Callers::AllTenantKeys => self.spans_tenants(),
            Callers::Admin => self.is_admin(),
        };
        admitted && N::RULE.scopes.iter().any(|set| set.iter().all(|scope| self.holds(*scope)))
    }
}

impl Rule {
    /// Such as "a key with the scope `jobs` or `publish`".
    pub fn describe(&self) -> String {
        let set = |set: &&[Scope]| {
            set.iter().map(|it| format!("`{}`", name_of(it))).collect::<Vec<_>>().join(" and ")
        };
        let scopes = self.scopes.iter().map(set).collect::<Vec<_>>().join(", or ");
        match self.callers {
            Callers::KeysAndPortals | Callers::Keys => format!("a key with the scope {scopes}"),
            Callers::AllTenantKeys => format!("the admin key, or an all-tenant key with the scope {scopes}"),
            Callers::Admin => "the admin key".to_owned(),
        }
    }
}

impl<N> Deref for Permit<N> {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.caller
    }
}
