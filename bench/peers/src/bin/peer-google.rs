//! Pages through a query with Google's crate, and prints its row count and checksum.

use bench_checksum::{Checksum, Trip};
use google_cloud_auth::credentials::anonymous;
use google_cloud_bigquery::client::BigQuery;
use google_cloud_type::model::Date;
use google_cloud_wkt::Timestamp;
use rust_decimal::Decimal;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [project, endpoint, sql, page_rows] = &arguments[..] else {
        return Err("usage: peer-google PROJECT ENDPOINT SQL PAGE_ROWS|default".into());
    };
    let client = BigQuery::builder()
        .with_project_id(project)
        .with_endpoint(endpoint)
        .with_credentials(anonymous::Builder::new().build())
        .build()
        .await?;
    let mut query = client.query(sql);
    if page_rows != "default" {
        query = query.set_page_size(page_rows.parse::<u32>()?);
    }
    let mut rows = query.until_done().await?.read();

    let instant = |at: Timestamp| (at.seconds(), at.nanos().into());
    let billionths = |amount: Decimal| amount.mantissa() as i64 * 10_i64.pow(9 - amount.scale());
    let date = |day: Date| (day.year.into(), day.month.into(), day.day.into());
    let mut checksum = Checksum::default();
    // `take` by position spares the copy that `get` makes, and the search for a name.
    while let Some(mut row) = rows.next().await.transpose()? {
        checksum.add_row(Trip {
            id: row.take(0)?,
            vendor: &row.take::<String>(1)?,
            pickup_at: instant(row.take(2)?),
            dropoff_at: instant(row.take(3)?),
            passengers: row.take(4)?,
            distance: row.take(5)?,
            zone: &row.take::<String>(6)?,
            shared: row.take(7)?,
            fare: billionths(row.take(8)?),
            tip: billionths(row.take(9)?),
            day: date(row.take(10)?),
            receipt: &row.take::<String>(11)?,
        });
    }
    println!("{checksum}");
    Ok(())
}
