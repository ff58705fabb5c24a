//! A settings database that is damaged, locked or unwritable.

use std::fs;

use spec_tests::e2e::{Running, Scratch, assert_has};
use utility_host::host::settings::Settings;
use utility_host::invocation::{DefaultSource, ProfileId};

use super::{HOST, home_with_notes};

const DATABASE: &str = "home/settings.db";

fn home_with_default() -> Scratch {
    let scratch = home_with_notes(&["notes"]);
    scratch.profile("a");
    scratch.run("default set a").ok();
    scratch
}

#[test]
fn ac_07_r08_a_damaged_database_is_a_storage_failure_until_it_is_mended() {
    let scratch = home_with_default();
    let host = scratch.serve("");
    let summarize = || host.webhook("notes", "summarize").send("notes");
    let path = scratch.path(DATABASE);
    // Changed while the host has it open, so the copy shows that the one file is a whole backup.
    scratch.profile("b");
    assert_eq!(summarize().ok(), "from a");
    scratch.run("default set b").ok();
    let whole = fs::read(&path).unwrap();

    let header_alone = [&whole[..100], &vec![0xff; whole.len() - 100]].concat();
    for damage in [Some(vec![b'x'; whole.len()]), Some(header_alone), Some(Vec::new()), None] {
        assert_eq!(summarize().ok(), "from b");
        scratch.ran();
        match damage {
            Some(bytes) => fs::write(&path, bytes).unwrap(),
            None => fs::remove_file(&path).unwrap(),
        }
        assert_has(&summarize().refused(503, "Internal: storage failure"), DATABASE);
        assert_eq!(scratch.ran(), [""; 0]);
        scratch.run("profile list").fails(DATABASE);
        fs::write(&path, &whole).unwrap();
    }
    assert_eq!(summarize().ok(), "from b");
}

#[test]
fn ac_07_r08_a_locked_database_is_a_storage_failure_until_it_is_released() {
    let scratch = home_with_default();
    let lock = rusqlite::Connection::open(scratch.path(DATABASE)).unwrap();
    lock.execute_batch("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE").unwrap();
    let host = scratch.serve("");
    let write = Running::start(&mut scratch.command("default clear"));
    let summarize = || host.webhook("notes", "summarize").send("notes");

    summarize().refused(503, "settings.db: database is locked");
    write.finish().fails("settings.db: database is locked");
    drop(lock);
    assert_eq!(summarize().ok(), "from a");
}

#[test]
fn r08_an_unwritable_database_fails_the_write_and_keeps_the_settings() {
    let scratch = home_with_default();
    // A limit on file size stops even root, whom file modes do not. Only a pipe escapes it.
    let full_disk = "trap '' XFSZ; ulimit -f 0; utility-host default clear";
    let output = scratch.program("/bin/sh").args(["-c", full_disk]).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1));
    assert_has(&message, "storage failure");
    assert_has(&message, DATABASE);
    assert_eq!(scratch.run("invoke hello").ok(), "from a\n");
}

fn with_default(scratch: &Scratch, file: &str, id: &str) -> Settings {
    let settings = Settings::open(&scratch.path(file)).unwrap();
    settings.set_default(ProfileId::new(id).as_ref()).unwrap();
    settings
}

#[tokio::test]
async fn a_read_waits_for_a_lock_that_is_soon_released() {
    let scratch = Scratch::new(HOST);
    let settings = with_default(&scratch, "settings.db", "a");
    let lock = rusqlite::Connection::open(scratch.path("settings.db")).unwrap();
    lock.execute_batch("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE").unwrap();
    let (read, ()) = tokio::join!(biased; settings.default_profile(), async { drop(lock) });
    assert_eq!(read, Ok(ProfileId::new("a")));
}

#[tokio::test]
async fn ac_08_a_backup_that_is_moved_into_place_serves_the_next_read() {
    let scratch = Scratch::new(HOST);
    let settings = with_default(&scratch, "settings.db", "a");
    with_default(&scratch, "backup.db", "b");
    assert_eq!(settings.default_profile().await, Ok(ProfileId::new("a")));
    fs::rename(scratch.path("backup.db"), scratch.path("settings.db")).unwrap();
    assert_eq!(settings.default_profile().await, Ok(ProfileId::new("b")));
}

#[test]
fn a_database_is_made_in_its_own_folder_or_is_an_error() {
    let scratch = Scratch::new(HOST);
    Running::start(scratch.command("profile list").current_dir("/dev")).finish().ok();
    assert!(Settings::open(&scratch.path(&"long".repeat(100))).is_err());
}
