//! TLS, and the other protections that a URL can ask for.

use std::fs;

use super::rig::{Certificates, Cluster, Login, Service};
use crate::support::{Sql, eventually, slotwise};

async fn encryption(url: &str) -> Option<String> {
    let pool = slotwise::connect(url).await.unwrap();
    sqlx::query_scalar("select version from pg_stat_ssl where pid = pg_backend_pid()").fetch_one(&pool).await.unwrap()
}

#[tokio::test]
async fn verify_full_accepts_only_the_right_name_authority_and_password() {
    let cluster = Cluster::start().await;
    let (login, files) = (Login::to(&cluster).await, Certificates::of(&cluster).await);
    files.issue("server", "127.0.0.1", "DNS:localhost,IP:127.0.0.9").await;
    files.serve("server").await;
    cluster.admit("hostssl all all 127.0.0.1/32 scram-sha-256").await;
    let url = |host, mode, root| login.url(host, &format!("sslmode={mode}&sslrootcert={}", files.path(root)));

    let right = url("localhost", "verify-full", "authority.crt");
    let service = Service::start(&login.db, &right, &[]).await;
    service.finish_job().await;
    service.assert_unharmed(&login.db).await;

    login.both_accept(&url("127.0.0.1", "verify-ca", "authority.crt")).await;
    login.both_accept(&url("127.0.0.1", "require", "authority.crt")).await;
    login.both_accept(&format!("{right}&hostaddr=127.0.0.1")).await;
    login.both_accept(&format!("{right}&channel_binding=require")).await;
    login.accepts(&format!("{right}&require_auth=scram-sha-256&sslpassword=hush")).await;
    login.both_refuse(&url("127.0.0.1", "verify-full", "authority.crt"), "not valid for name").await;
    for mode in ["require", "verify-ca", "verify-full"] {
        login.both_refuse(&url("localhost", mode, "stranger.crt"), "UnknownIssuer").await;
        login.refuses(&url("localhost", mode, "absent.crt"), "absent.crt: it does not exist").await;
    }
    login.both_refuse(&url("localhost", "require", "server.key"), "sslrootcert").await;
    login.both_refuse(&login.url("localhost", "sslmode=verify-ca"), "needs sslrootcert").await;
    login.both_refuse(&right.replace('@', "-hush@"), "password authentication failed").await;
    login.both_refuse(&login.url("localhost", "sslmode=disable"), "no encryption").await;
}

#[tokio::test]
async fn a_given_authority_is_the_only_one() {
    let cluster = Cluster::start().await;
    let (mut login, files) = (Login::to(&cluster).await, Certificates::of(&cluster).await);
    files.issue("server", "server", "DNS:localhost").await;
    files.serve("server").await;
    login.refuses(&login.url("localhost", "sslrootcert=system"), "UnknownIssuer").await;

    login.variables = vec![("SSL_CERT_FILE", files.path("authority.crt"))];
    login.accepts(&login.url("localhost", "sslrootcert=system")).await;
    login.accepts(&login.url("localhost", "sslmode=verify-full")).await;
    login.refuses(&login.url("127.0.0.1", "sslrootcert=system"), "not valid for name").await;
    login.refuses(&login.url("localhost", "sslrootcert=system&sslmode=require"), "needs sslmode=verify-full").await;
    let stranger = format!("sslmode=verify-full&sslrootcert={}", files.path("stranger.crt"));
    login.both_refuse(&login.url("localhost", &stranger), "UnknownIssuer").await;

    fs::create_dir(login.home.path().join(".postgresql")).unwrap();
    fs::copy(files.path("stranger.crt"), login.home.path().join(".postgresql/root.crt")).unwrap();
    login.both_refuse(&login.url("localhost", "sslmode=require"), "UnknownIssuer").await;
}

