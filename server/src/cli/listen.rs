//! `sealpost listen`: a receiver that prints and verifies what arrives.

use std::io::{self, Write};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use anyhow::{Context, ensure};
use console::style;
use http::{HeaderMap, Method, StatusCode};
use sealpost_core::{CHALLENGE_HEADER, CHALLENGE_RESPONSE_HEADER, Key, Scheme, Webhook};
use serde::Deserialize;
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::client::{Client, Refused, Target};
use super::inbox::{Inbox, Letter, reply};
use super::signals;
use super::signing::Signing;
use super::terminal::{escaped, escaped_line, note, readable, say};
use crate::outbound::secret;

const DEFAULT_PORT: u16 = 7481;

const EXAMPLES: &str = "\
Signatures are checked with SEALPOST_SECRET, if it is set; --register brings its own secret.

Examples:
  sealpost listen --register                      with `sealpost serve --dev` running
  sealpost listen --register --events 'invoice.*' --count 1 --json
  SEALPOST_SECRET=whsec_... sealpost listen --port 3000
  sealpost listen --register --status 500         to watch retries";

/// Receive webhooks on this machine, and print and verify them
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    /// Make a webhook that points here, and delete it on exit
    #[arg(long, conflicts_with_all = ["secret_file", "raw"])]
    register: bool,
    /// The event types that the webhook gets [default: all]
    #[arg(long, value_name = "TYPE", value_delimiter = ',', requires = "register")]
    events: Vec<String>,
    /// The address to listen on
    #[arg(long, default_value_t = Ipv4Addr::LOCALHOST.into(), value_name = "ADDRESS")]
    host: IpAddr,
    /// The port to listen on [default: 7481, or a free one with --register]
    #[arg(long)]
    port: Option<u16>,
    /// Answer with this status; a bad signature always gets 401
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u16).range(200..600))]
    status: u16,
    /// Exit after this many requests, with 1 if any failed verification
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    /// Print one JSON line for each request
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    signing: Signing,
    #[command(flatten)]
    target: Target,
}

impl Flags {
    pub async fn run(self) -> anyhow::Result<()> {
        let interrupted = signals::interruption()?;
        let port = self.port.unwrap_or(if self.register { 0 } else { DEFAULT_PORT });
        let inbox = Inbox::open(SocketAddr::new(self.host, port)).await?;
        let secret = self.register.then(|| secret::generate(Default::default()));
        let keys = match &secret {
            Some(secret) => vec![Key::parse(self.registered_scheme()?, secret.expose())?],
            None if self.signing.has_secret() => self.signing.keys()?,
            None => Vec::new(),
        };
        let webhook = Some(self.signing.webhook(&keys)?).filter(|_| !keys.is_empty());

        let Some(secret) = secret else {
            if webhook.is_none() {
                note("SEALPOST_SECRET is not set, so signatures are not checked");
            }
            return self.receive(inbox, webhook, &interrupted).await;
        };
        // A closed terminal must not leave the webhook behind either.
        let mut hangup = signal(SignalKind::hangup())?;
        let client = self.target.client()?;
        let id = self.create_webhook(&client, inbox.address, secret.expose()).await?;
        note(format_args!("registered {id} until this command ends"));
        let result = tokio::select! {
            result = self.receive(inbox, webhook, &interrupted) => result,
            _ = hangup.recv() => Ok(()),
        };
        delete_webhook(&client, &id).await.with_context(|| format!("the webhook {id} is left behind"))?;
        result
    }

    fn registered_scheme(&self) -> anyhow::Result<Scheme> {
        let name = self.signing.scheme_name.as_str();
        ensure!(
            matches!(name, "standard" | "timestamped"),
            "--register takes `standard` or `timestamped`, not `{name}`"
        );
        Ok(self.signing.scheme())
    }

    async fn create_webhook(
        &self,
        client: &Client,
        mut address: SocketAddr,
        secret: &str,
    ) -> anyhow::Result<String> {
        #[derive(Deserialize)]
        struct Created {
            id: String,
        }

        let scheme = self.signing.scheme();
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let mut fields = json!({
            "url": format!("http://{address}/"),
            "description": "Temporary, made by `sealpost listen --register`",
            "scheme": scheme.name(),
            "secret": secret,
        });
        if scheme == Scheme::Timestamped {
            fields["signature_header"] =
                self.signing.signature_header.as_deref().unwrap_or(scheme.signature_header()).into();
        }
        if !self.events.is_empty() {
            fields["events"] = self.events.iter().map(|name| name.trim()).collect();
        }
        let created: Created = client.json(Method::POST, "/v1/webhooks", fields).await?;
        Ok(escaped_line(&created.id))
    }

