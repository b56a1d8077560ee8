//! Puts REST replies on the wire, with their faults.

use std::io::Write;

use bytes::Bytes;
use flate2::{Compression, write::GzEncoder};
use http::{Response, header};
use hyper::body::Frame;
use serde_json::Value as Json;

use super::fault::Fault;
use super::request::Request;
use super::rest::{self, Reply};
use super::state::Shared;
use super::transport::{Body, Link, raw_response, streamed, whole};

pub(super) async fn respond(
    shared: &Shared,
    link: Link,
    request: &Request,
    fault: Fault,
) -> Response<Body> {
    let (fault, late) = match fault {
        Fault::AfterProcessing(fault) => (*fault, true),
        fault => (fault, false),
    };
    if !late && let Some(response) = link.intercept(&fault).await {
        return response;
    }
    let short_page = if let Fault::ShortPage(rows) = fault {
        Some(rows)
    } else {
        None
    };
    let reply = rest::answer(shared, request, short_page).await;
    if late && let Some(response) = link.intercept(&fault).await {
        return response;
    }

    let mut response = raw_response(reply.status, "application/json; charset=UTF-8", whole(""));
    let mut text = encode(reply, request, &fault);
    if let Fault::CutJson = fault {
        text.truncate(text.len() / 2);
    }
    let mentions_gzip = |name| {
        request
            .header(name)
            .is_some_and(|value| value.contains("gzip"))
    };
    if mentions_gzip("accept-encoding") && mentions_gzip("user-agent") {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        text = encoder
            .write_all(&text)
            .and_then(|()| encoder.finish())
            .expect("a Vec takes every write");
        response.headers_mut().insert(
            header::CONTENT_ENCODING,
            header::HeaderValue::from_static("gzip"),
        );
    }
    *response.body_mut() = match fault {
        Fault::CutBody | Fault::StallBody => streamed(|sender| async move {
            text.truncate(text.len() / 2);
            sender.send(Ok(Frame::data(Bytes::from(text)))).await.ok()?;
            if let Fault::CutBody = fault {
                link.close_after_flush().await;
            }
            std::future::pending().await
        }),
        _ => whole(text),
    };
    response
}

fn encode(reply: Reply, request: &Request, fault: &Fault) -> Vec<u8> {
    let text = compact(reply);
    let pretty = request.param("prettyPrint") != Some("false");
    if !pretty && !matches!(fault, Fault::Edit(_)) {
        return text;
    }
    let mut json: Json = serde_json::from_slice(&text).expect("the server writes valid JSON");
    if let Fault::Edit(edit) = fault {
        edit.0(&mut json);
    }
    if pretty {
        format!("{json:#}\n")
    } else {
        json.to_string()
    }
    .into_bytes()
}

/// As in BigQuery's replies, `rows` follows the schema and the token, and precedes the rest.
fn compact(reply: Reply) -> Vec<u8> {
    const BEFORE_ROWS: [&str; 5] = ["kind", "schema", "jobReference", "totalRows", "pageToken"];
    let members = match reply.json {
        Json::Object(members) if !reply.rows.is_empty() => members,
        json => return json.to_string().into_bytes(),
    };
    let (mut head, mut tail) = (String::new(), String::new());
    for (key, value) in members {
        if BEFORE_ROWS.contains(&key.as_str()) {
            head += &format!("\"{key}\":{value},");
        } else {
            tail += &format!(",\"{key}\":{value}");
        }
    }
    [
        b"{",
        head.as_bytes(),
        b"\"rows\":[",
        &reply.rows,
        b"]",
        tail.as_bytes(),
        b"}",
    ]
    .concat()
}
