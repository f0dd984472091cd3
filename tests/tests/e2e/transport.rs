//! Connections: TLS, HTTP/2, reuse and proxies.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv6Addr, Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;

use sealpost_tests::*;

use crate::scene::*;

/// The error of a single attempt at this URL, or null.
fn attempt_at(scene: &Scene, url: &str) -> Value {
    scene.change(json!({"url": url, "retries": []}));
    scene.attempted(&scene.publish(), 1)["attempts"][0]["error"].take()
}

fn presenting(identity: &Identity, clients: Option<&Authority>) -> Receiver {
    ClosedPort::reserve().open(Transport::Custom(identity.server_config(clients).into()))
}

/// Both loopback addresses of `localhost` on one port, IPv4 first; `None` on a machine without IPv6.
pub fn both_loopbacks() -> Option<[ClosedPort; 2]> {
    (0..10).find_map(|_| {
        let four = ClosedPort::reserve();
        let six = ClosedPort::at((Ipv6Addr::LOCALHOST, four.address().port()).into()).ok()?;
        Some([four, six])
    })
}

#[test]
fn each_protocol_works_and_reuses_its_connection() {
    use http::Version;
    let scene = Scene::new(json!({}));
    for (receiver, version) in [
        (Receiver::plain(), Version::HTTP_11),
        (Receiver::tls(), Version::HTTP_11),
        (Receiver::http2(), Version::HTTP_2),
    ] {
        for _ in 0..10 {
            assert_eq!(attempt_at(&scene, &receiver.url("/")), Value::Null);
        }
        let request = &receiver.requests()[9];
        assert!(request.version == version && request.signed_by(&scene.webhook["signing_secret"]));
        assert_eq!(request.header("content-length"), request.body.len().to_string());
        assert!(
            receiver.connections() <= 3,
            "{} connections for 10 deliveries in a row",
            receiver.connections()
        );
    }
}

#[test]
fn a_kept_alive_connection_that_is_closed_costs_no_attempt() {
    for cut in [Reply::close(), Reply::reset()] {
        let scene = Scene::new(json!({"retries": []}));
        scene.outcome("delivered");
        settle();
        scene.receiver.script([cut]);
        assert_eq!(items(&scene.outcome("delivered")["attempts"]).len(), 1);
        let connections: Vec<_> =
            scene.receiver.requests().iter().map(|request| request.connection).collect();
        assert_eq!(connections, [0, 0, 1]);
    }
}

#[test]
fn a_new_connection_that_is_cut_is_a_failed_attempt() {
    let scene = Scene::new(json!({"retries": []}));
    scene.receiver.always(Reply::reset());
    assert_eq!(scene.outcome("failed")["attempts"][0]["error"]["code"], "connect");
    scene.receiver.wait_for_exactly(1);
}

#[test]
fn a_dead_address_of_a_host_is_passed_over() {
    let scene = Scene::new(json!({}));
    for live in [0, 1] {
        let Some(mut ports) = both_loopbacks() else { return eprintln!("skipped: no IPv6 loopback") };
        ports.swap(0, live);
        let [live, _dead] = ports;
        let receiver = live.open(Transport::Tls);
        assert_eq!(
            attempt_at(&scene, &format!("https://localhost:{}/", receiver.address().port())),
            Value::Null
        );
    }
}

#[test]
fn a_certificate_must_be_trusted_and_name_the_host() {
    let scene = Scene::new(json!({}));
    for identity in
        [Authority::new("Unknown").issue_for_loopback(), Authority::trusted().issue(&["other.test"])]
    {
        let receiver = presenting(&identity, None);
        let error = attempt_at(&scene, &receiver.url("/"));
        assert_eq!((text(&error["code"]), receiver.count()), ("tls", 0));
        assert_says(text(&error["detail"]), &["certificate"]);
    }
    let plain = Receiver::plain();
    assert_eq!(attempt_at(&scene, &plain.url("/").replace("http:", "https:"))["code"], "tls");
}

