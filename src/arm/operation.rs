//! Follows a long-running operation to its end.
//!
//! The polling URL is disposable. Whenever it fails us the wait just ends, and the resource's
//! own `provisioningState` tells the caller the rest.

use std::time::Duration;

use azure_core::http::{Method, Request};
use bytes::Bytes;
use serde_json::Value;
use tokio::time::{Instant, sleep};
use url::Url;

use super::{Client, client::Response};
use crate::model::{Error, ErrorClass, Id, is_text};

/// Without a `Retry-After`, pauses double from the first to the longest. Compute sustains one
/// poll of an operation every four seconds.
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const MAX_PAUSE: Duration = Duration::from_secs(8);
const MAX_FAILED_POLLS: u32 = 5;
const POLL_TIMEOUT: Duration = Duration::from_secs(90 * 60);

/// How Azure has taken a write.
pub enum Accepted {
    Running(Operation),
    /// With the body of the answer.
    Done(Bytes),
}

impl Accepted {
    pub fn into_operation(self) -> Option<Operation> {
        match self {
            Self::Running(operation) => Some(operation),
            Self::Done(_) => None,
        }
    }

    /// The resource that a PUT has created, if the answer shows it finished and as a read would.
    pub fn created(&self, id: &Id) -> Option<Value> {
        let body: Value = match self {
            Self::Done(body) if id.kind()?.put_returns_resource => {
                serde_json::from_slice(body).ok()?
            }
            _ => return None,
        };
        let has_succeeded = is_text(&body["properties"]["provisioningState"], "Succeeded");
        (has_succeeded && Id::in_body(&body)? == *id).then_some(body)
    }
}

pub struct Operation {
    client: Client,
    url: Url,
    style: Style,
    retry_after: Option<Duration>,
}

#[derive(Clone, Copy)]
enum Style {
    /// `Azure-AsyncOperation`: always answers with a status document.
    Status,
    /// `Location`: answers 202 while running, then as the write itself would have.
    Location,
}

impl Operation {
    pub(super) fn from_response(client: &Client, response: &Response) -> Option<Self> {
        let (style, link) = match response.header("azure-asyncoperation") {
            Some(link) => (Style::Status, link),
            // A finished create may carry a `Location` that merely names the resource.
            None if response.status == 202 => (Style::Location, response.header("location")?),
            None => return None,
        };
        let url = client.follow(link).ok()?;
        Some(Self {
            client: client.clone(),
            url,
            style,
            retry_after: response.retry_after(),
        })
    }

    /// Fails only if Azure says that the operation failed.
    pub async fn end(mut self) -> Result<(), Error> {
        let deadline = Instant::now() + POLL_TIMEOUT;
        let (mut pause, mut failed_polls) = (FIRST_PAUSE, 0);
        while failed_polls < MAX_FAILED_POLLS && Instant::now() < deadline {
            sleep(self.retry_after.unwrap_or(pause).max(FIRST_PAUSE)).await;
            pause = (pause * 2).min(MAX_PAUSE);
            match self
                .client
                .send(Request::new(self.url.clone(), Method::Get))
                .await
            {
                Ok(response) => {
                    if let Some(result) = self.verdict(&response) {
                        return result;
                    }
                    (self.retry_after, failed_polls) = (response.retry_after(), 0);
                }
                Err(error) => {
                    match (error.class, self.style) {
                        (ErrorClass::Throttled, _) => {}
                        (ErrorClass::Transient | ErrorClass::SignIn, _) => failed_polls += 1,
                        (ErrorClass::Refused | ErrorClass::InUse, Style::Location) => {
                            return Err(error);
                        }
                        _ => break,
                    }
                    self.retry_after = error.retry_after;
                }
            }
        }
        Ok(())
    }

    fn verdict(&self, response: &Response) -> Option<Result<(), Error>> {
        match self.style {
            Style::Location => (response.status != 202).then_some(Ok(())),
            Style::Status => {
                let document: Value = response.json().ok()?;
                let status = document["status"].as_str()?;
                match status.to_ascii_lowercase().as_str() {
                    "succeeded" => Some(Ok(())),
                    "failed" | "canceled" => Some(Err(Error::from_operation(status, &document))),
                    _ => None,
                }
            }
        }
    }
}
