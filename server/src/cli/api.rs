//! `sealpost api`: any route, with the server and the key found for you.

use std::io::{self, IsTerminal, Read, Write};

use anyhow::{anyhow, ensure};
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::client::{Client, Refused, Target};
use super::input::{BYTE_ORDER_MARK, Input};
use super::terminal::readable;
use crate::model::limits;

const EXAMPLES: &str = "\
Examples:
  sealpost api POST /v1/webhooks '{\"url\": \"https://example.com/hook\"}'
  sealpost api GET '/v1/deliveries?status=failed' --all
  sealpost api POST /v1/jobs @job.json --tenant acme
  sealpost api GET /openapi.json";

/// Call any route of the API
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    #[arg(ignore_case = true, value_parser = ["GET", "POST", "PUT", "PATCH", "DELETE"])]
    method: String,
    /// Such as /v1/webhooks, or just webhooks
    path: String,
    /// JSON, @FILE, or - for stdin
    body: Option<String>,
    /// Follow a list through all of its pages, and print one item a line
    #[arg(long, conflicts_with = "body")]
    all: bool,
    /// A request header, such as 'Idempotency-Key: order-17'
    #[arg(short = 'H', long, value_name = "NAME: VALUE", value_parser = header)]
    header: Vec<(HeaderName, HeaderValue)>,
    #[command(flatten)]
    target: Target,
}

impl Flags {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = self.target.client()?;
        let result = if self.all { self.print_pages(&client).await } else { self.print_reply(&client).await };
        let Err(error) = result else { return Ok(()) };
        // A script gets the whole problem; a person needs only the line on stderr.
        if let Some(refused) = error.downcast_ref::<Refused>().filter(|_| !io::stdout().is_terminal()) {
            _ = print(&refused.body);
        }
        match error.downcast_ref::<io::Error>() {
            Some(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            _ => Err(error),
        }
    }

    async fn print_reply(&self, client: &Client) -> anyhow::Result<()> {
        let body = self.body.as_deref().map(read_body).transpose()?.unwrap_or_default();
        let response = client.call(self.method()?, &self.path(), self.headers(), body).await?;
        let content_type = response.headers().get(http::header::CONTENT_TYPE).map(HeaderValue::as_bytes);
        let is_json = content_type.is_some_and(|name| name.starts_with(b"application/json"));
        let mut body = response.into_body();
        if is_json || io::stdout().is_terminal() {
            return Ok(print(&client.collect(body).await?)?);
        }
        while let Some(chunk) = client.chunk(&mut body).await? {
            io::stdout().write_all(&chunk)?;
        }
        Ok(io::stdout().flush()?)
    }

    async fn print_pages(&self, client: &Client) -> anyhow::Result<()> {
        #[derive(Deserialize)]
        struct Page<'a> {
            #[serde(borrow)]
            data: Vec<&'a RawValue>,
            next_cursor: Option<String>,
        }

        ensure!(self.method()? == Method::GET, "--all is for GET on a list");
        let path = self.path();
        let (route, query) = path.split_once('?').unwrap_or((&path, ""));
        let mut query: Vec<(String, String)> = serde_urlencoded::from_str(query)?;
        if !query.iter().any(|(name, _)| name == "limit") {
            query.push(("limit".to_owned(), limits::PAGE_ITEMS.to_string()));
        }
        loop {
            let path = format!("{route}?{}", serde_urlencoded::to_string(&query)?);
            let response = client.call(Method::GET, &path, self.headers(), Bytes::new()).await?;
            let body = client.collect(response.into_body()).await?;
            let page: Page =
                client.parse(&body).map_err(|_| anyhow!("--all needs a list; {route} is not one"))?;
            for item in page.data {
                // In JSON a line break can only be white space, here inside a publisher's own `data`.
                print(item.get().replace(['\r', '\n'], " ").as_bytes())?;
            }
            let Some(cursor) = page.next_cursor else { return Ok(()) };
            query.retain(|(name, _)| name != "cursor");
            query.push(("cursor".to_owned(), cursor));
        }
    }

    fn method(&self) -> anyhow::Result<Method> {
        Ok(self.method.to_uppercase().parse()?)
    }

    fn path(&self) -> String {
        match self.path.trim() {
            path if path.starts_with('/') => path.to_owned(),
            path => format!("/v1/{}", path.strip_prefix("v1/").unwrap_or(path)),
        }
    }

    fn headers(&self) -> HeaderMap {
        self.header.iter().cloned().collect()
    }
}

/// Indented and escaped for a terminal, and otherwise exact.
fn print(body: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    match body {
        [] => Ok(()),
        _ if stdout.is_terminal() => writeln!(stdout, "{}", readable(body)),
        _ => stdout.write_all(&[body.trim_ascii_end(), b"\n"].concat()),
    }
}

fn read_body(argument: &str) -> anyhow::Result<Bytes> {
    let Input { reader, name, .. } = Input::argument(argument)?;
    let (name, mut body) = (name.unwrap_or_else(|| "the body".to_owned()), Vec::new());
    let read = reader.take(limits::BATCH_BYTES as u64 + 1).read_to_end(&mut body);
    read.map_err(|error| anyhow!("cannot read {name}: {error}"))?;
    ensure!(
        body.len() <= limits::BATCH_BYTES,
        "{name} is over {}, the most that any route takes; `sealpost send` publishes files of any size",
        limits::describe_bytes(limits::BATCH_BYTES)
    );
    Ok(Bytes::copy_from_slice(body.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&body)))
}

fn header(text: &str) -> Result<(HeaderName, HeaderValue), &'static str> {
    let parse = |(name, value): (&str, &str)| Some((name.trim().parse().ok()?, value.trim().parse().ok()?));
    text.split_once(':').and_then(parse).ok_or("write a header like 'Idempotency-Key: order-17'")
}
