//! Rotating a signing secret, whoever owns it.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Result, fields};
use crate::model::limits;
use crate::model::signing::{Scheme, Secret, Secrets};
use crate::model::time::{Seconds, Timestamp};
use crate::outbound::secret;

const DEFAULT_OVERLAP: Duration = Duration::from_secs(86_400);

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rotation {
    /// The new secret, if the receiver has been given it already. Generated if absent.
    pub secret: Option<Secret>,
    /// How long the old secret goes on signing as well. 86400 if absent; 0 ends it now.
    pub overlap: Option<Seconds>,
}

/// What a receiver needs in order to verify.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = SigningSecret)]
pub struct SecretView {
    /// Absent for `ed25519`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signing_secret: Option<Secret>,
    /// Only for `ed25519`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub public_key: Option<String>,
    /// When the secret before this one stops signing, if it still does.
    pub previous_secret_expires_at: Option<Timestamp>,
}

impl Rotation {
    pub(super) fn apply(self, secrets: &Secrets, scheme: Scheme, now: Timestamp) -> Result<Secrets> {
        let overlap = self.overlap.map_or(DEFAULT_OVERLAP, |Seconds(overlap)| overlap);
        limits::check_duration("overlap", overlap, limits::HORIZON)?;
        secrets.rotated(fields::secret("secret", scheme, self.secret)?, overlap, now)
    }
}

impl SecretView {
    pub(super) fn of(secrets: &Secrets, scheme: Scheme, now: Timestamp) -> Self {
        let asymmetric = scheme == Scheme::Ed25519;
        Self {
            signing_secret: (!asymmetric).then(|| secrets.current.clone()),
            public_key: asymmetric.then(|| secret::public_key(&secrets.current)).flatten(),
            previous_secret_expires_at: secrets.overlap_ends(now),
        }
    }
}
