//! `sign` and `verify`, which need no server.

use std::fs;
use std::process::Command;

use sealpost_core::{Scheme, Secret};
use sealpost_tests::{Value, json, repository, sealpost};
use tempfile::TempDir;

use crate::Run;

const SECRET: &str = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";

#[test]
fn the_cores_vectors_hold_on_the_command_line() {
    let file: Value =
        serde_json::from_slice(&fs::read(repository().join("core/tests/vectors.json")).unwrap()).unwrap();
    let folder = Folder::new();
    for (name, case) in ["sign", "verify"]
        .iter()
        .flat_map(|name| file[name].as_array().unwrap().iter().map(move |case| (*name, case)))
    {
        let field = |name: &str| case.get(name).unwrap_or(&file["defaults"][name]);
        let mut command = folder.command(name);
        match &field("secrets").as_array().unwrap()[..] {
            [secret] => command.env("SEALPOST_SECRET", secret.as_str().unwrap()),
            secrets => {
                folder.write(
                    "secrets",
                    secrets.iter().flat_map(|each| [each.as_str().unwrap(), "\n"]).collect::<String>(),
                );
                command.arg("--secret-file=secrets")
            }
        };
        for (option, value) in field("options").as_object().unwrap() {
            let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            command.arg(match option.as_str() {
                "format" => "--raw".to_owned(),
                "header" => format!("--signature-header={value}"),
                "endpointId" => format!("--endpoint-id={value}"),
                _ => format!("--{option}={value}"),
            });
        }
        let body = match case["bodyHex"].as_str() {
            Some(hex) => (0..hex.len())
                .step_by(2)
                .map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap())
                .collect(),
            None => Vec::from(field("body").as_str().unwrap()),
        };
        let headers = case["headers"].as_object().unwrap().iter();
        let mut headers: Vec<_> =
            headers.map(|(name, value)| format!("{name}: {}", value.as_str().unwrap())).collect();
        let now = field("now").to_string();

        if name == "sign" {
            command.args(["--id", field("id").as_str().unwrap(), "--timestamp", &now]);
            let printed = Run::of(&mut command, body).expect(0, &[]).stdout;
            let mut printed: Vec<_> = printed.lines().collect();
            printed.sort();
            headers.sort();
            assert_eq!(printed, headers, "{}", case["name"]);
        } else {
            command.args(["--json", "--now", &now]).args(headers.iter().flat_map(|header| ["-H", header]));
            let is_genuine = case["code"].is_null();
            let verdict = Run::of(&mut command, body).expect(i32::from(!is_genuine), &[]).lines().remove(0);
            assert_eq!(
                (&verdict["ok"], &verdict["code"]),
                (&json!(is_genuine), &case["code"]),
                "{}",
                case["name"]
            );
            assert!(verdict["hint"].as_str().unwrap().contains(case["hint"].as_str().unwrap_or("is valid")));
        }
    }
}

#[test]
fn a_signed_request_verifies_in_every_scheme() {
    let folder = Folder::new();
    for scheme in Scheme::ALL {
        let secret =
            if scheme == Scheme::Discord { Secret::ed25519(&[1; 32]) } else { Secret::hmac(&[1; 32]) };
        let run = |words: &str, input: &str| {
            Run::of(
                folder.command(&format!("{words} --scheme {scheme}")).env("SEALPOST_SECRET", secret.expose()),
                input,
            )
        };
        let request = run("sign --request", "a=1\r\n\r\n📬\n").expect(0, &[]).stdout;
        assert_eq!(run("verify", &request).expect(0, &[]).stdout, "valid\n");
        let rejected = run("verify", &request.replace("a=1", "a=2")).expect(1, &[]).stdout;
        assert!(rejected.starts_with("rejected: no_matching_signature\nNone of the usual"), "{rejected}");
    }
}

#[test]
fn files_work_as_editors_save_them() {
    let folder = Folder::new();
    let request = folder.run("sign --request --timestamp 2020-01-01T00:00:00Z", "{}").expect(0, &[]).stdout;
    let (head, _) = request.split_once("\r\n\r\n").unwrap();
    folder.write("request", format!("\u{feff}\n{}\n", request.replace('\r', "")));
    folder.write("headers", format!("\u{feff}{}\r\n", head.replace("\r\n", " \r\n\r\n")));
    folder.write("secrets", format!("\u{feff}whsec_AAAA\r\n\r\n  {SECRET} \r\n"));

    for words in ["--ignore-age request", "--now 1577836800 request", "--ignore-age --headers headers"] {
        let mut command = folder.command(&format!("verify --secret-file secrets {words}"));
        Run::of(command.env("SEALPOST_SECRET", "not this"), "{}").expect(0, &[]);
    }
    assert!(folder.run("verify request", "").expect(1, &[]).stdout.contains("The signature matches, but"));
}

#[test]
fn input_that_cannot_be_used_exits_with_2_and_names_the_cause() {
    let folder = Folder::new();
    folder.write("secrets", format!("{SECRET}\n\nwhsec_hunter2!\n"));
    folder.write("blank", "\n");
    for (words, cause) in [
        ("verify", "give --headers or -H): line 1 is not a header"),
        ("verify -H nonsense", "-H: line 1 is not a header"),
        ("verify missing.http", "cannot read missing.http"),
        ("verify --headers -", "only one input can come from stdin"),
        ("verify --now yesterday", "expected Unix seconds"),
        ("verify --scheme svix", "standard, timestamped, stripe"),
        ("verify --signature-header x-a", "needs --scheme timestamped"),
        ("sign --secret-file secrets", "secrets, line 3: the secret is not base64"),
        ("sign --secret-file blank", "blank holds no secret"),
        ("sign --id a\rb", "control characters"),
        ("sign --scheme discord", "SEALPOST_SECRET: the key is not hex"),
    ] {
        let run = folder.run(words, r#"{"a": 1}"#).expect(2, &[cause]);
        assert!(run.stdout.is_empty() && !run.stderr.contains("hunter2") && !run.stderr.contains(SECRET));
    }
    Run::of(sealpost().arg("sign"), "").expect(2, &["set SEALPOST_SECRET, or give --secret-file"]);
}

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), content).unwrap();
    }

    fn command(&self, words: &str) -> Command {
        let mut command = sealpost();
        command.args(words.split(' ')).current_dir(&self.0).env("SEALPOST_SECRET", SECRET);
        command
    }

    fn run(&self, words: &str, input: &str) -> Run {
        Run::of(&mut self.command(words), input)
    }
}
