//! The child jobs of a script.

use bigquery_resultset::Result;

use crate::rest::model::{Job, JobList};
use crate::rest::{JobRef, Rest};

/// The job of the last statement that had one. A condition or a `SET` has jobs of its own, which
/// don't count.
pub async fn last_statement(rest: &Rest, script: &JobRef) -> Result<Option<Job>> {
    let mut token: Option<String> = None;
    loop {
        let call = script
            .children()
            .with("maxResults", 50)
            .with_some("pageToken", token.as_ref());
        let page: JobList = rest.call(&call).await?;
        let statement = page.jobs.into_iter().flatten().find(|child| {
            child
                .statistics
                .script_statistics
                .evaluation_kind
                .as_deref()
                != Some("EXPRESSION")
        });
        if let Some(child) = statement {
            return Ok(Some(rest.call(&child.job_reference.get()).await?));
        }
        match page
            .next_page_token
            .filter(|next| !next.is_empty() && Some(next) != token.as_ref())
        {
            Some(next) => token = Some(next),
            None => return Ok(None),
        }
    }
}