    async fn receive(
        &self,
        mut inbox: Inbox,
        webhook: Option<Webhook<'_>>,
        interrupted: &CancellationToken,
    ) -> anyhow::Result<()> {
        let ready = format!("listening on http://{}", inbox.address);
        if self.json {
            note(ready)
        } else {
            say(ready)
        }
        let (mut received, mut rejected) = (0, 0);
        while self.count != Some(received)
            && let Some(letter) = interrupted.run_until_cancelled(inbox.next()).await
        {
            if let Some((webhook, challenge)) = webhook.zip(letter.header(CHALLENGE_HEADER))
                && let Ok(answer) = webhook.challenge_response(challenge)
            {
                let mut response = reply(StatusCode::NO_CONTENT, "");
                response.headers_mut().insert(CHALLENGE_RESPONSE_HEADER, answer.to_string().parse()?);
                note("answered an endpoint challenge");
                letter.answer(response);
                continue;
            }
            let verdict = webhook.map(|webhook| letter.verify(&webhook));
            let shown = if self.json { as_json(&letter, &verdict) } else { self.as_text(&letter, &verdict) };
            // Nobody is reading, so the request is left for its sender to try again.
            if writeln!(io::stdout(), "{shown}").is_err() {
                break;
            }
            received += 1;
            rejected += u64::from(matches!(verdict, Some(Err(_))));
            letter.answer(match verdict {
                // The reason stays here: it would tell a stranger how close a forgery came.
                Some(Err(_)) => reply(StatusCode::UNAUTHORIZED, "the signature does not verify"),
                _ => reply(StatusCode::from_u16(self.status)?, ""),
            });
        }
        inbox.close().await;
        ensure!(self.count.is_none() || rejected == 0, "{rejected} of {received} did not verify");
        ensure!(self.count.is_none() || !interrupted.is_cancelled(), signals::Interrupted);
        Ok(())
    }

    fn as_text(&self, letter: &Letter, verdict: &Option<Result<(), String>>) -> String {
        let Letter { request, at, .. } = letter;
        let id = self
            .signing
            .scheme()
            .id_headers()
            .iter()
            .find_map(|name| letter.header(name))
            .unwrap_or("(no id)");
        let heading = escaped_line(&format!("{} {} {id}", request.method(), request.uri()));
        let verdict = match verdict {
            None => style("not checked".to_owned()).yellow(),
            Some(Ok(())) => style("verified".to_owned()).green(),
            Some(Err(reason)) => style(format!("REJECTED: {}", escaped_line(reason))).red(),
        };
        // Indented, so that a body cannot pass for a heading.
        let body: String = readable(request.body()).lines().flat_map(|line| ["\n  ", line]).collect();
        format!("\n{} {} {verdict}{body}", style(at).dim(), style(heading).bold())
    }
}

async fn delete_webhook(client: &Client, id: &str) -> anyhow::Result<()> {
    let path = format!("/v1/webhooks/{id}");
    let delete = |headers| client.call(Method::DELETE, &path, headers, "".into());
    match delete(HeaderMap::new()).await {
        // It was made in `default` by omission, and the server has gained its first tenant since.
        Err(error) if error.downcast_ref::<Refused>().is_some_and(|it| it.code == "tenant_required") => {
            delete(HeaderMap::from_iter([("sealpost-tenant".parse()?, "default".parse()?)])).await.map(drop)
        }
        deleted => deleted.map(drop),
    }
}

fn as_json(letter: &Letter, verdict: &Option<Result<(), String>>) -> String {
    let Letter { request, at, .. } = letter;
    let headers = request.headers().iter();
    let headers =
        headers.map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()));
    let line = json!({
        "at": at,
        "method": request.method().as_str(),
        "path": request.uri().to_string(),
        "headers": serde_json::Map::from_iter(headers),
        "body": String::from_utf8_lossy(request.body()),
        "verified": verdict.as_ref().map(Result::is_ok),
        "error": verdict.as_ref().and_then(|verdict| verdict.as_ref().err()),
    });
    escaped(&line.to_string())
}
