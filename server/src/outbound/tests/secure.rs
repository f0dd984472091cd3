//! TLS, client certificates and the proxy.

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::TcpStream;

use super::receiver::{Authority, Receiver, read_to_end, read_until};
use super::*;

#[tokio::test]
async fn a_private_authority_is_trusted_only_when_named_and_only_for_its_names() {
    let authority = Authority::new();
    let receiver = Receiver::secure(authority.acceptor("http/1.1", false)).await;
    let parcel = Parcel::to(receiver.url("https"));
    assert_failed(&parcel.send(&outbound(dev())).await, Failure::Tls, "--ca-file");

    // As an editor on Windows would save it.
    let text = std::fs::read_to_string(authority.file("ca")).unwrap();
    std::fs::write(authority.file("ca"), format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"))).unwrap();
    let trusting = resolving(authority.trusted(), &["127.0.0.1"]);
    assert_delivered(&parcel.send(&trusting).await);
    let other = Parcel::to(format!("https://other.test:{}", receiver.port));
    assert_failed(&other.send(&trusting).await, Failure::Tls, "not valid for name");
}

#[tokio::test]
async fn a_receiver_with_old_ciphers_or_no_tls_is_told_so() {
    const HANDSHAKE_FAILURE: &[u8] = &[21, 3, 1, 0, 2, 2, 40];
    const PROTOCOL_VERSION: &[u8] = &[21, 3, 1, 0, 2, 2, 70];
    for (answer, words) in [
        (HANDSHAKE_FAILURE, "cipher in common"),
        (PROTOCOL_VERSION, "cipher in common"),
        (b"HTTP/1.1 400 Bad Request\r\n\r\n", "does not speak TLS"),
    ] {
        let receiver = Receiver::scripted(move |mut stream, _, _| async move {
            stream.read_u8().await.unwrap();
            stream.write_all(answer).await.unwrap();
            read_to_end(&mut stream).await;
        })
        .await;
        assert_failed(&Parcel::to(receiver.url("https")).send(&outbound(dev())).await, Failure::Tls, words);
    }
}

#[tokio::test]
async fn a_client_certificate_is_presented_and_missed() {
    let authority = Authority::new();
    for protocol in ["http/1.1", "h2"] {
        let parcel = Parcel::to(Receiver::secure(authority.acceptor(protocol, true)).await.url("https"));
        let client_identity = Some((authority.file("cert"), authority.file("key")));
        assert_delivered(&parcel.send(&outbound(Settings { client_identity, ..authority.trusted() })).await);
        assert_failed(
            &parcel.send(&outbound(authority.trusted())).await,
            Failure::Tls,
            "CertificateRequired",
        );
    }
}

#[tokio::test]
async fn the_tunnel_goes_to_the_checked_address() {
    let authority = Authority::new();
    let receiver = Receiver::secure(authority.acceptor("h2", false)).await;
    let (port, heads) = (receiver.port, Arc::new(Mutex::new(Vec::new())));
    let seen = heads.clone();
    let proxy = Receiver::scripted(move |mut client, _, _| {
        let heads = seen.clone();
        async move {
            let head = read_until(&mut client, "\r\n\r\n").await.unwrap();
            let status = if head.contains("Proxy-Authorization: Basic bWU6cEBzcw==") { 200 } else { 407 };
            heads.lock().push(head);
            client.write_all(format!("HTTP/1.1 {status} \r\n\r\n").as_bytes()).await.unwrap();
            let mut target = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
            let _ = copy_bidirectional(&mut client, &mut target).await;
        }
    })
    .await;
    let through = |login| Settings {
        proxy: Some(format!("http://{login}@127.0.0.1:{}", proxy.port)),
        ..authority.trusted()
    };
    let send = async |settings| {
        Parcel::to(format!("https://hooks.test:{port}")).send(&resolving(settings, &["127.0.0.1"])).await
    };

    assert_delivered(&send(through("me:p%40ss")).await);
    assert!(heads.lock()[0].starts_with(&format!("CONNECT 127.0.0.1:{port} ")));
    assert_failed(&send(through("me:wrong")).await, Failure::Connect, "proxy authorization required");

    assert_delivered(&send(Settings { no_proxy: vec![".test".into()], ..through("me:wrong") }).await);
    assert_failed(
        &send(Settings { dev: false, ..through("me:p%40ss") }).await,
        Failure::DestinationRefused,
        "loopback",
    );
    assert_eq!(proxy.accepted(), 2);
}

#[tokio::test]
async fn a_bad_setting_is_one_line_that_names_it() {
    let (ours, theirs) = (Authority::new(), Authority::new());
    let identity = |key| Settings { client_identity: Some((ours.file("cert"), key)), ..dev() };
    for (settings, start, words) in [
        (Settings { ca_files: vec![ours.file("absent")], ..dev() }, "--ca-file", "absent: No such file"),
        (Settings { ca_files: vec![ours.file("key")], ..dev() }, "--ca-file", "key holds no certificate"),
        (identity(ours.file("ca")), "--client-key", "ca holds no unencrypted private key"),
        (identity(theirs.file("key")), "--client-key", "with the certificate in"),
        (Settings { proxy: Some("socks5://me:hunter2@localhost".into()), ..dev() }, "--proxy", "http://"),
        (Settings { user_agent: Some("a\nb".into()), ..dev() }, "--user-agent", "one line"),
    ] {
        let line = format!("{:#}", Outbound::new(settings).err().unwrap());
        assert!(line.starts_with(start) && line.contains(words), "{line}");
        assert!(!line.contains('\n') && !line.contains("hunter2"), "{line}");
    }
}
