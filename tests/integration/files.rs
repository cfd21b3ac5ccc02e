//! Files that users write, saved as editors and shells save them. `cli/enqueue.rs` has the file of jobs.

use std::{fs, os::unix::fs::PermissionsExt};

use tempfile::NamedTempFile;

use crate::support::{
    Db,
    http::{origin_of, request},
    json, slotwise,
};

fn file_of(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
    file
}

/// As Notepad saves it.
fn with_mark(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

/// As PowerShell's `>` saves it.
fn in_utf16(text: &str) -> Vec<u8> {
    with_mark(text).encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[tokio::test]
async fn a_password_file_gives_the_password_that_was_typed() {
    const PASSWORD: &str = "correct horse bättery";
    let db = Db::new().await;
    let dashboard = |file: &NamedTempFile| {
        db.slotwise(&["dashboard", "--listen", "127.0.0.1:0", "--password-file"]).args([file.path()])
    };
    let line = format!("{PASSWORD}\n");
    for file in [file_of(with_mark(&line)), file_of(in_utf16(&line)), file_of(format!("\n{PASSWORD} \n  \n"))] {
        let process = dashboard(&file).spawn();
        let url = origin_of(&process).await;
        assert_eq!(request(format!("{url}/jobs"), &["--user", &format!("ada:{PASSWORD}")]).await.status, 200);
    }
    for (file, cause) in [(file_of(format!("# ours\n{line}")), "one line"), (file_of(b"correct b\xe4ttery"), "UTF-8")] {
        let error = dashboard(&file).fails().await;
        assert!(error.contains("password file") && error.contains(cause) && !error.contains("correct"), "{error}");
    }
}

#[tokio::test]
async fn a_value_on_standard_input_may_have_a_byte_order_mark() {
    let db = Db::new().await;
    let value = json!({"note": "café"});
    let (marked, utf16) = (file_of(with_mark(&format!("{value:#}\n"))), file_of(in_utf16(&format!("{value:#}\n"))));
    let script = r#"slotwise checkpoint set a - < "$0" && slotwise checkpoint set b - < "$1""#;
    let worker = db.slotwise(&["worker", "--kind", "k", "--", "sh", "-c", script]).args([marked.path(), utf16.path()]);
    let _processes = [worker.spawn(), db.spawn(&["scheduler"])];
    db.run(&["enqueue", "k", "--max-attempts", "1", "--wait"]).await;
    assert_eq!(db.column("select value from slotwise.checkpoints(1)").await, [value.clone(), value]);
}

#[cfg(feature = "kubernetes")]
#[tokio::test]
async fn a_pod_template_is_read_in_each_encoding() {
    let db = Db::new().await;
    let pod = "# café\nspec:\n  containers:\n    - name: worker\n";
    for (template, naming) in [
        // These get as far as the next file.
        (file_of(with_mark(pod)), "cannot use the kubeconfig"),
        (file_of(in_utf16(pod)), "cannot use the kubeconfig"),
        (file_of(b"spec:\n# caf\xe9\n"), "line 2: not UTF-8"),
    ] {
        let flags = "provision --backend kubernetes --name f --max-workers 1 --kubeconfig missing --pod-template";
        let provision =
            db.slotwise(&[]).args(flags.split(' ')).args([template.path()]).args(["--kind", "k", "--", "true"]);
        let error = provision.fails().await;
        assert!(error.contains(naming), "{error}");
    }
}

#[tokio::test]
async fn a_service_file_may_have_a_mark_and_a_comment_in_another_encoding() {
    let db = Db::new().await;
    let service = file_of([with_mark(&format!("[jobs]\ndbname={}\n", db.name)).as_bytes(), b"# caf\xe9\r\n"].concat());
    let url = db.server.postgres.url_of("") + "&service=jobs";
    slotwise(&["pools", "--database-url", &url]).env("PGSERVICEFILE", service.path()).succeeds().await;
}
