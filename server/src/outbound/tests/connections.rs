//! Dialling, reuse, and receivers that hang up or hang.

use std::net::IpAddr;

use futures_util::future::join_all;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpSocket;

use super::receiver::{Authority, NO_CONTENT, Receiver, read_request, read_to_end, serve_tls};
use super::*;

#[tokio::test]
async fn one_connection_serves_one_attempt_after_another() {
    let (receiver, outbound) = (Receiver::replying(NO_CONTENT).await, outbound(dev()));
    for _ in 0..20 {
        assert_delivered(&Parcel::to(receiver.url("http")).send(&outbound).await);
    }
    assert_eq!(receiver.accepted(), 1);
}

#[tokio::test]
async fn a_connection_closed_as_it_is_reused_costs_one_resend_on_a_new_one() {
    // The first three connections answer once, and every later request is met by hanging up.
    let receiver = Receiver::scripted(|mut stream, number, _| async move {
        if number < 3 && read_request(&mut stream).await {
            stream.write_all(NO_CONTENT).await.unwrap();
        }
        read_request(&mut stream).await;
    })
    .await;
    let (outbound, parcel) = (outbound(dev()), Parcel::to(receiver.url("http")));
    join_all([parcel.send(&outbound), parcel.send(&outbound)]).await.iter().for_each(assert_delivered);
    assert_delivered(&parcel.send(&outbound).await);
    assert_eq!(receiver.accepted(), 3);

    assert_failed(&parcel.send(&outbound).await, Failure::Connect, "closed the connection");
    assert_eq!(receiver.accepted(), 4);
}

#[tokio::test]
async fn a_new_connection_that_closes_is_a_failed_attempt() {
    let receiver =
        Receiver::scripted(|mut stream, _, _| async move { _ = read_request(&mut stream).await }).await;
    let attempt = Parcel::to(receiver.url("http")).send(&outbound(dev())).await;
    assert_failed(&attempt, Failure::Connect, "closed the connection");
    assert_eq!(receiver.accepted(), 1);
}

#[tokio::test]
async fn a_silent_receiver_times_out_and_its_socket_is_closed() {
    let receiver = Receiver::scripted(|mut stream, _, _| async move { read_to_end(&mut stream).await }).await;
    let outbound = outbound(dev());
    for scheme in ["http", "https"] {
        let parcel = Parcel { timeout: Duration::from_millis(300), ..Parcel::to(receiver.url(scheme)) };
        assert_failed(&parcel.send(&outbound).await, Failure::Timeout, "within 0.3 s");
    }
    until(|| (receiver.accepted(), receiver.open()) == (2, 0)).await;
}

#[tokio::test]
async fn http2_shares_one_connection() {
    let authority = Authority::new();
    let receiver = Receiver::secure(authority.acceptor("h2", false)).await;
    let (outbound, parcel) = (outbound(authority.trusted()), Parcel::to(receiver.url("https")));
    assert_delivered(&parcel.send(&outbound).await);
    join_all((0..256).map(|_| parcel.send(&outbound))).await.iter().for_each(assert_delivered);
    assert_eq!((receiver.accepted(), receiver.last().version()), (1, http::Version::HTTP_2));
}

#[tokio::test]
async fn an_http2_connection_that_falls_silent_or_closes_is_replaced() {
    for closes in [false, true] {
        let authority = Authority::new();
        let tls = authority.acceptor("h2", false);
        let receiver = Receiver::scripted(move |stream, number, requests| {
            let tls = tls.clone();
            async move {
                if number > 0 {
                    return serve_tls(tls, stream, requests).await;
                }
                let mut connection = h2::server::handshake(tls.accept(stream).await.unwrap()).await.unwrap();
                let (_, mut first) = connection.accept().await.unwrap().unwrap();
                first.send_response(Response::new(()), true).unwrap();
                let _second = connection.accept().await;
                while !closes && matches!(connection.accept().await, Some(Ok(_))) {}
            }
        })
        .await;
        let (outbound, parcel) = (outbound(authority.trusted()), Parcel::to(receiver.url("https")));
        assert_delivered(&parcel.send(&outbound).await);
        if !closes {
            let hasty = Parcel { timeout: Duration::from_millis(200), ..Parcel::to(receiver.url("https")) };
            assert_failed(&hasty.send(&outbound).await, Failure::Timeout, "no reply");
        }
        assert_delivered(&parcel.send(&outbound).await);
        until(|| (receiver.accepted(), receiver.open()) == (2, 1)).await;
    }
}

#[tokio::test]
async fn the_pool_is_bounded_and_leaves_no_task_once_idle() {
    let receiver = Receiver::replying(NO_CONTENT).await;
    let tasks = || tokio::runtime::Handle::current().metrics().num_alive_tasks();
    let before = tasks();
    let (outbound, parcel) =
        (outbound(Settings { max_connections: 3, ..dev() }), Parcel::to(receiver.url("http")));
    join_all((0..10).map(|_| parcel.send(&outbound))).await.iter().for_each(assert_delivered);
    until(|| (receiver.accepted(), receiver.open()) == (10, 3)).await;

    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(60)).await;
    tokio::time::resume();
    until(|| tasks() == before).await;
    assert_eq!(receiver.open(), 0);
}

#[tokio::test]
async fn a_dead_first_address_gives_way_to_the_next() {
    let authority = Authority::new();
    let receiver = Receiver::secure(authority.acceptor("http/1.1", false)).await;
    // Bound and not listening, so it refuses.
    let dead = TcpSocket::new_v6().unwrap();
    let _ = dead.bind((std::net::Ipv6Addr::LOCALHOST, receiver.port).into());
    let parcel = Parcel::to(format!("https://hooks.test:{}", receiver.port));
    assert_delivered(&parcel.send(&resolving(authority.trusted(), &["::1", "127.0.0.1"])).await);
    assert_failed(
        &parcel.send(&resolving(dev(), &["::1"])).await,
        Failure::Connect,
        "cannot connect to [::1]",
    );
    assert_failed(&parcel.send(&resolving(dev(), &[])).await, Failure::Dns, "hooks.test");
}

#[tokio::test(start_paused = true)]
async fn a_silent_first_address_gives_way_too() {
    let addresses = ["127.0.0.1", "127.0.0.2", "127.0.0.3"].map(|address| address.parse::<IpAddr>().unwrap());
    let connect =
        async |address| if address == addresses[2] { Ok(address) } else { std::future::pending().await };
    assert_eq!(dial::first_to_connect(addresses.to_vec(), connect).await, Ok(addresses[2]));
}

#[tokio::test]
async fn each_attempt_checks_the_addresses_that_it_would_dial() {
    let receiver = Receiver::plain().await;
    let outbound = resolving(Settings { allow_http: true, ..Settings::default() }, &["127.0.0.1"]);
    for host in ["hooks.test", "127.0.0.1", "localhost"] {
        let attempt = Parcel::to(format!("http://{host}:{}", receiver.port)).send(&outbound).await;
        assert_failed(&attempt, Failure::DestinationRefused, "--allow-network 127.0.0.1");
    }
    assert_eq!(receiver.accepted(), 0);
}
