//! The stored form of notes, which every later release must read.

use serde_json::{Value, from_value, json};

use crate::placement::Note;

const ID: &str = "00000000-0000-0000-0000-000000000007";

fn stored(topic: &str, queue: &str, tenant: &str, value: Value) -> Value {
    json!({"topic": topic, "queue": queue, "tenant": tenant, "value": value})
}

#[test]
fn each_kind_of_note_is_written_as_it_was_read() {
    for note in [
        stored("queue_turn:-3", "q", "", json!(["0", "170141183460469231731687303715884105727"])),
        stored("tenant_turn:0", "q", "t:1", json!(["5", "9"])),
        stored("round_robin", "q", "", json!("worker")),
        stored("reservation:00000000-0000-0000-0000-000000000007", "", "", json!(12)),
        stored("held_room:12", "", "", json!({"class": ID, "workers": [ID, ID], "victims": [3]})),
    ] {
        assert_eq!(json!(from_value::<Note>(note.clone()).unwrap()), note);
    }
}

#[test]
fn a_malformed_note_is_an_error_that_shows_it() {
    for note in [
        stored("queue_turn:high", "q", "", json!(["0", "1"])),
        stored("tenant_turn:0", "q", "t", json!([0, 1])),
        stored("round_robin", "q", "", json!(3)),
        stored("reservation:7", "", "", json!(12)),
        stored("held_room:12", "", "", json!({"class": ID})),
        stored("other", "", "", json!(1)),
    ] {
        let error = from_value::<Note>(note.clone()).unwrap_err().to_string();
        assert!(error.contains(note["topic"].as_str().unwrap()), "{error}");
    }
}
