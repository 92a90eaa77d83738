//! The command's own client of ARM, with which it checks on the provider, probes and cleans up.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use reqwest::header::{AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderName};
use reqwest::{Method, StatusCode};
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};

use super::pace::Pace;
use super::remote::{Answer, Call, Remote, Sender};
use crate::json::{items, text};

/// The provider's API versions, by a part of the id. The first that matches counts.
const API_VERSIONS: [(&str, &str); 8] = [
    ("/Microsoft.Authorization/", "2022-04-01"),
    ("/Microsoft.Compute/disks/", "2024-03-02"),
    ("/Microsoft.Compute/galleries/", "2023-07-03"),
    ("/Microsoft.Compute/", "2024-07-01"),
    ("/Microsoft.ContainerService/", "2025-08-01"),
    ("/Microsoft.ManagedIdentity/", "2023-01-31"),
    ("/Microsoft.Network/", "2024-03-01"),
    ("/", "2021-04-01"),
];
/// Of a request that is throttled, or that meets an outage.
const TRIES: usize = 6;
const MAX_PAGES: usize = 200;

pub struct Arm {
    remote: Arc<Remote>,
    pace: Pace,
    /// With the time at which to renew it.
    token: Mutex<Option<(String, Instant)>>,
}

/// A request for an id, which may have a query. The API version is added.
pub struct Request {
    method: Method,
    target: String,
    body: Option<Value>,
    headers: Vec<(HeaderName, &'static str)>,
}

/// How a write ended.
pub enum Outcome {
    Done,
    /// By the request's own answer, or by its operation's.
    Refused(Answer),
}

impl Request {
    pub fn new(method: Method, id: &str) -> Self {
        let version = API_VERSIONS.iter().find(|(part, _)| id.contains(part));
        let version = version.map_or("", |it| it.1);
        let joint = if id.contains('?') { '&' } else { '?' };
        Self::link(method, format!("{id}{joint}api-version={version}"))
    }

    fn link(method: Method, target: String) -> Self {
        Self {
            method,
            target,
            body: None,
            headers: Vec::new(),
        }
    }

    pub fn put(id: &str, body: Value) -> Self {
        Self::new(Method::PUT, id).body(body)
    }

    pub fn body(mut self, body: Value) -> Self {
        self.body = Some(body);
        self.header(CONTENT_TYPE, "application/json")
    }

    pub fn header(mut self, name: HeaderName, value: &'static str) -> Self {
        self.headers.push((name, value));
        self
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.target.split('?').next().unwrap_or_default();
        let name = path.rsplit("/providers/").next().unwrap_or_default();
        write!(f, "{} {name}", self.method)
    }
}

impl Arm {
    pub fn new(remote: Arc<Remote>, pace: Pace) -> Self {
        Self {
            remote,
            pace,
            token: Mutex::default(),
        }
    }

    async fn token(&self) -> Result<String> {
        let mut cached = self.token.lock().await;
        if let Some((token, _)) = cached.as_ref().filter(|it| it.1 > Instant::now()) {
            return Ok(token.clone());
        }
        let answer = self.remote.sign_in(self.remote.client_secret()).await?;
        let body = answer.json();
        let token = body["access_token"].as_str().with_context(|| {
            let why = text(&body["error_description"]).lines().next();
            format!("cannot sign in: {}", why.unwrap_or(answer.status.as_str()))
        })?;
        let life = body["expires_in"].as_u64().unwrap_or_default().min(3600);
        *cached = Some((token.into(), Instant::now() + Duration::from_secs(life / 2)));
        Ok(token.into())
    }

    /// Azure's first answer that is neither throttling nor an outage, or else its last.
    pub async fn send(&self, request: &Request) -> Result<Answer> {
        let token = self.token().await?;
        for _ in 1..TRIES {
            let pause = match self.send_once(request, &token).await {
                Ok(answer) if answer.status == 429 || answer.status.is_server_error() => {
                    self.pause_after(&answer)
                }
                // A write that got no answer may have been carried out.
                Err(_) if request.method == Method::GET => self.pace.pause(),
                result => return result,
            };
            sleep(pause).await;
        }
        self.send_once(request, &token).await
    }