#[tokio::test]
async fn each_mode_encrypts_when_libpq_would() {
    let cluster = Cluster::start().await;
    let (mut login, files) = (Login::to(&cluster).await, Certificates::of(&cluster).await);
    for query in ["ssl=true", "sslmode=require", "requiressl=1", "sslmode=disable&ssl=true"] {
        login.both_refuse(&login.url("127.0.0.1", query), "does not support TLS").await;
    }
    login.variables = vec![("PGSSLMODE", "require".into())];
    login.both_refuse(&login.db.url, "does not support TLS").await;
    login.both_accept(&login.url("127.0.0.1", "sslmode=prefer")).await;
    login.variables = vec![("PGSSLMODE", "required".into())];
    login.both_refuse(&login.db.url, "invalid sslmode").await;
    login.variables.clear();

    files.self_signed("server", "server").await;
    files.serve("server").await;
    let url = |query| login.url("127.0.0.1", query);
    assert_eq!(encryption(&url("sslmode=allow")).await, None);
    assert_eq!(encryption(&url("sslmode=prefer")).await.unwrap(), "TLSv1.3");
    assert_eq!(encryption(&url("ssl=true&ssl_max_protocol_version=TLSv1.2")).await.unwrap(), "TLSv1.2");
    let stranger = format!("sslrootcert={}", files.path("stranger.crt"));
    login.both_accept(&login.url("127.0.0.1", &stranger)).await;
    let downgraded = slotwise(&["migrate", "--database-url", &login.url("127.0.0.1", &stranger)]).succeeds().await;
    assert!(downgraded.stderr.contains("without TLS"), "{}", downgraded.stderr);
    cluster.set("ssl_max_protocol_version", "TLSv1.2").await;
    login.both_refuse(&url("ssl=true&ssl_min_protocol_version=TLSv1.3"), "TLS failed").await;

    let direct = url("sslmode=require&sslnegotiation=direct");
    if login.db.value("select current_setting('server_version_num')::int >= 170000").await == true {
        login.both_accept(&direct).await;
    } else {
        login.refuses(&direct, "sslnegotiation").await;
    }

    cluster.admit("hostssl all all 127.0.0.1/32 password").await;
    eventually(async || encryption(&url("sslmode=allow")).await.is_some()).await;
    cluster.admit("hostnossl all all 127.0.0.1/32 password").await;
    eventually(async || encryption(&url("sslmode=prefer")).await.is_none()).await;
    login.both_refuse(&url("sslmode=require"), "pg_hba.conf").await;
}

#[tokio::test]
async fn the_certificates_of_postgress_manual_are_judged_as_libpq_does() {
    let cluster = Cluster::start().await;
    let files = Certificates::of(&cluster).await;
    files.issue_as_the_manual("first", "localhost", "authority", 2).await;
    files.serve("first").await;
    let login = Login::to(&cluster).await;
    let verifying = |host, root| login.url(host, &format!("sslmode=verify-full&sslrootcert={}", files.path(root)));

    assert!(encryption(&login.db.url).await.is_some());
    login.both_accept(&login.url("localhost", "sslmode=require&ssl_max_protocol_version=TLSv1.2")).await;
    login.both_accept(&verifying("localhost", "authority.crt")).await;
    login.both_refuse(&verifying("127.0.0.1", "authority.crt"), "not valid for name").await;
    login.both_refuse(&verifying("localhost", "stranger.crt"), "sslrootcert").await;
    let service = Service::start(&login.db, &login.db.url, &[]).await;
    service.finish_job().await;
    service.assert_unharmed(&login.db).await;

    files.self_signed("namesake", "authority").await;
    login.both_refuse(&verifying("localhost", "namesake.crt"), "sslrootcert").await;

    files.issue_as_the_manual("expired", "localhost", "authority", -1).await;
    files.serve("expired").await;
    login.both_refuse(&verifying("localhost", "authority.crt"), "xpired").await;

    files.self_signed("own", "localhost").await;
    files.self_signed("other", "localhost").await;
    files.serve("own").await;
    login.both_accept(&verifying("localhost", "own.crt")).await;
    login.both_refuse(&verifying("localhost", "other.crt"), "UnknownIssuer").await;
}

#[tokio::test]
async fn a_common_name_does_not_escape_name_constraints() {
    const CONSTRAINT: &str = "nameConstraints=permitted;DNS:corp.test";
    let cluster = Cluster::start().await;
    let (login, files) = (Login::to(&cluster).await, Certificates::of(&cluster).await);
    files.request("narrow", "narrow", &format!("-x509 -out narrow.crt -addext {CONSTRAINT}")).await;
    files.issue_with("below", "below", "narrow", "basicConstraints=CA:TRUE").await;
    files.issue_with("branch", "branch", "authority", &format!("basicConstraints=CA:TRUE {CONSTRAINT}")).await;
    files.join("roots", &["narrow", "authority"]);
    let query = format!("hostaddr=127.0.0.1&sslmode=verify-full&sslrootcert={}", files.path("roots.crt"));

    for issuer in ["narrow", "below", "branch"] {
        for mark in ["FALSE", "TRUE"] {
            let file = format!("{issuer}-{mark}");
            files.issue_with(&file, "db.other.test", issuer, &format!("basicConstraints=CA:{mark}")).await;
            files.serve(&file).await;
            login.both_refuse(&login.url("db.other.test", &query), "name constraints").await;
        }
    }
    files.issue_with("inside", "inside", "narrow", "subjectAltName=DNS:db.corp.test").await;
    files.serve("inside").await;
    login.both_accept(&login.url("db.corp.test", &query)).await;
    files.issue_with("free", "db.other.test", "authority", "basicConstraints=CA:FALSE").await;
    files.serve("free").await;
    login.both_accept(&login.url("db.other.test", &query)).await;
}

