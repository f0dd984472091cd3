//! What `sign`, `verify` and `listen` share: the flags that describe an endpoint, its secrets, and the exit codes.

use std::env;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::{Context, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use sealpost_core::{Key, Scheme, Webhook};

use super::exit;
use super::input::Input;
use crate::model::time::Timestamp;
use crate::service::sources::{scheme_named, scheme_names};

const SECRET_VARIABLE: &str = "SEALPOST_SECRET";

#[derive(clap::Args)]
pub struct Signing {
    /// How the sender signs
    #[arg(long = "scheme", value_name = "SCHEME", default_value = "standard", value_parser = schemes(), ignore_case = true)]
    pub scheme_name: String,
    /// Read secrets from this file, one a line and the newest first, in place of SEALPOST_SECRET
    #[arg(long, value_name = "FILE")]
    secret_file: Option<PathBuf>,
    /// Use each secret's text as the key, without decoding it
    #[arg(long)]
    raw: bool,
    /// The signature's header, for `timestamped`
    #[arg(long, value_name = "NAME")]
    pub signature_header: Option<String>,
    /// The webhook's id, for a whpk_ or whsk_ key
    #[arg(long, value_name = "ID")]
    endpoint_id: Option<String>,
}

impl Signing {
    pub fn scheme(&self) -> Scheme {
        scheme_named(&self.scheme_name).expect("the flag takes only the names of schemes")
    }

    pub fn has_secret(&self) -> bool {
        self.secret_file.is_some() || env::var_os(SECRET_VARIABLE).is_some()
    }

    pub fn keys(&self) -> anyhow::Result<Vec<Key>> {
        ensure!(!(self.raw && self.scheme() == Scheme::Discord), "a discord key is hex: leave out --raw");
        let key =
            |text: &str| if self.raw { Key::raw(text.as_bytes()) } else { Key::parse(self.scheme(), text) };
        let Some(path) = &self.secret_file else {
            let secret = env::var(SECRET_VARIABLE).ok();
            let secret = secret.with_context(|| format!("set {SECRET_VARIABLE}, or give --secret-file"))?;
            return Ok(vec![key(&secret).context(SECRET_VARIABLE)?]);
        };
        let name = path.display();
        let text =
            String::from_utf8(read(path)?).ok().with_context(|| format!("{name} is not UTF-8 text"))?;
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..);
        let keys = lines
            .filter(|(line, _)| !line.is_empty())
            .map(|(line, number)| key(line).with_context(|| format!("{name}, line {number}")))
            .collect::<anyhow::Result<Vec<_>>>()?;
        ensure!(!keys.is_empty(), "{name} holds no secret");
        Ok(keys)
    }

    pub fn webhook<'a>(&'a self, keys: &'a [Key]) -> anyhow::Result<Webhook<'a>> {
        let mut webhook = Webhook::new(self.scheme(), keys);
        if let Some(name) = &self.signature_header {
            ensure!(self.scheme() == Scheme::Timestamped, "--signature-header needs --scheme timestamped");
            webhook = webhook.with_header(name)?;
        }
        if let Some(id) = &self.endpoint_id {
            ensure!(self.scheme() == Scheme::Standard, "--endpoint-id needs --scheme standard");
            webhook = webhook.with_endpoint_id(id)?;
        }
        Ok(webhook)
    }

    /// Stdin can be read once, and a second reading would pass for an empty file.
    pub fn ensure_one_stdin(&self, files: &[Option<&Path>]) -> anyhow::Result<()> {
        let files = files.iter().copied().chain([self.secret_file.as_deref()]).flatten();
        if files.filter(|path| *path == "-").count() > 1 {
            bail!("only one input can come from stdin; name a file for the others");
        }
        Ok(())
    }
}

/// All of a file, or of stdin for `-`.
pub fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    Input::file(path)?
        .reader
        .read_to_end(&mut bytes)
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(bytes)
}

/// Reads Unix seconds or an RFC 3339 time.
pub fn unix_seconds(text: &str) -> Result<u64, String> {
    let time = || text.parse::<Timestamp>().ok()?.seconds().try_into().ok();
    let seconds = text.trim().parse().ok().or_else(time);
    seconds.ok_or_else(|| "expected Unix seconds, or a time such as 2027-01-02T09:30:00Z".to_owned())
}

pub fn now() -> u64 {
    Timestamp::from(SystemTime::now()).seconds().unsigned_abs()
}

/// Input that cannot be used exits with 2, as a bad flag does, so that 1 always means "not genuine".
pub fn exit_code(outcome: anyhow::Result<ExitCode>) -> ExitCode {
    outcome.unwrap_or_else(|error| {
        exit::report(&error);
        ExitCode::from(2)
    })
}

fn schemes() -> impl TypedValueParser<Value = String> {
    PossibleValuesParser::new(scheme_names()).map(|name| name.to_ascii_lowercase())
}
