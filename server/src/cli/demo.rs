//! `sealpost demo`: a real server and a real receiver, with nothing to set up.

use std::env;
use std::ffi::OsStr;
use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::net::Ipv4Addr;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use clap::{CommandFactory, FromArgMatches};
use console::style;
use http::{Method, StatusCode};
use sealpost_core::{Key, Scheme, Webhook};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::time::{sleep, timeout};

use super::client::Client;
use super::data_dir::{ADMIN_KEY_FILE, ADMIN_KEY_VARIABLE};
use super::inbox::{Inbox, reply};
use super::server::Server;
use super::signals::{self, Interrupted};
use super::terminal::{escaped_line, say};

const SERVER_FLAGS: [&str; 5] =
    ["serve", "--dev", "--listen=127.0.0.1:0", "--event-retries=1s,10s,1m", "--min-free-disk=1MiB"];
const TOUR_TIMEOUT: Duration = Duration::from_secs(60);
const POLL_GAP: Duration = Duration::from_millis(20);

const EXAMPLES: &str = "\
It stays on this machine, in a temporary folder that is deleted at the end.

Examples:
  sealpost demo
  sealpost demo --once";

/// Watch a delivery, a retry and a job callback, with nothing to set up
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    /// Exit at the end, with 0 only if everything arrived and verified
    #[arg(long)]
    once: bool,
}

impl Flags {
    pub async fn run(self) -> anyhow::Result<()> {
        let interrupted = signals::interruption()?;
        let folder = TempDir::with_prefix("sealpost-demo-").context("cannot make a temporary folder")?;
        let server = start_server(folder.path()).await?;
        let client = Client::new(&server.url.parse()?, Some(server.admin_key.expose()), &[])?;
        let invitation = invitation(&server, folder.path());
        step("server", format_args!("listening on {0}, with its console at {0}/", server.url));

        let show = async {
            let mut demo = Demo::set_up(client).await?;
            timeout(TOUR_TIMEOUT, demo.tour()).await.context("a delivery did not arrive")??;
            say("\nEverything arrived and verified.");
            if !self.once {
                say(invitation);
                loop {
                    // Whoever is exploring may well rotate the secret, and should see what comes of it.
                    _ = demo.receive(StatusCode::OK).await;
                }
            }
            anyhow::Ok(())
        };
        let mut ending = None;
        server.run_until(async { ending = interrupted.run_until_cancelled(show).await }).await?;
        ending.unwrap_or_else(|| if self.once { Err(Interrupted.into()) } else { Ok(()) })
    }
}

struct Demo {
    client: Client,
    inbox: Inbox,
    webhook_id: Value,
    keys: [Key; 1],
}

impl Demo {
    async fn set_up(client: Client) -> anyhow::Result<Self> {
        let inbox = Inbox::open((Ipv4Addr::LOCALHOST, 0).into()).await?;
        let url = format!("http://{}/hook", inbox.address);
        let fields = json!({"url": url, "description": "The demo's receiver"});
        let webhook: Value = client.json(Method::POST, "/v1/webhooks", fields).await?;
        step("backend", format_args!("registered a webhook for {url}"));
        let keys = [Key::parse(Scheme::Standard, text(&webhook["signing_secret"]))?];
        Ok(Self { client, inbox, webhook_id: webhook["id"].clone(), keys })
    }

    async fn tour(&mut self) -> anyhow::Result<()> {
        say(style("\nAn event, to a receiver that fails once").bold());
        let event = self.post("/v1/events", json!({"type": "invoice.paid", "data": {"total": 1200}})).await?;
        let id = text(&event["id"]);
        step("backend", format_args!("published invoice.paid as {id}"));
        ensure!(self.receive(StatusCode::INTERNAL_SERVER_ERROR).await? == id, "another message arrived");
        step("server", "retries in a second (10 seconds by default, then longer, for 3 days)");
        ensure!(self.receive(StatusCode::OK).await? == id, "the retry has another id");
        let attempts = self.wait_until_delivered(id).await?;
        step("server", format_args!("recorded it as delivered, after {attempts} attempts"));

        say(style("\nA job, and its callback").bold());
        let job = self.post("/v1/jobs", json!({"kind": "pdf.split", "webhook_id": self.webhook_id})).await?;
        let id = text(&job["id"]);
        self.post(&format!("/v1/jobs/{id}/succeed"), json!({"result": {"pages": 12}})).await?;
        step("backend", format_args!("submitted {id}, then ended it with a result"));
        ensure!(self.receive(StatusCode::OK).await? == id, "the callback has another id");
        Ok(())
    }