#[tokio::test]
async fn an_expired_root_is_not_trusted() {
    let cluster = Cluster::start().await;
    let (login, files) = (Login::to(&cluster).await, Certificates::of(&cluster).await);
    files.issue("server", "server", "DNS:localhost").await;
    files.serve("server").await;
    files.openssl("x509 -in authority.crt -signkey authority.key -days -1 -out expired.crt").await;
    files.join("mixed", &["expired", "stranger"]);
    files.join("renewed", &["expired", "authority"]);
    let url = |root| login.url("localhost", &format!("sslmode=verify-full&sslrootcert={}", files.path(root)));

    login.both_refuse(&url("expired.crt"), "every authority in sslrootcert has expired").await;
    login.both_refuse(&url("mixed.crt"), "UnknownIssuer").await;
    login.both_accept(&url("renewed.crt")).await;
}

#[tokio::test]
async fn a_certificate_marked_as_an_authority_is_verified_like_any_other() {
    const MARKED: &str = "basicConstraints=critical,CA:TRUE";
    let cluster = Cluster::start().await;
    let (login, files) = (Login::to(&cluster).await, Certificates::of(&cluster).await);
    let url = |host, mode, root| login.url(host, &format!("sslmode={mode}&sslrootcert={}", files.path(root)));
    let right = url("localhost", "verify-full", "authority.crt");
    files.self_signed("namesake", "authority").await;
    files.issue_with("branch", "branch", "authority", &format!("{MARKED},pathlen:0")).await;
    for issuer in ["authority", "branch"] {
        let file = format!("from-{issuer}");
        files.issue_with(&file, "localhost", issuer, MARKED).await;
        files.serve(&file).await;
        login.both_accept(&url("127.0.0.1", "require", "authority.crt")).await;
        login.both_accept(&right).await;
        login.both_refuse(&url("127.0.0.1", "verify-full", "authority.crt"), "not valid for name").await;
        login.both_refuse(&url("localhost", "require", "namesake.crt"), "sslrootcert").await;
    }
    files.issue_as_the_manual("first", "localhost", "branch", 2).await;
    files.join("first", &["first", "branch"]);
    files.serve("first").await;
    login.both_accept(&right).await;

    files.issue_with("leaf", "leaf", "authority", "basicConstraints=CA:FALSE").await;
    files.issue_with("deep", "deep", "branch", MARKED).await;
    files.issue_with("lists", "lists", "authority", &format!("{MARKED} keyUsage=cRLSign")).await;
    for (file, issuer, extension, cause) in [
        ("from-leaf", "leaf", "", "vouches"),
        ("from-deep", "deep", "", "vouches"),
        ("from-lists", "lists", "", "vouches"),
        ("for-clients", "authority", "extendedKeyUsage=clientAuth", "Purpose"),
        ("for-signing", "authority", "keyUsage=keyCertSign", "Purpose"),
        ("unknown", "authority", "1.2.3.4=critical,DER:0500", "Purpose"),
    ] {
        files.issue_with(file, "localhost", issuer, &format!("{MARKED} {extension}")).await;
        files.serve(file).await;
        login.both_refuse(&right, cause).await;
    }
}

#[tokio::test]
async fn a_p521_key_is_refused_with_the_remedy() {
    let cluster = Cluster::start().await;
    let (login, files) = (Login::to(&cluster).await, Certificates::of(&cluster).await);
    files.request("server", "localhost", "-pkeyopt ec_paramgen_curve:secp521r1 -x509 -out server.crt").await;
    files.serve("server").await;
    login.refuses(&login.url("localhost", "sslmode=require"), "P-256, P-384 or RSA").await;
    let downgraded = slotwise(&["migrate", "--database-url", &login.db.url]).succeeds().await;
    assert!(downgraded.stderr.contains("without TLS") && downgraded.stderr.contains("P-521"), "{}", downgraded.stderr);
}

