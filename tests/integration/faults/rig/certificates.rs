//! Certificates in a server's data directory, made with openssl.

use std::{
    fs,
    os::unix::fs::{MetadataExt, chown},
    process::Command,
};

use super::Cluster;
use crate::support::{Program, Sql, eventually_eq};

const NEW_KEY: &str = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes";

pub struct Certificates<'a>(&'a Cluster);

impl<'a> Certificates<'a> {
    /// Starts with two authorities, `authority` and `stranger`.
    pub async fn of(cluster: &'a Cluster) -> Self {
        let certificates = Self(cluster);
        certificates.self_signed("authority", "authority").await;
        certificates.self_signed("stranger", "stranger").await;
        certificates
    }

    pub fn path(&self, file: &str) -> String {
        self.0.data.join(file).display().to_string()
    }

    pub async fn openssl(&self, arguments: &str) {
        let openssl = Program::from(Command::new("openssl"));
        openssl.args(arguments.split_whitespace()).current_dir(&self.0.data).succeeds().await;
    }

    /// Writes `FILE.crt` and `FILE.key`, as do the other methods.
    pub async fn self_signed(&self, file: &str, common_name: &str) {
        self.request(file, common_name, &format!("-x509 -out {file}.crt")).await;
    }

    /// Signed by `authority`.
    pub async fn issue(&self, file: &str, common_name: &str, alternative_names: &str) {
        let arguments = format!(
            "-x509 -out {file}.crt -CA authority.crt -CAkey authority.key \
             -addext subjectAltName={alternative_names} -addext basicConstraints=CA:FALSE"
        );
        self.request(file, common_name, &arguments).await;
    }

    /// As Postgres's manual does it, which gives X.509 version 1 before OpenSSL 3.2.
    pub async fn issue_as_the_manual(&self, file: &str, common_name: &str, issuer: &str, days: i32) {
        self.request(file, common_name, "-new -out request.csr").await;
        let signing = format!("-CA {issuer}.crt -CAkey {issuer}.key -CAcreateserial -days {days}");
        self.openssl(&format!("x509 -req -in request.csr {signing} -out {file}.crt")).await;
    }

    /// Of version 3, with these extensions. The file also holds the certificates above it.
    pub async fn issue_with(&self, file: &str, common_name: &str, issuer: &str, extensions: &str) {
        fs::write(self.path("extensions"), extensions.replace(' ', "\n")).unwrap();
        self.request(file, common_name, "-new -out request.csr").await;
        let signing = format!("-CA {issuer}.crt -CAkey {issuer}.key -CAcreateserial -extfile extensions");
        self.openssl(&format!("x509 -req -in request.csr {signing} -out {file}.crt")).await;
        self.join(file, &[file, issuer]);
    }

    /// Writes only `FILE.crt`, with all of these certificates.
    pub fn join(&self, file: &str, parts: &[&str]) {
        let parts = parts.iter().map(|part| fs::read_to_string(self.path(&format!("{part}.crt"))).unwrap());
        fs::write(self.path(&format!("{file}.crt")), String::from_iter(parts)).unwrap();
    }

    pub async fn request(&self, file: &str, common_name: &str, arguments: &str) {
        self.openssl(&format!("req {NEW_KEY} -subj /CN={common_name} -keyout {file}.key {arguments}")).await;
        chown(self.path(&format!("{file}.key")), Some(fs::metadata(&self.0.data).unwrap().uid()), None).unwrap();
    }

    /// Writes `FILE.crl`, in which `authority` revokes these certificates.
    pub async fn revoke(&self, file: &str, certificates: &[&str]) {
        fs::write(self.path("index"), "").unwrap();
        fs::write(self.path("number"), "01").unwrap();
        let settings =
            "[ca]\ndefault_ca=a\n[a]\ndatabase=index\ncrlnumber=number\ndefault_md=sha256\ndefault_crl_days=2";
        fs::write(self.path("ca.conf"), settings).unwrap();
        let as_authority = "ca -config ca.conf -cert authority.crt -keyfile authority.key";
        for certificate in certificates {
            self.openssl(&format!("{as_authority} -revoke {certificate}.crt")).await;
        }
        self.openssl(&format!("{as_authority} -gencrl -out {file}.crl")).await;
    }

    /// Has the server show `FILE.crt` to new connections.
    pub async fn serve(&self, file: &str) {
        let admin = Sql::connect(&format!("{}?sslmode=disable", self.0.postgres.url())).await;
        let (certificate, key) = (format!("{file}.crt"), format!("{file}.key"));
        for (name, value) in
            [("ssl_cert_file", &*certificate), ("ssl_key_file", &key), ("ssl_ca_file", "authority.crt"), ("ssl", "on")]
        {
            admin.execute(format!("alter system set {name} = '{value}'")).await;
        }
        admin.execute("select pg_reload_conf()").await;
        eventually_eq(async || admin.value("select current_setting('ssl_key_file')").await, key).await;
    }
}