    async fn send_once(&self, request: &Request, token: &str) -> Result<Answer> {
        let body = (request.body.as_ref()).map_or_else(String::new, Value::to_string);
        let mut headers = HeaderMap::new();
        headers.insert(AUTHORIZATION, format!("Bearer {token}").parse()?);
        if request.method == Method::POST {
            // ARM refuses a POST of no stated length.
            headers.insert(CONTENT_LENGTH, body.len().into());
        }
        for (name, value) in &request.headers {
            headers.insert(name, value.parse()?);
        }
        let call = Call {
            sender: Sender::Command,
            method: request.method.clone(),
            target: request.target.clone(),
            headers,
            body: body.into(),
        };
        self.remote.send(call).await
    }

    fn pause_after(&self, answer: &Answer) -> Duration {
        let asked = answer.header("retry-after").and_then(|it| it.parse().ok());
        let asked = asked.map_or(Duration::ZERO, Duration::from_secs);
        asked.min(self.pace.patience).max(self.pace.pause())
    }

    pub async fn find(&self, id: &str) -> Result<Option<Value>> {
        let request = Request::new(Method::GET, id);
        let answer = self.send(&request).await?;
        if answer.status == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        ensure!(answer.status.is_success(), "{request}: {answer}");
        Ok(Some(answer.json()))
    }

    pub async fn get(&self, id: &str) -> Result<Value> {
        let found = self.find(id).await?.filter(Value::is_object);
        found.with_context(|| format!("Azure does not have {id}"))
    }

    /// The entries of all pages.
    pub async fn list(&self, path: &str) -> Result<Vec<Value>> {
        let (mut all, mut request) = (Vec::new(), Request::new(Method::GET, path));
        for _ in 0..MAX_PAGES {
            let answer = self.send(&request).await?;
            ensure!(answer.status.is_success(), "{request}: {answer}");
            let page = answer.json();
            all.extend_from_slice(items(&page["value"]));
            match text(&page["nextLink"]) {
                "" => return Ok(all),
                link => request = self.follow(link)?,
            }
        }
        bail!("{request}: the list does not end")
    }

    fn follow(&self, link: &str) -> Result<Request> {
        let target = self.remote.target_of(link);
        let target = target.context("Azure's link leads to another host")?;
        Ok(Request::link(Method::GET, target))
    }

    /// Sends a write, and follows its operation to the end.
    pub async fn attempt(&self, request: &Request) -> Result<Outcome> {
        let mut answer = self.send(request).await?;
        let status_link = answer.header("azure-asyncoperation");
        let has_status = status_link.is_some();
        let poll = match status_link.or(answer.header("location")) {
            _ if !answer.status.is_success() => return Ok(Outcome::Refused(answer)),
            Some(link) if has_status || answer.status == StatusCode::ACCEPTED => {
                self.follow(link)?
            }
            _ => return Ok(Outcome::Done),
        };
        let deadline = Instant::now() + self.pace.patience;
        while Instant::now() < deadline {
            sleep(self.pause_after(&answer)).await;
            answer = self.send(&poll).await?;
            ensure!(answer.status.is_success(), "{request}, polled: {answer}");
            match text(&answer.json()["status"]) {
                "Succeeded" => return Ok(Outcome::Done),
                "Failed" | "Canceled" => return Ok(Outcome::Refused(answer)),
                _ if !has_status && answer.status != StatusCode::ACCEPTED => {
                    return Ok(Outcome::Done);
                }
                _ => {}
            }
        }
        bail!("{request} did not end in {:?}", self.pace.patience)
    }

    /// The same for a write that has to succeed.
    pub async fn write(&self, request: Request) -> Result<()> {
        match self.attempt(&request).await? {
            Outcome::Done => Ok(()),
            Outcome::Refused(answer) => bail!("{request}: {answer}"),
        }
    }

    pub async fn put(&self, id: &str, body: Value) -> Result<()> {
        self.write(Request::put(id, body)).await
    }
}
