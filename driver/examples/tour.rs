//! Writes two rows and reads a million. It connects to `BIGQUERY_URL`, which must name a dataset,
//! and leaves a table `demo_notes` there.

use std::time::Instant;

use bigquery_driver::{Connection, Result, params};

#[tokio::main]
async fn main() -> Result<()> {
    let conn = bigquery_driver::connect("").await?;

    let create = "CREATE TABLE IF NOT EXISTS demo_notes (id INT64, note STRING)";
    conn.execute_update(create, &[]).await?;
    let insert = "INSERT INTO demo_notes (id, note) VALUES (?, ?), (?, ?)";
    let values = params![1, "Friends", 2, "Romans"];
    if let Some(count) = conn.execute_update(insert, values).await?.rows_affected() {
        println!("Inserted {count} rows into demo_notes");
    }

    let started = Instant::now();
    let million = "SELECT high * 1000 + low AS id
                   FROM UNNEST(GENERATE_ARRAY(0, 999)) AS high, UNNEST(GENERATE_ARRAY(1, 1000)) AS low";
    let mut rows = conn.execute_select(million, &[]).await?;
    let (mut count, mut sum) = (0, 0);
    while rows.next().await? {
        count += 1;
        sum += rows.get_i64("id")?;
    }
    if let Some(path) = rows.statistics().read_path {
        let elapsed = started.elapsed();
        println!("Read {count} rows through {path} in {elapsed:.1?}; their ids add up to {sum}");
    }
    Ok(())
}
