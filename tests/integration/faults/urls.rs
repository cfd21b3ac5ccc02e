//! The forms of a connection string, and the variables and files that fill it in.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{MetadataExt, PermissionsExt, chown},
    time::Duration,
};

use sqlx::{ConnectOptions, Connection};

use super::rig::{Cluster, Login, Proxy, Service, free_port};
use crate::support::{Sql, eventually, slotwise};

#[tokio::test]
async fn every_form_that_psql_takes_connects() {
    let mut login = Login::to(Cluster::shared().await).await;
    let (user, password, port, name) = (login.user.clone(), login.password.clone(), login.port, login.db.name.clone());
    let directories = login.db.value("select current_setting('unix_socket_directories')").await;
    let (directory, closed) = (directories.as_str().unwrap().trim_matches('"'), free_port());
    for url in [
        format!("postgresql://{user}:{password}@/{name}?host={directory}&port={port}"),
        format!("postgresql://{user}@{}:{port}/{name}?sslmode=verify-full", directory.replace('/', "%2F")),
        format!("postgresql://{user}@/{name}?host={directory},{directory}&port={closed},{port}"),
        format!("postgres://{user}:{password}@127.0.0.1:{closed},[::1]:{closed},localhost:{port}/{name}"),
        format!("postgres://?hostaddr=127.0.0.1&port={port}&user={user}&password={password}&dbname={name}"),
        format!("host=unused.invalid hostaddr=127.0.0.1 port = {port} user='{user}' password={password} dbname={name}"),
        login.url("127.0.0.1", "keepalives_idle=30&keepalives_count=3&tcp_user_timeout=9000&gssencmode=disable"),
        login.url("127.0.0.1", "connect_timeout=0&client_encoding=UTF8&sslpassword=hush&requirepeer=nobody"),
        login.url("127.0.0.1", "ssl_min_protocol_version=&ssl_max_protocol_version="),
        format!("postgres://127.0.0.1:{port}/a@b?user={user}&password={password}&dbname={name}"),
    ] {
        login.both_accept(&url).await;
    }
    login.both_refuse(&format!("host={directory} port={port} user={user} requirepeer=absent"), "requirepeer").await;

    let variables =
        [("PGHOST", "127.0.0.1,127.0.0.1"), ("PGUSER", &user), ("PGPASSWORD", &password), ("PGDATABASE", &name)];
    login.variables = variables.map(|(name, value)| (name, value.to_owned())).into();
    login.variables.push(("PGPORT", format!("{closed},{port}")));
    login.both_accept("postgresql://").await;
    login.both_accept(&name).await;
    login.both_refuse(&format!("postgres://127.0.0.1:{port}/a@b"), r#"database "a@b" does not exist"#).await;
    login.both_refuse("postgresql:///absent", r#"database "absent" does not exist"#).await;
}

#[tokio::test]
async fn the_password_file_and_the_service_file_fill_in_the_rest() {
    let cluster = Cluster::shared().await;
    let login = Login::to(cluster).await;
    let Login { user, password, port, db, home, .. } = &login;
    let url = format!("postgres://{user}@127.0.0.1:{port}/{}", db.name);
    let file = home.path().join(".pgpass");
    fs::write(
        &file,
        format!("# a comment\nhush\n*:1:*:*:hush\n127.0.0.\\1:{port}:*:{user}:{password}\n*:*:*:*:hush\n"),
    )
    .unwrap();
    chown(&file, Some(fs::metadata(&cluster.data).unwrap().uid()), None).unwrap();
    fs::set_permissions(&file, Permissions::from_mode(0o644)).unwrap();
    login.both_refuse(&url, "password").await;
    fs::set_permissions(&file, Permissions::from_mode(0o600)).unwrap();
    login.both_accept(&url).await;
    login.both_refuse(&format!("{url}?password=hush"), "password authentication failed").await;

    let service = |name, database| format!("[{name}]\nhost=127.0.0.1\nport={port}\nuser={user}\ndbname={database}\n");
    fs::write(home.path().join(".pg_service.conf"), service("other", "absent") + &service("jobs", &db.name)).unwrap();
    login.both_accept("service=jobs").await;
    login.both_accept(&format!("postgres:///{}?service=other", db.name)).await;
    login.both_refuse(&format!("{url}?service=absent"), "no service file").await;

    fs::write(&file, format!("\u{feff}*:*:*:*:{password}\r\n")).unwrap();
    login.accepts(&url).await;

    let pool = slotwise::connect(&format!("{url}?passfile={}", file.display())).await.unwrap();
    fs::write(&file, "*:*:*:*:changed").unwrap();
    assert!(pool.acquire().await.unwrap_err().to_string().contains("password authentication failed"));
}

#[tokio::test]
async fn a_malformed_string_is_refused_by_name_and_without_its_secrets() {
    let login = Login::to(Cluster::shared().await).await;
    let (address, url) = (format!("127.0.0.1:{}", login.port), |query| login.url("127.0.0.1", query));
    for (url, cause) in [
        (url("sslmod=require"), r#"unknown parameter "sslmod""#),
        (url("token=hush"), r#"unknown parameter "token""#),
        (url("password=a&hush=b"), "after password"),
        (url("password=a&hush"), "without ="),
        (url("ssl=false"), "invalid ssl"),
        (url("sslmode="), "invalid sslmode"),
        (url("target_session_attrs=hush"), "invalid target_session_attrs"),
        (url("connect_timeout=soon"), "invalid connect_timeout"),
        (url("hostaddr=localhost"), "hostaddr"),
        (url("port=1,2"), "2 values of port for 1 of host"),
        (url("application_name=a%00b"), "zero byte"),
        (format!("postgres://127.0.0.1:hush/hush@{address}/app"), "%2F"),
        (format!("postgres://127.0.0.1:{}/hush@{address}/app", login.port), "%2F"),
        (format!("postgres://app:hush@[::1:{}/app", login.port), "IPv6"),
        ("password=my hush".to_owned(), "single quotes"),
        ("password='hush".to_owned(), "not closed"),
    ] {
        login.both_refuse(&url, cause).await;
    }
    let misplaced = slotwise(&["migrate", "host=db password='hush hush'"]).fails().await;
    assert!(!misplaced.contains("hush"), "{misplaced}");
}

#[tokio::test]
async fn a_session_gets_its_name_and_options_on_either_path() {
    let login = Login::to(Cluster::shared().await).await;
    for path in ["application_name=named", "fallback_application_name=named"] {
        let url = login.url("127.0.0.1", &format!("{path}&options=-c%20a.b%3Dx%5C%20y&options[a.c]=z"));
        let session = Sql::Pool(slotwise::connect(&url).await.unwrap());
        let settings =
            "select array_agg(current_setting(name))::text from unnest('{application_name,a.b,a.c}'::text[]) name";
        assert_eq!(session.value(settings).await, r#"{named,"x y",z}"#);
    }
}

#[tokio::test]
async fn connect_timeout_decides_how_long_a_database_may_take_to_wake() {
    let db = Cluster::shared().await.db().await;
    let proxy = Proxy::to(&db.url).await;
    proxy.delay_logins(Duration::from_secs(6));
    let run = |query: &str| slotwise(&["scheduler", "--once"]).env("DATABASE_URL", format!("{}?{query}", proxy.url));
    let (_, _, direct, relayed) = tokio::join!(
        run("connect_timeout=30").succeeds(),
        run("connect_timeout=30&sslmode=allow").succeeds(),
        run("connect_timeout=2").fails(),
        run("connect_timeout=2&sslmode=allow").fails(),
    );
    assert!(direct.contains("no answer within 2s") && relayed.contains("no answer within 2s"), "{direct}\n{relayed}");
}

#[tokio::test]
async fn processes_listen_however_slow_the_login() {
    let db = Cluster::shared().await.db().await;
    let proxy = Proxy::to(&db.url).await;
    proxy.delay_logins(Duration::from_millis(2500));
    let requests = proxy.record();
    let _service = Service::start(&db, &proxy.url, &[]).await;
    eventually(async || requests.lock().unwrap().matches("LISTEN \"slotwise").count() >= 3).await;
}

#[tokio::test]
async fn the_relay_serves_only_its_own_pool_and_ends_with_it() {
    let login = Login::to(Cluster::shared().await).await;
    let pool = slotwise::connect(&login.url("127.0.0.1", "target_session_attrs=primary")).await.unwrap();
    let options = (*pool.connect_options()).clone();
    assert!(options.clone().password(&login.password).connect().await.is_err());
    let mut open = options.connect().await.unwrap();

    drop(pool);
    eventually(async || options.connect().await.is_err()).await;
    open.ping().await.unwrap();
}

#[tokio::test]
async fn a_password_that_sqlx_refuses_serves_every_process_without_tls() {
    let cluster = Cluster::start().await;
    let login = Login::to(&cluster).await;
    login.db.execute(r"create role tabbed login superuser password E'a\tb'").await;
    cluster.admit("host all all 127.0.0.1/32 scram-sha-256").await;
    let url = format!("postgres://tabbed:a%09b@127.0.0.1:{}/{}?sslmode=disable", login.port, login.db.name);
    login.both_accept(&url).await;
    let service = Service::start(&login.db, &url, &[]).await;
    service.finish_job().await;
    service.assert_unharmed(&login.db).await;
}

#[tokio::test]
async fn processes_need_no_right_to_use_plpgsql() {
    let db = Cluster::shared().await.db().await;
    let (scheduler, worker) = (db.url_with_access("s", "admin").await, db.url_with_access("w", "worker").await);
    db.execute("revoke usage on language plpgsql from public").await;
    let service = Service::start_apart(&db, &scheduler, &worker, &[]).await;
    service.finish_job().await;
    service.assert_unharmed(&db).await;
}
