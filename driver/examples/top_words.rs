//! Prints the ten most used words of Julius Caesar. It connects to `BIGQUERY_URL`.

use bigquery_driver::{Connection, params};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let conn = bigquery_driver::connect(&std::env::var("BIGQUERY_URL")?).await?;
    let sql = "SELECT word, word_count FROM `bigquery-public-data.samples.shakespeare`
               WHERE corpus = @corpus ORDER BY word_count DESC LIMIT 10";
    let play = params! { "corpus" => "juliuscaesar" };
    let mut rows = conn.execute_select(sql, play).await?;
    while rows.next().await? {
        let word: &str = rows.get("word")?;
        let count: i64 = rows.get(1)?;
        println!("{word:<6} {count}");
    }
    Ok(())
}
