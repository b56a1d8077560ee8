//! Replays requests recorded from BigQuery, and compares the field names of the replies.

use std::{collections::BTreeSet, path::Path};

use bigquery_conformance::server::{Outcome, Server, Table, ids};
use serde_json::Value as Json;

use crate::client::{escape, get, post};

/// The ends of the paths that real replies have and the server's lack.
const LEFT_OUT: [&str; 18] = [
    ".etag",
    ".selfLink",
    ".user_email",
    ".principal_subject",
    ".priority",
    ".writeDisposition",
    ".totalBytesProcessedAccuracy",
    ".numBytes",
    ".numLongTermBytes",
    ".numTotalLogicalBytes",
    ".numActiveLogicalBytes",
    ".numLongTermLogicalBytes",
    ".lastModifiedTime",
    "job_cancel.job.jobCreationReason",
    "job_get_complete.jobCreationReason",
    "job_insert_returns_job_resource.jobCreationReason",
    "dryrun_schema_only.configuration.query.destinationTable",
    // The recorded project had run other jobs before.
    "job_list_in_project.nextPageToken",
];

/// Gathers the paths that only one side has. A recorded `<*>` stands for any value.
fn compare(path: &str, real: &Json, ours: &Json, differences: &mut BTreeSet<String>) {
    match (real, ours) {
        (Json::Object(real), Json::Object(ours)) => {
            for key in real.keys().chain(ours.keys()) {
                let path = format!("{path}.{key}");
                match (real.get(key), ours.get(key)) {
                    (Some(real), Some(ours)) => compare(&path, real, ours, differences),
                    (Some(_), None) if LEFT_OUT.iter().any(|end| path.ends_with(end)) => {}
                    (Some(_), None) => drop(differences.insert(format!("lacks {path}"))),
                    _ => drop(differences.insert(format!("adds {path}"))),
                }
            }
        }
        (Json::Array(real), Json::Array(ours)) => compare(path, &real[0], &ours[0], differences),
        _ if real == "<*>" || std::mem::discriminant(real) == std::mem::discriminant(ours) => {}
        _ => drop(differences.insert(format!("has another type at {path}"))),
    }
}

async fn play(server: &Server, request: &Json, earlier: &Json) -> (u16, Json) {
    let path = request["path"]
        .as_str()
        .unwrap()
        .split_once("${PROJECT}/")
        .unwrap()
        .1;
    let mut path = path.replace("${DATASET_ID}", "d");
    for (name, pointer) in [
        ("${JOB_ID}", "/jobReference/jobId"),
        ("${PAGE_TOKEN}", "/pageToken"),
    ] {
        if let Some(value) = earlier.pointer(pointer) {
            path = path.replace(name, &escape(value));
        }
    }
    if request["method"] == "GET" {
        get(server, &path).await
    } else {
        post(server, &path, request["body"].clone()).await
    }
}

#[tokio::test]
async fn replies_have_the_recorded_field_names() {
    let Some(folder) = std::env::var_os("BIGQUERY_RECORDINGS") else {
        eprintln!("skipped: BIGQUERY_RECORDINGS is unset");
        return;
    };
    let calls = std::fs::read_to_string(Path::new(&folder).join("rest-calls.jsonl")).unwrap();
    let (mut compared, mut differences) = (0, BTreeSet::new());
    for line in calls.lines() {
        let call: Json = serde_json::from_str(line).unwrap();
        let (name, real) = (call["name"].as_str().unwrap(), &call["expected_response"]);
        let covered = ["dryrun_", "job_", "page_", "tabledata_", "tables_get"];
        if !covered.iter().any(|prefix| name.starts_with(prefix)) || name == "job_delete" {
            continue;
        }
        let rows = real["body"]["totalRows"]
            .as_str()
            .map_or(1, |rows| rows.parse().unwrap());
        let server = Server::start();
        server.table(
            "d.tbl",
            Table::generate("a INT64, b INT64", rows, |_| vec![1.into(); 2]),
        );
        server.on_any(match real["http_status"].as_u64() {
            Some(200) => ids(rows).into(),
            _ => Outcome::failure(400, "invalidQuery", "Function not found").error_location("q"),
        });
        let mut earlier = Json::Null;
        for request in call["setup_requests"].as_array().into_iter().flatten() {
            earlier = play(&server, request, &earlier).await.1;
        }
        let (status, ours) = play(&server, &call["request"], &earlier).await;
        assert_eq!(real["http_status"], status, "{name}: {ours}");
        compare(name, &real["body"], &ours, &mut differences);
        compared += 1;
    }
    assert!(compared > 0, "no recorded call was compared");
    assert!(differences.is_empty(), "{differences:#?}");
}
