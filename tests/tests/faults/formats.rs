//! Every release must open what every earlier one wrote. `tests/formats` has an archive for each format version:
//!
//! - `data`, a data folder, as a kill left it
//! - `backup`, a backup of the same
//! - `encrypted`, that backup restored (which puts the index on disk) and then given an encryption key
//! - `expected.json`, what the API showed of it, and what it has yet to send
//!
//! When the format version goes up, this adds the next archive. Never replace one that has been released.
//!
//!     cargo test --package sealpost-tests --test faults -- --ignored write_the_archive

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use sealpost_tests::*;
use tempfile::TempDir;

use crate::backup::{back_up, restore};
use crate::specimen;

const ENCRYPTION_KEY: &str = "encryption-key-of-the-format-archives";

#[test]
fn every_released_format_opens() {
    assert!(archive_for(&Server::start().data_dir()).exists(), "this format version has no archive");
    for archive in repository().join("tests/formats").read_dir().unwrap() {
        let folder = TempDir::new().unwrap();
        tar("-xzf", &archive.unwrap().path(), folder.path(), &[]);
        open_all(folder.path());
    }
}

/// This also covers what expires in an archive: idempotency keys, and a running job.
#[test]
fn what_this_build_writes_opens() {
    let folder = TempDir::new().unwrap();
    write_all(folder.path());
    open_all(folder.path());
}

#[test]
fn a_newer_format_is_refused_and_left_alone() {
    let mut server = Server::start();
    let event = server.api().publish("kept", json!(1));
    server.kill();
    let marker = server.data_dir().join("db/FORMAT");
    let version = fs::read(&marker).unwrap();
    fs::write(&marker, "999\n").unwrap();
    let mut refused = server.setup.spawn();
    assert!(refused.wait().code() == Some(1) && refused.stderr().contains("format version 999"));
    fs::write(&marker, version).unwrap();
    server.restart();
    server.api().get(&format!("/v1/events/{}", id(&event))).expect(200);
}

#[test]
#[ignore = "writes into the repository"]
fn write_the_archive() {
    let folder = TempDir::new().unwrap();
    write_all(folder.path());
    let archive = archive_for(&folder.path().join("data"));
    fs::create_dir_all(archive.parent().unwrap()).unwrap();
    let contents = ["--owner=0", "--group=0", "data/db", "encrypted/db", "backup", "expected.json"];
    tar("-czf", &archive, folder.path(), &contents);
    open_all(folder.path());
}

fn write_all(folder: &Path) {
    let (mut server, expected) = specimen::write(Server::build().flag("--data-dir", folder.join("data")));
    fs::write(folder.join("expected.json"), expected.to_string()).unwrap();
    back_up(&server, &folder.join("backup"));
    server.kill();
    restore(&folder.join("backup"), &folder.join("encrypted")).unwrap();
    server
        .setup
        .set("--data-dir", folder.join("encrypted"))
        .set_env("SEALPOST_ENCRYPTION_KEY", ENCRYPTION_KEY);
    server.restart();
    assert!(server.terminate().success());
}

fn open_all(folder: &Path) {
    let expected = serde_json::from_slice(&fs::read(folder.join("expected.json")).unwrap()).unwrap();
    restore(&folder.join("backup"), &folder.join("restored")).unwrap();
    let setup = |name| Server::build().flag("--data-dir", folder.join(name));
    specimen::check(setup("data"), &expected);
    specimen::check(setup("restored"), &expected);
    specimen::check(setup("encrypted").env("SEALPOST_ENCRYPTION_KEY", ENCRYPTION_KEY), &expected);
}

fn archive_for(data_dir: &Path) -> PathBuf {
    let version = fs::read_to_string(data_dir.join("db/FORMAT")).unwrap();
    repository().join(format!("tests/formats/{}.tar.gz", version.trim()))
}

fn tar(mode: &str, archive: &Path, folder: &Path, rest: &[&str]) {
    assert!(
        Command::new("tar")
            .arg(mode)
            .arg(archive)
            .arg("-C")
            .arg(folder)
            .args(rest)
            .status()
            .unwrap()
            .success()
    );
}