#[tokio::test]
async fn files_are_read_anew_for_each_connection() {
    let cluster = Cluster::start().await;
    let (login, files) = (Login::to(&cluster).await, Certificates::of(&cluster).await);
    files.self_signed("old", "localhost").await;
    files.self_signed("new", "localhost").await;
    files.serve("old").await;
    let trust = |file| fs::copy(files.path(file), files.path("root.crt")).unwrap();
    trust("old.crt");
    let query = format!("application_name=rotated&sslmode=verify-full&sslrootcert={}", files.path("root.crt"));
    let url = login.url("localhost", &query);
    let pool = slotwise::connect(&url).await.unwrap();
    let _first = pool.acquire().await.unwrap();
    let service = Service::start(&login.db, &url, &[]).await;

    trust("new.crt");
    assert!(pool.acquire().await.unwrap_err().to_string().contains("UnknownIssuer"));
    files.serve("new").await;
    Sql::Pool(pool).execute("select").await;
    login.db.execute("select pg_terminate_backend(pid) from pg_stat_activity where application_name = 'rotated'").await;
    service.finish_job().await;
    service.assert_unharmed(&login.db).await;
}

#[tokio::test]
async fn a_revoked_certificate_is_refused() {
    let cluster = Cluster::start().await;
    let (login, files) = (Login::to(&cluster).await, Certificates::of(&cluster).await);
    files.issue("server", "server", "DNS:localhost").await;
    files.serve("server").await;
    files.revoke("none", &[]).await;
    files.revoke("server", &["server"]).await;
    fs::create_dir(files.path("lists")).unwrap();
    fs::copy(files.path("server.crl"), files.path("lists/server.crl")).unwrap();
    files.openssl("rehash lists").await;
    let root = files.path("authority.crt");
    let url = |name, file| login.url("localhost", &format!("ssl=true&sslrootcert={root}&{name}={}", files.path(file)));

    login.both_accept(&url("sslcrl", "none.crl")).await;
    login.both_refuse(&url("sslcrl", "server.crl"), "Revoked").await;
    login.both_refuse(&url("sslcrldir", "lists"), "Revoked").await;
    login.refuses(&url("sslcrl", "absent.crl"), "sslcrl").await;
    login.refuses(&(url("sslcrl", "server.crl") + "&sslmode=prefer"), "Revoked").await;
}

#[tokio::test]
async fn a_client_certificate_logs_in() {
    let cluster = Cluster::start().await;
    let (login, files) = (Login::to(&cluster).await, Certificates::of(&cluster).await);
    files.issue("server", "server", "DNS:localhost").await;
    files.issue_as_the_manual("client", &login.user, "authority", 2).await;
    files.openssl("pkey -in client.key -aes256 -passout pass:hush -out locked.key").await;
    files.serve("server").await;
    cluster.admit("hostssl all all 127.0.0.1/32 cert").await;
    let url = |key, more| {
        login.url(
            "localhost",
            &format!("ssl=true&sslcert={}&sslkey={}&{more}", files.path("client.crt"), files.path(key)),
        )
    };

    login.both_accept(&url("client.key", "")).await;
    login.accepts(&url("client.key", "sslcertmode=require")).await;
    login.refuses(&url("client.key", "sslcertmode=disable"), "requires a valid client certificate").await;
    login.refuses(&login.url("localhost", "ssl=true&sslcertmode=require"), "certificate").await;
    login.both_refuse(&url("absent.key", ""), "sslkey").await;
    login.refuses(&url("locked.key", "sslpassword=hush"), "cannot use sslpassword").await;
}

#[tokio::test]
async fn a_weaker_login_than_was_asked_for_is_refused() {
    let cluster = Cluster::start().await;
    let login = Login::to(&cluster).await;
    let url = |query| login.url("127.0.0.1", query);
    login.accepts(&url("require_auth=password,md5")).await;
    login.accepts(&url("require_auth=!none")).await;
    login.refuses(&url("require_auth=scram-sha-256"), "is password, which require_auth forbids").await;
    login.refuses(&url("require_auth=!password"), "require_auth").await;
    login.refuses(&url("require_auth=!md5,password"), "invalid require_auth").await;
    login.refuses(&url("sslcertmode=require"), "sslcertmode").await;
    login.both_refuse(&url("channel_binding=require"), "channel_binding").await;
    login.refuses(&url("gssencmode=require"), "gssencmode").await;

    let password = format!("set password_encryption = md5; alter role {} password '{}'", login.user, login.password);
    cluster.admit("host all all 127.0.0.1/32 md5").await;
    login.both_refuse(&url("channel_binding=require"), "channel_binding").await;
    login.db.execute(password).await;
    login.accepts(&url("require_auth=md5")).await;

    cluster.admit("host all all 127.0.0.1/32 trust").await;
    login.accepts(&url("require_auth=none")).await;
    login.refuses(&url("require_auth=md5"), "is none, which require_auth forbids").await;
    login.both_refuse(&url("channel_binding=require"), "channel_binding").await;
}
