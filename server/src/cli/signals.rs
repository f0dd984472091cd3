//! Ctrl-C and its kin, for commands that have something to finish or undo first.

use std::time::Duration;
use std::{io, process};

use tokio_util::sync::CancellationToken;

use super::serve::stop_signal;

/// `timeout` and `npm` pass one signal on twice, which is not a person insisting.
const ECHO: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

impl Interrupted {
    pub const EXIT_CODE: u8 = 130;
}

/// A token that the first signal cancels. A later one ends the process at once.
pub fn interruption() -> io::Result<CancellationToken> {
    let (first, interrupted) = (stop_signal()?, CancellationToken::new());
    let token = interrupted.clone();
    tokio::spawn(async move {
        first.await;
        token.cancel();
        tokio::time::sleep(ECHO).await;
        if let Ok(second) = stop_signal() {
            second.await;
            process::exit(Interrupted::EXIT_CODE.into());
        }
    });
    Ok(interrupted)
}
