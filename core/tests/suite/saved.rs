use sealpost_core::{BadLine, HeaderLines, SavedRequest};

#[test]
fn a_request_reads_the_same_however_it_was_saved() {
    for file in [
        "POST /in HTTP/1.1\r\nA: 1\r\n\r\nx\r\n\r\ny",
        "POST http://localhost:80/in HTTP/1.1\nA:1\n\nx\r\n\r\ny",
        "\u{feff}\r\n\r\n  a :  1 \r\n \r\nx\r\n\r\ny",
        ":method: POST\na: 1\na: 2\n\nx\r\n\r\ny",
        "a: 1\nContent-Length: 6\n\nx\r\n\r\ny\r\n\n",
        "a: 1\nContent-Length: 2\n\nx\r\n\r\ny",
        "a: 1\nContent-Length: 99\n\nx\r\n\r\ny",
        "a: 1\nTransfer-Encoding: chunked\n\n3;name\r\nx\r\n\r\n3\r\n\r\ny\r\n0\r\n\r\n",
        "a: 1\nTransfer-Encoding: chunked\n\nx\r\n\r\ny",
    ] {
        let mut bytes = file.as_bytes().to_vec();
        let request = SavedRequest::parse(&mut bytes).unwrap();
        assert_eq!((request.headers.get("a"), request.body), (Some("1"), &b"x\r\n\r\ny"[..]), "{file:?}");
    }
}

#[test]
fn header_lines_may_have_blank_lines_between_them() {
    let headers = HeaderLines::parse(b"\nA: 1\r\n\r\nB: x:y").unwrap();
    assert_eq!(headers.iter().collect::<Vec<_>>(), [("A", "1"), ("B", "x:y")]);
}

#[test]
fn a_line_that_is_not_a_header_is_named() {
    assert_eq!(SavedRequest::parse(&mut b"\nA: 1\n{\"a\": 1}".to_vec()).err(), Some(BadLine(3)));
    assert_eq!(HeaderLines::parse(b"A: \xff").err(), Some(BadLine(1)));
    assert_eq!(HeaderLines::parse(b"A: 1\rB: 2\r").err(), Some(BadLine(1)));
    assert!(BadLine(12).to_string().starts_with("line 12 is not a header"));
}