#[test]
fn a_private_authority_is_trusted_through_the_flag_or_the_system() {
    let mut scene = Scene::with(Server::build().without("--ca-file"), json!({}));
    let url = scene.receiver.url("/");
    assert_says(text(&attempt_at(&scene, &url)["detail"]), &["--ca-file"]);

    let saved = format!("Roots\n{}\n{}", Authority::new("First").pem(), Authority::trusted().pem());
    let bundle = scene.server.setup.file("bundle.pem", saved.replace('\n', "\r\n"));
    scene.server.setup.set_env("SSL_CERT_FILE", &bundle);
    scene.server.restart();
    assert_eq!(attempt_at(&scene, &url), Value::Null);

    // A machine with no roots of its own.
    scene
        .server
        .setup
        .set_env("SSL_CERT_FILE", "absent")
        .set_env("SSL_CERT_DIR", "absent")
        .set("--ca-file", bundle);
    scene.server.restart();
    assert_eq!(attempt_at(&scene, &url), Value::Null);
}

#[test]
fn a_receiver_with_only_old_ciphers_gets_an_error_that_says_so() {
    const HANDSHAKE_FAILURE: [u8; 7] = [21, 3, 3, 0, 2, 2, 40];
    let (scene, listener) = (Scene::new(json!({})), TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("https://{}/", listener.local_addr().unwrap());
    thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        stream.read_exact(&mut [0; 5]).unwrap();
        stream.write_all(&HANDSHAKE_FAILURE).unwrap();
        stream.read_to_end(&mut Vec::new())
    });
    let error = attempt_at(&scene, &url);
    assert_eq!(error["code"], "tls");
    assert_says(text(&error["detail"]), &["cipher"]);
}

#[test]
fn a_client_certificate_is_shown_to_a_receiver_that_asks() {
    let (mut scene, clients) = (Scene::new(json!({})), Authority::new("Clients"));
    let receiver = presenting(&Authority::trusted().issue_for_loopback(), Some(&clients));
    assert_ne!(attempt_at(&scene, &receiver.url("/")), Value::Null);

    let (identity, setup) = (clients.issue(&["sender.test"]), &mut scene.server.setup);
    let (certificate, key) =
        (setup.file("c.pem", identity.certificate_pem()), setup.file("k.pem", identity.key_pem()));
    setup.set("--client-cert", certificate).set("--client-key", key);
    scene.server.restart();
    assert_eq!(attempt_at(&scene, &receiver.url("/")), Value::Null);
}

/// A proxy that reports each request's first line, and joins every tunnel to this receiver.
fn proxy_to(receiver: &Receiver) -> (String, mpsc::Receiver<String>) {
    let (listener, target) = (TcpListener::bind("127.0.0.1:0").unwrap(), receiver.address());
    let (url, (report, lines)) = (format!("http://{}", listener.local_addr().unwrap()), mpsc::channel());
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let head =
                BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            _ = report.send(head.collect::<Vec<_>>().remove(0));
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            let server = TcpStream::connect(target).unwrap();
            for (mut from, mut to) in
                [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)]
            {
                thread::spawn(move || (std::io::copy(&mut from, &mut to), to.shutdown(Shutdown::Write)));
            }
        }
    });
    (url, lines)
}

#[test]
fn a_proxy_is_asked_for_the_checked_address_unless_the_host_is_exempt() {
    let mut scene = Scene::new(json!({}));
    let ((proxy, lines), port) = (proxy_to(&scene.receiver), scene.receiver.address().port());
    scene.server.setup.set("--proxy", proxy);
    scene.server.restart();
    assert_eq!(attempt_at(&scene, &format!("https://localhost:{port}/")), Value::Null);
    let line = lines.try_recv().unwrap();
    assert!(
        ["127.0.0.1", "[::1]"].iter().any(|address| line == format!("CONNECT {address}:{port} HTTP/1.1")),
        "{line}"
    );

    scene.server.setup.set("--no-proxy", "127.0.0.1");
    scene.server.restart();
    assert_eq!(attempt_at(&scene, &scene.receiver.url("/")), Value::Null);
    assert_eq!(lines.try_recv().ok(), None);

    scene.server.setup.unset("--no-proxy").unset("--dev");
    scene.server.restart();
    assert_eq!(scene.outcome("failed")["attempts"][0]["error"]["code"], "destination_refused");
    assert_eq!(lines.try_recv().ok(), None);
}
