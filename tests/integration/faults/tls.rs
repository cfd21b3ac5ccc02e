//! A server that takes only TLS connections with a password.

use std::{
    fs,
    os::unix::fs::{MetadataExt, chown},
    path::Path,
    process::Command,
};

use super::rig::{Cluster, Service};
use crate::support::{Program, slotwise};

/// Writes `NAME.crt` and `NAME.key`, owned as `directory` is.
async fn certify(directory: &Path, name: &str, arguments: &str) {
    let request = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN={name} \
         -keyout {name}.key -out {name}.crt {arguments}"
    );
    Program::from(Command::new("openssl")).args(request.split_whitespace()).current_dir(directory).succeeds().await;
    chown(directory.join(format!("{name}.key")), Some(fs::metadata(directory).unwrap().uid()), None).unwrap();
}

#[tokio::test]
async fn verify_full_accepts_only_the_right_name_authority_and_password() {
    let cluster = Cluster::start().await;
    let db = cluster.empty_db().await;
    certify(&cluster.data, "authority", "").await;
    certify(&cluster.data, "stranger", "").await;
    let for_localhost = "-CA authority.crt -CAkey authority.key \
                         -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE";
    certify(&cluster.data, "server", for_localhost).await;
    cluster.set("ssl", "on").await;
    cluster.admit("hostssl all all 127.0.0.1/32 scram-sha-256").await;

    let url = |host: &str, authority: &str| {
        let root = cluster.data.join(authority).with_extension("crt");
        format!("{}?sslmode=verify-full&sslrootcert={}", db.url.replace("127.0.0.1", host), root.display())
    };
    let migrate = |url: &str| slotwise(&["migrate"]).env("DATABASE_URL", url);
    let right = url("localhost", "authority");
    migrate(&right).succeeds().await;
    let service = Service::start(&db, &right, &[]).await;
    service.finish_job().await;
    service.assert_unharmed(&db).await;

    for (url, cause) in [
        (url("127.0.0.1", "authority"), "not valid for name"),
        (url("localhost", "stranger"), "UnknownIssuer"),
        (right.replace('@', "-mistyped@"), "password authentication failed"),
        (format!("{}?sslmode=disable", db.url), "no encryption"),
    ] {
        let refusal = migrate(&url).fails().await;
        assert!(refusal.contains(cause) && !refusal.contains("mistyped"), "{refusal}");
    }
}
