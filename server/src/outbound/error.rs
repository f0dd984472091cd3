//! Why an attempt got no reply, in words for whoever runs the receiver.

use std::error::Error;
use std::fmt::Display;
use std::time::Duration;
use std::{io, iter};

use rustls::{AlertDescription, CertificateError};

use crate::model::attempt::{AttemptError, Failure};

const DETAIL_BYTES: usize = 400;

/// What an attempt is waiting for.
#[derive(Clone, Copy)]
pub enum Stage {
    Lookup,
    Connect,
    Handshake,
    Reply,
}

impl Stage {
    pub fn timed_out(self, timeout: Duration) -> AttemptError {
        let awaited = match self {
            Self::Lookup => "no answer from DNS",
            Self::Connect => "no connection",
            Self::Handshake => "no TLS handshake",
            Self::Reply => "no reply",
        };
        failed(Failure::Timeout, format_args!("{awaited} within {} s", timeout.as_secs_f64()))
    }
}

pub fn failed(code: Failure, detail: impl Display) -> AttemptError {
    AttemptError { code, detail: printable(&detail.to_string(), DETAIL_BYTES) }
}

/// Whether the connection ended before any reply, as opposed to the receiver rejecting the request.
pub fn is_hang_up(error: &hyper::Error) -> bool {
    match cause::<h2::Error>(error) {
        Some(error) if error.is_reset() => error.reason() == Some(h2::Reason::REFUSED_STREAM),
        _ => !error.is_parse(),
    }
}

/// A request that failed on an open connection.
pub fn exchange(error: &hyper::Error) -> AttemptError {
    // TLS 1.3 rejects a client certificate only after the handshake has ended.
    if let Some(error) = cause::<io::Error>(error).filter(|error| error.kind() == io::ErrorKind::InvalidData)
    {
        return tls(error);
    }
    let what = match error {
        _ if error.is_parse() => "the reply is not valid HTTP",
        _ if is_hang_up(error) => "the receiver closed the connection without a reply",
        _ => "the receiver reset the request",
    };
    failed(Failure::Connect, format_args!("{what} ({})", root_cause(error)))
}

pub fn tls(error: &io::Error) -> AttemptError {
    use AlertDescription as Alert;
    use rustls::Error::{AlertReceived, InvalidCertificate, InvalidMessage, PeerIncompatible};

    let what = match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(InvalidCertificate(CertificateError::UnknownIssuer | CertificateError::BadSignature)) => {
            "the receiver's certificate is not from a trusted authority; it may lack its intermediate \
             certificates, or the server may need --ca-file"
        }
        Some(InvalidCertificate(CertificateError::Other(_))) => {
            "the receiver's certificate cannot serve a site; a self-signed one needs CA:FALSE, a subjectAltName \
             and --ca-file"
        }
        Some(InvalidCertificate(_)) => "the receiver's certificate is not valid",
        Some(
            PeerIncompatible(_)
            | AlertReceived(Alert::HandshakeFailure | Alert::ProtocolVersion | Alert::InsufficientSecurity),
        ) => {
            "the receiver has no TLS version or cipher in common with Sealpost, which needs TLS 1.3, or TLS 1.2 \
             with ECDHE and AES-GCM or ChaCha20; or it wants a client certificate"
        }
        Some(AlertReceived(Alert::CertificateRequired | Alert::BadCertificate | Alert::UnknownCA)) => {
            "the receiver wants a client certificate that it trusts; see --client-cert"
        }
        Some(InvalidMessage(_)) => "the receiver does not speak TLS on this port",
        _ => "the TLS handshake failed",
    };
    failed(Failure::Tls, format_args!("{what} ({error})"))
}

pub fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    causes(error).last().unwrap_or(error)
}

/// The start of a stranger's text, on one line and with nothing that a terminal would act on.
pub fn printable(text: &str, bytes: usize) -> String {
    let replace = |character: char| match character {
        '\t' | '\n' | '\r' => ' ',
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    let mut text: String = text.chars().take(bytes).map(replace).collect();
    text.truncate(text.floor_char_boundary(bytes));
    text
}

fn cause<'a, T: Error + 'static>(error: &'a (dyn Error + 'static)) -> Option<&'a T> {
    causes(error).find_map(|error| error.downcast_ref())
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    iter::successors(Some(error), |&error| error.source())
}
