//! `sealpost serve`.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use super::data_dir::ADMIN_KEY_VARIABLE;
use super::flags::{Flags, LogFormat};
use super::server::Server;
use super::signals::stop_signal;

pub async fn run(flags: Flags) -> anyhow::Result<ExitCode> {
    let logs =
        tracing_subscriber::fmt().with_writer(io::stderr).with_target(false).log_internal_errors(false);
    match flags.log_format {
        LogFormat::Text => logs.init(),
        LogFormat::Json => logs.json().flatten_event(true).init(),
    }
    let stop = stop_signal()?;
    let server = Server::start(&flags).await?;
    // A server whose stdout has been closed should still serve.
    let _ = greet(&server);
    tracing::info!(version = env!("CARGO_PKG_VERSION"), url = server.url, "started");
    if server.service.policy.hold_deliveries {
        tracing::warn!("--hold-deliveries is set: nothing will be sent");
    }
    let stop = async {
        stop.await;
        tracing::info!("stopping: letting the attempts in flight finish");
    };
    server.run_until(stop).await.map(|()| ExitCode::SUCCESS)
}

fn greet(server: &Server) -> io::Result<()> {
    let mut out = io::stdout().lock();
    writeln!(out, "listening on {}", server.url)?;
    // The link is as good as the admin key, so it must not end up in a log.
    match out.is_terminal() {
        true => writeln!(out, "console:   {} (signs you in once)", server.service.sign_in_link().expose())?,
        false => writeln!(out, "console:   {}/", server.service.public_url)?,
    }
    match &server.admin_key_file {
        Some(file) => writeln!(out, "admin key: in {}", file.display()),
        None => writeln!(out, "admin key: in {ADMIN_KEY_VARIABLE}"),
    }
}