    /// Takes one request, answers with `status` if it verifies, and returns its message id.
    async fn receive(&mut self, status: StatusCode) -> anyhow::Result<String> {
        let letter = self.inbox.next().await;
        let body: Value = serde_json::from_slice(letter.request.body()).unwrap_or_default();
        let what = escaped_line(body["type"].as_str().unwrap_or("a message"));
        let id = letter.header("webhook-id").unwrap_or_default().to_owned();
        let verdict = letter.verify(&Webhook::new(Scheme::Standard, &self.keys));
        let (shown, status) = match &verdict {
            Ok(()) => (style("signature verified".to_owned()).green(), status),
            Err(reason) => (style(escaped_line(reason)).red(), StatusCode::UNAUTHORIZED),
        };
        step("receiver", format_args!("received {what}, {shown}, answered {}", status.as_u16()));
        letter.answer(reply(
            status,
            if status.is_success() { "" } else { "The demo's receiver failed this one." },
        ));
        verdict.map(|()| id).map_err(|_| anyhow!("a signature did not verify"))
    }

    /// How many attempts it took.
    async fn wait_until_delivered(&self, event_id: &str) -> anyhow::Result<usize> {
        loop {
            let page: Value =
                self.client.json(Method::GET, &format!("/v1/events/{event_id}/deliveries"), "").await?;
            let delivery = &page["data"][0];
            if delivery["status"] == "delivered" {
                return Ok(delivery["attempts"].as_array().map_or(0, Vec::len));
            }
            sleep(POLL_GAP).await;
        }
    }

    async fn post(&self, path: &str, body: Value) -> anyhow::Result<Value> {
        self.client.json(Method::POST, path, body).await
    }
}

/// Starts the server as `serve` would, but deaf to the variables that configure a real one.
async fn start_server(folder: &Path) -> anyhow::Result<Server> {
    let words = SERVER_FLAGS.map(OsStr::new).into_iter().chain(["--data-dir".as_ref(), folder.as_os_str()]);
    let matches =
        super::flags::Flags::command().mut_args(|flag| flag.env(None)).try_get_matches_from(words)?;
    Server::start(&super::flags::Flags::from_arg_matches(&matches)?).await
}

fn invitation(server: &Server, folder: &Path) -> String {
    // The link is as good as the admin key, so it must not end up in a log.
    let console = match (io::stdout().is_terminal(), &server.admin_key_file) {
        (true, _) => server.service.sign_in_link().expose().to_owned(),
        (false, Some(_)) => {
            format!("{}/ (the key is in {})", server.url, folder.join(ADMIN_KEY_FILE).display())
        }
        (false, None) => format!("{}/ (the key is in {ADMIN_KEY_VARIABLE})", server.url),
    };
    let program = env::args_os().next().unwrap_or("sealpost".into());
    // Or the command would go to the server that the variable names.
    let url = env::var_os("SEALPOST_URL").map(|_| format!(" --url {}", server.url)).unwrap_or_default();
    format!(
        "\nOpen the console:\n  {console}\nSend your own event, from another terminal:\n  {} send user.created \
         '{{\"name\": \"Ada\"}}' --data-dir '{}'{url}\nCtrl-C stops the demo and deletes its data.\n",
        program.display(),
        folder.display(),
    )
}

fn step(actor: &str, what: impl Display) {
    say(format_args!("  {:<9} {what}", style(actor).cyan()));
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
