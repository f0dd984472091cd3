//! Ctrl-C and its kin, for commands that have something to finish or undo first.

use std::{io, process};

use tokio_util::sync::CancellationToken;

use super::serve::stop_signal;

#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

impl Interrupted {
    pub const EXIT_CODE: u8 = 130;
}

/// A token that the first signal cancels. A second signal ends the process at once.
pub fn interruption() -> io::Result<CancellationToken> {
    let (first, interrupted) = (stop_signal()?, CancellationToken::new());
    let token = interrupted.clone();
    tokio::spawn(async move {
        first.await;
        let second = stop_signal();
        token.cancel();
        if let Ok(second) = second {
            second.await;
            process::exit(Interrupted::EXIT_CODE.into());
        }
    });
    Ok(interrupted)
}
