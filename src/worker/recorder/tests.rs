use futures_util::FutureExt;

use super::*;
use crate::store::worker::records::Content;

const LIMIT: usize = 4 << 20;

/// Takes and settles all that the attempts have, once they have ended, and returns each log.
fn drain(recorder: &Recorder) -> BTreeMap<AssignmentId, String> {
    let mut logs = BTreeMap::<_, String>::new();
    while let Ok(writes) = recorder.take_writes() {
        for Write { assignment, content } in writes {
            assert!(matches!(content, Content::Log { .. }));
            logs.entry(assignment).or_default().push_str(content.text());
            recorder.settle(assignment, None);
        }
    }
    logs
}

#[test]
fn many_floods_share_the_memory_and_cost_a_burst_nothing() {
    let (recorder, text) = (Recorder::default(), "flood\n".repeat(10_000));
    let floods: Vec<_> = (1..=100).map(|id| (AssignmentId(id), Recording::default())).collect();
    for (flood, recording) in &floods {
        recorder.append(*flood, recording, "start", "\n");
        recorder.set_limit(*flood, 0);
    }
    let (burst, burst_text) = ((AssignmentId(0), Recording::default()), "burst\n".repeat(LIMIT / 6));
    for round in 0..10 {
        for (flood, recording) in &floods {
            recorder.append(*flood, recording, &text, "");
            assert!(recorder.state().bytes <= MAX_BYTES);
        }
        if round == 5 {
            recorder.append(burst.0, &burst.1, &burst_text, "");
        }
    }
    for (flood, recording) in &floods {
        recorder.append(*flood, recording, "end", "\n");
        assert!(recorder.end(*flood, recording));
    }
    assert!(recorder.end(burst.0, &burst.1));

    let mut logs = drain(&recorder);
    assert!(logs.remove(&burst.0) == Some(burst_text));
    assert!(logs.values().all(|log| log.starts_with("start\n") && log.ends_with("flood\nend\n")));
    assert_eq!((recorder.take_finished().len(), recorder.state().bytes), (101, 0));
}

#[test]
fn an_attempt_has_no_entry_before_it_records_or_after_it_has_ended() {
    let (recorder, assignment, recording) = (Recorder::default(), AssignmentId(1), Recording::default());
    assert!(recorder.flush(assignment, &recording).now_or_never().is_some());
    assert!(!recorder.end(assignment, &recording));
    recorder.append(assignment, &recording, "late", "\n");
    assert!(recorder.state().attempts.is_empty());
}
