//! What a pool's connections share, and which of them go back to it.

use bigquery_conformance::server::{Call, Outcome, Server, ids};
use bigquery_driver::ErrorKind;
use sqlx::{Connection, Executor};
use sqlx_bigquery::{BigQueryConnection, BigQueryPool};

use super::{DML, install_any, kind_of, pool_of_one, url};
use crate::harness::SQL;

#[tokio::test]
async fn pools_share_a_client_and_check_health_without_a_request() {
    install_any();
    let server = Server::start().require_auth();
    server.on(SQL, ids(1));
    let key = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&key, server.key_json()).unwrap();
    let url = format!(
        "{}&credentials_file={}",
        url(&server).replace("auth=none", "auth=default"),
        key.path().display()
    );
    let (own, any) = (
        BigQueryPool::connect(&url).await.unwrap(),
        sqlx::AnyPool::connect(&url).await.unwrap(),
    );
    let mut held = Vec::new();
    for _ in 0..3 {
        let (mut first, mut second) = (own.acquire().await.unwrap(), any.acquire().await.unwrap());
        first.execute(SQL).await.unwrap();
        second.execute(SQL).await.unwrap();
        first.ping().await.unwrap();
        held.push((first, second));
    }
    assert_eq!(
        (server.requests(Call::Token).len(), server.calls().len()),
        (1, 7)
    );
}

#[tokio::test]
async fn no_open_transaction_goes_back_to_the_pool() {
    use bigquery_conformance::server::Fate::{Autocommitted, RolledBack};

    let server = Server::start();
    server.on(DML, Outcome::delete(1));
    let pool = pool_of_one(&url(&server)).await;
    let mut tx = pool.begin().await.unwrap();
    tx.execute(DML).await.unwrap();
    drop(tx);
    let mut conn = pool.acquire().await.unwrap();
    assert_eq!(server.fates(DML), [RolledBack]);

    conn.execute("BEGIN TRANSACTION").await.unwrap();
    conn.execute(DML).await.unwrap();
    drop(conn);
    pool.execute(DML).await.unwrap();
    assert_eq!(server.fates(DML), [RolledBack, RolledBack, Autocommitted]);
}

#[tokio::test]
async fn a_connection_whose_session_is_lost_leaves_the_pool() {
    let (server, create) = (Server::start(), "CREATE TEMP TABLE t (id INT64)");
    server.on(create, Outcome::done()).on(SQL, ids(1));
    let pool = pool_of_one(&url(&server)).await;
    pool.execute(create).await.unwrap();
    server.lose_sessions();
    assert_eq!(kind_of(pool.execute(SQL).await), ErrorKind::SessionLost);
    pool.execute(SQL).await.unwrap();
}

#[tokio::test]
async fn commit_as_text_is_refused_and_a_commit_into_a_lost_session_retires_the_connection() {
    let server = Server::start();
    server.on(DML, Outcome::delete(1));
    let mut conn = BigQueryConnection::connect(&url(&server)).await.unwrap();
    let mut tx = conn.begin().await.unwrap();
    tx.execute(DML).await.unwrap();
    assert_eq!(kind_of(tx.execute("COMMIT").await), ErrorKind::Usage);
    tx.ping().await.unwrap();
    server.lose_sessions();
    assert_eq!(kind_of(tx.commit().await), ErrorKind::SessionLost);
    assert_eq!(kind_of(conn.ping().await), ErrorKind::SessionLost);
}
