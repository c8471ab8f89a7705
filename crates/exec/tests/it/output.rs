//! Tests of what the supervisor writes to the disk of a program's output, and of the limits on its size.

use std::{fs, os::unix::fs::PermissionsExt};

use greenrail_exec::EndReason;
use serde_json::json;

use crate::fixture::{Fixture, SECRET};

#[test]
fn secrets_and_the_environment_stay_off_the_disk_and_files_are_private() {
    let halves = "printf %s \"${KEY%??????}\"; sleep 0.1; echo \"${KEY#?????????????}\"";
    let fixture = Fixture::new(&format!("test -n \"$PLAIN\" || exit 1; {halves}; echo {SECRET} >&2"));
    let (outcome, values) = fixture.run();
    assert_eq!(outcome.end, EndReason::Exited { code: 0 });
    assert_eq!(fixture.call.log().unwrap(), "[masked]\n[masked]\n");
    assert!(values.contains(&json!("[masked]")));

    assert_eq!(fs::metadata(fixture.call.dir()).unwrap().permissions().mode() & 0o777, 0o700);
    for entry in fs::read_dir(fixture.call.dir()).unwrap().map(Result::unwrap) {
        let metadata = entry.metadata().unwrap();
        assert_eq!(metadata.permissions().mode() & 0o077, 0, "{entry:?}");
        let text = if metadata.is_file() { fs::read_to_string(entry.path()).unwrap() } else { continue };
        assert!(!text.contains(&SECRET[..13]) && !text.contains("only-in-the-environment"), "{entry:?}");
    }
}

#[test]
fn the_log_keeps_head_and_tail_and_counts_what_it_dropped() {
    let mut fixture = Fixture::new("echo first; yes 日本語 | head -n 30000; echo last");
    fixture.spec.log_bytes = 4099;
    let (outcome, _) = fixture.run();
    let log = fixture.call.log().unwrap();
    let (head, rest) = log.split_once("\n[greenrail: ").unwrap();
    let (dropped, tail) = rest.split_once(" bytes of output dropped]\n").unwrap();
    assert!(head.starts_with("first\n") && tail.ends_with("語\nlast\n") && outcome.tail.ends_with("語\nlast\n"));
    assert_eq!(head.len() + dropped.parse::<usize>().unwrap() + tail.len(), 300_011);
    assert!(tail.len() >= 1024 && head.len() + tail.len() <= 4099 + 9 && outcome.tail.len() <= 32 << 10);
    assert!(!log.contains('\u{fffd}') && !outcome.tail.contains('\u{fffd}'));
}

#[test]
fn the_log_can_be_followed_beside_the_spool() {
    let fixture = Fixture::new("printf 'no newline'; until [ -e go ]; do sleep 0.02; done; echo; echo two");
    let follower = fixture.spawn();
    let mut seen = Vec::new();
    let on_chunk = |chunk: &[u8]| {
        seen.extend_from_slice(chunk);
        fs::write(fixture.path("go"), "").unwrap();
    };
    fixture.call.follow_log(on_chunk).unwrap();
    assert_eq!(seen, b"no newline\ntwo\n");
    follower.wait_for(json!("two"));
}

#[test]
fn a_full_spool_still_takes_essential_values() {
    let mut fixture = Fixture::new("seq 1000 1999; echo usage");
    fixture.spec.spool_bytes = 70;
    let (outcome, values) = fixture.run();
    assert_eq!((values.len(), values.last(), outcome.spool_dropped), (11, Some(&json!("usage")), 990));
}

#[cfg(target_os = "linux")]
#[test]
fn memory_stays_flat_under_an_endless_line() {
    let fixture = Fixture::new("head -c 48000000 /dev/zero; echo; echo ready; exec sleep 300");
    fixture.spawn().wait_for(json!("ready"));
    let peak_kib: usize = crate::fixture::status_field(fixture.supervisor(), "VmHWM").unwrap().parse().unwrap();
    assert!(peak_kib < 20 << 10, "{peak_kib} KiB");
    fixture.call.stop(json!("seen")).unwrap();
    assert_eq!(fixture.finish().0.summary, json!({ "lines": 2, "longest": greenrail_exec::MAX_LINE_BYTES }));
}
