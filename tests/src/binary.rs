//! Finding the binary under test.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value;

/// `$SEALPOST_BIN`, else the debug binary, which cargo first brings up to date.
pub fn binary() -> &'static Path {
    static BINARY: LazyLock<PathBuf> = LazyLock::new(|| match env::var_os("SEALPOST_BIN") {
        Some(path) => std::fs::canonicalize(&path)
            .unwrap_or_else(|error| panic!("SEALPOST_BIN is {}: {error}", path.display())),
        None => build(),
    });
    &BINARY
}

/// A command for the binary that no `SEALPOST_*` variable of the caller's reaches.
pub fn sealpost() -> Command {
    without_variables(Command::new(binary()), &["SEALPOST_"])
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate is inside the workspace")
}

pub(crate) fn without_variables(mut command: Command, prefixes: &[&str]) -> Command {
    for (name, _) in env::vars_os() {
        if prefixes.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command
}

fn build() -> PathBuf {
    // Build scripts watch the variables that cargo sets for a test, and would run again if they saw them.
    let output = without_variables(Command::new(env!("CARGO")), &["CARGO_PKG_", "CARGO_MANIFEST_"])
        .args(["build", "--quiet", "--package=sealpost", "--message-format=json-render-diagnostics"])
        .current_dir(repository())
        .stderr(Stdio::inherit())
        .output()
        .expect("cargo runs");
    assert!(output.status.success(), "the server does not build");
    serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter::<Value>()
        .map_while(Result::ok)
        .filter(|message| message["target"]["name"] == "sealpost")
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .expect("cargo names the binary")
}
