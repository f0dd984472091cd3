//! Ctrl-C and its kin, for commands that have something to finish or undo first.

use std::time::Duration;
use std::{io, process};

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// `timeout` and `npm` pass one signal on twice, which is not a person insisting.
const ECHO: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

impl Interrupted {
    pub const EXIT_CODE: u8 = 130;
}

/// Resolves at SIGTERM or Ctrl-C, from the moment that this is called.
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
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
