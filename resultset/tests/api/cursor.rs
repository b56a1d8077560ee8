use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use bigquery_resultset::{
    Column, Columns, Error, ErrorKind, RecordBatch, Result, ResultSet, SqlType,
};
use futures_util::{FutureExt, StreamExt, stream};
use proptest::prelude::*;

use crate::{assert_fails, seeded};

fn columns() -> Columns {
    vec![Column::new("id", SqlType::Int64)].into()
}

fn batch(ids: std::ops::Range<i64>) -> Result<RecordBatch> {
    columns().to_batch(&ids.map(|id| vec![id.into()]).collect::<Vec<_>>())
}

fn cursor(batches: Vec<Result<RecordBatch>>) -> ResultSet {
    ResultSet::new(columns(), stream::iter(batches))
}

#[test]
fn a_cursor_can_move_between_threads() {
    fn sendable<T: Send + Sync + 'static>(value: T) -> T {
        value
    }
    let rows = std::thread::spawn(|| sendable(ResultSet::from_rows_affected(7)))
        .join()
        .unwrap();
    assert_eq!(rows.rows_affected(), Some(7));
}

#[tokio::test]
async fn there_is_no_row_before_the_first_or_past_the_last() {
    let mut rows = cursor(vec![batch(0..1)]);
    assert_fails(rows.get_i64(0), &["call `next`"]);
    assert!(rows.next().await.unwrap());
    assert_eq!(rows.get_i64("id").unwrap(), 0);
    assert!(!rows.next().await.unwrap() && !rows.next().await.unwrap());
    assert_fails(rows.get_i64("id"), &["all have been read"]);
}

#[tokio::test]
async fn a_failed_cursor_keeps_failing() {
    let broken = || {
        vec![
            batch(0..1),
            Err(Error::new(ErrorKind::Unavailable, "gone")),
            batch(1..2),
        ]
    };
    let mut rows = cursor(broken());
    assert_fails(rows.fetch_all::<i64>().await, &["gone"]);
    assert_fails(rows.next().await, &["gone"]);
    assert_fails(rows.next_batch().await, &["gone"]);
    assert_fails(rows.get_i64(0), &["gone"]);
    let streamed: Vec<_> = cursor(broken())
        .into_stream()
        .map(|row| row.is_ok())
        .collect()
        .await;
    assert_eq!(streamed, [true, false]);
}

#[tokio::test]
async fn too_few_or_too_many_rows_are_an_error() {
    for total in [2, 4] {
        let mut rows = cursor(vec![batch(0..3)]).with_total_rows(total);
        assert_fails(
            rows.fetch_all::<i64>().await,
            &[&format!("has {total} rows, but 3")],
        );
    }
}

#[tokio::test]
async fn a_dropped_future_loses_no_row() {
    let (sender, mut receiver) = tokio::sync::mpsc::unbounded_channel();
    let mut rows = ResultSet::new(
        columns(),
        stream::poll_fn(move |context| receiver.poll_recv(context)),
    );
    assert!(rows.next().now_or_never().is_none());
    assert!(rows.next_batch().now_or_never().is_none());
    sender.send(batch(0..2)).unwrap();
    drop(sender);
    assert_eq!(rows.fetch_all::<i64>().await.unwrap(), [0, 1]);
}

#[test]
fn rows_of_the_wrong_shape_are_refused() {
    assert_fails(
        ResultSet::from_rows(["a"], [[1.into()], ["x".into()]]),
        &["`a`", "INT64", "STRING"],
    );
    assert_fails(
        ResultSet::from_rows(["a", "b"], [[1.into()]]),
        &["1 values for 2 columns"],
    );
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_mix_of_rows_and_batches_sees_each_id_once(
        sizes in prop::collection::vec(0..5_i64, 0..8),
        by_batch in prop::collection::vec(any::<bool>(), 0..20),
    ) {
        let mut total = 0;
        let batches = sizes.iter().map(|size| {
            total += size;
            batch(total - size..total)
        });
        let (mut rows, mut seen) = (cursor(batches.collect()), Vec::new());
        for by_batch in by_batch {
            if by_batch {
                if let Some(batch) = rows.next_batch().now_or_never().unwrap()? {
                    prop_assert!(batch.num_rows() > 0);
                    seen.extend(batch.column(0).as_primitive::<Int64Type>().values());
                }
            } else if rows.next().now_or_never().unwrap()? {
                seen.push(rows.get_i64(0)?);
            }
        }
        let rest = rows.into_stream().map(|row| row.unwrap().get_i64(0).unwrap());
        seen.extend(rest.collect::<Vec<_>>().now_or_never().unwrap());
        prop_assert_eq!(seen, Vec::from_iter(0..total));
    }
}
