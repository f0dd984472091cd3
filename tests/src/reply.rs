//! The ways in which a receiver can answer.

use std::convert::Infallible;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Frame;
use tokio::sync::watch;

#[derive(Clone)]
pub struct Reply {
    status: u16,
    headers: Vec<(String, String)>,
    content: Content,
    delay: Duration,
    gate: Option<Gate>,
}

/// Holds replies back until it is opened.
#[derive(Clone, Default)]
pub struct Gate(watch::Sender<bool>);

#[derive(Clone)]
enum Content {
    Whole(Bytes),
    Repeated { chunk: Bytes, gap: Duration },
    Cut(Cut),
}

/// Ending the connection in place of an answer.
#[derive(Clone, Copy)]
pub(crate) enum Cut {
    Close,
    Reset,
}

pub(crate) type Body = UnsyncBoxBody<Bytes, Infallible>;

impl Reply {
    pub fn ok() -> Self {
        Self::status(200)
    }

    pub fn status(status: u16) -> Self {
        let content = Content::Whole(Bytes::new());
        Self { status, headers: Vec::new(), content, delay: Duration::ZERO, gate: None }
    }

    /// Reads the request and never answers.
    pub fn hang() -> Self {
        Self::ok().once_open(&Gate::default())
    }

    /// Reads the request and closes the connection.
    pub fn close() -> Self {
        Self { content: Content::Cut(Cut::Close), ..Self::ok() }
    }

    /// Reads the request and sends a TCP reset.
    pub fn reset() -> Self {
        Self { content: Content::Cut(Cut::Reset), ..Self::ok() }
    }

    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.to_owned(), value.to_string()));
        self
    }

    pub fn body(self, body: impl Into<Bytes>) -> Self {
        Self { content: Content::Whole(body.into()), ..self }
    }

    /// A body of ten bytes a second, for ever.
    pub fn trickle(self) -> Self {
        Self { content: Content::Repeated { chunk: ".".into(), gap: Duration::from_millis(100) }, ..self }
    }

    /// A body that comes as fast as it is read, for ever.
    pub fn endless(self) -> Self {
        Self {
            content: Content::Repeated { chunk: vec![b'x'; 16 << 10].into(), gap: Duration::ZERO },
            ..self
        }
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    pub fn once_open(self, gate: &Gate) -> Self {
        Self { gate: Some(gate.clone()), ..self }
    }

    pub(crate) async fn play(self) -> Result<http::Response<Body>, Cut> {
        if let Some(gate) = &self.gate {
            _ = gate.0.subscribe().wait_for(|open| *open).await;
        }
        pause(self.delay).await;
        let body = match self.content {
            Content::Cut(cut) => return Err(cut),
            Content::Whole(bytes) => Full::new(bytes).boxed_unsync(),
            Content::Repeated { chunk, gap } => {
                StreamBody::new(stream::unfold(chunk, move |chunk| async move {
                    pause(gap).await;
                    Some((Ok(Frame::data(chunk.clone())), chunk))
                }))
                .boxed_unsync()
            }
        };
        let head = http::Response::builder().status(self.status);
        let head = self.headers.iter().fold(head, |head, (name, value)| head.header(name, value));
        Ok(head.body(body).expect("a valid reply"))
    }
}

impl Gate {
    pub fn open(&self) {
        self.0.send_replace(true);
    }
}

async fn pause(duration: Duration) {
    if !duration.is_zero() {
        tokio::time::sleep(duration).await;
    }
}
