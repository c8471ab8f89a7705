//! Tests that secrets are masked in text and in streams, however the stream is cut into chunks.

use greenrail_exec::{Masker, SecretFinder};
use serde_json::json;

#[test]
fn masks_overlapping_escaped_and_multi_line_secrets() {
    let key = "-----BEGIN KEY-----\nAAAABBBBCCCCDDDDEEEE\n-----END KEY-----";
    let masker = Masker::new(["abcdefgh12", "12345678", "quo\"te\\d-pw", key, ""]);
    assert_eq!(masker.mask("<abcdefgh12345678> abcdefgh1"), "<[masked]> abcdefgh1");
    assert_eq!(masker.mask(&json!(["quo\"te\\d-pw", key]).to_string()), r#"["[masked]","[masked]"]"#);
    assert_eq!(masker.mask("2: AAAABBBBCCCCDDDDEEEE\r\n"), "2: [masked]\r\n");
    let mut value = json!({ "tokens": 12345678, "said": ["12345678"] });
    masker.mask_json(&mut value);
    assert_eq!(value, json!({ "tokens": 12345678, "said": ["[masked]"] }));
    assert!(!format!("{masker:?}").contains("abcdefgh"));
}

#[test]
fn the_start_of_a_secret_is_masked_only_where_text_was_cut() {
    let masker = Masker::new(["développement-key"]);
    assert_eq!(masker.mask_shortened("Use dévelop… for développement, d…"), "Use [masked]… for développement, d…");
}

#[test]
fn a_secret_is_found_across_chunks_and_inside_another() {
    let finder = SecretFinder::new(["inner-part", "the-inner-part-of-it", "{\n\"type\": \"service_account\",\n}"]);
    for before in (64 << 10) - 21..=64 << 10 {
        let bytes = [vec![0; before], b"the-inner-part-of-it\n\"type\": \"service_account\",".to_vec()].concat();
        assert_eq!(Vec::from_iter(finder.in_stream(&mut &bytes[..]).unwrap()), ["inner-part", "the-inner-part-of-it"]);
    }
}

#[test]
fn a_stream_gives_the_same_however_it_is_cut() {
    let mut rng = fastrand::Rng::with_seed(1);
    let text = |rng: &mut fastrand::Rng, length| (0..length).map(|_| rng.char('x'..='z')).collect::<String>();
    for _ in 0..1000 {
        let secrets = [2, 4, 7].map(|length| text(&mut rng, length));
        let masker = Masker::new(&secrets);
        let input = text(&mut rng, 60);
        let mut stream = masker.stream();
        let mut out = Vec::new();
        for chunk in input.as_bytes().chunks(rng.usize(1..9)) {
            stream.push(chunk, &mut out);
        }
        stream.finish(&mut out);
        let out = String::from_utf8(out).unwrap();
        assert_eq!(out, masker.mask(&input), "{secrets:?} in {input}");
        assert!(!secrets.iter().any(|secret| out.contains(secret)), "{secrets:?} in {out}");
    }
}
