//! The only code of the sandbox that connects beyond loopback, and only to the two given endpoints.
//!
//! It lets no write out that is aimed outside the run's resource groups, and keeps a journal of
//! what ARM was asked and answered. Sign-ins are not in the journal.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::body::Bytes;
use jiff::Timestamp;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::{Certificate, Method, RequestBuilder, StatusCode};
use serde::Serialize;
use serde_json::Value;
use tokio::sync::RwLock;
use url::{Position, Url, form_urlencoded};

use super::Flags;
use crate::json::text;

pub struct Remote {
    http: reqwest::Client,
    resource_manager: Url,
    token_url: Url,
    client_id: String,
    client_secret: String,
    /// The ids of the run's resource groups.
    groups: Vec<String>,
    journal: Mutex<Vec<Arc<Exchange>>>,
    /// Each request holds it for reading until it is in the journal.
    serves_provider: Arc<RwLock<bool>>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Sender {
    Provider,
    Command,
}

pub struct Call {
    pub sender: Sender,
    pub method: Method,
    /// The path and the query.
    pub target: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

#[derive(Clone)]
pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

pub struct Exchange {
    pub time: Timestamp,
    pub call: Call,
    pub answer: Answer,
}

impl Remote {
    /// It sends nothing yet.
    pub fn new(flags: &Flags, groups: Vec<String>) -> Result<Self> {
        let mut http = reqwest::Client::builder()
            .timeout(Duration::from_secs(90))
            .redirect(reqwest::redirect::Policy::none());
        if let Some(file) = &flags.ca_file {
            let name = file.display();
            let pem = std::fs::read(file).with_context(|| format!("cannot read {name}"))?;
            let authorities = Certificate::from_pem_bundle(&pem).unwrap_or_default();
            ensure!(!authorities.is_empty(), "{name} has no certificate in PEM");
            http = http.tls_certs_only(authorities);
        }
        Ok(Self {
            http: http.build()?,
            resource_manager: flags.resource_manager.clone(),
            token_url: (flags.authority).join(&format!("{}/oauth2/v2.0/token", flags.tenant))?,
            client_id: flags.client_id.to_string(),
            client_secret: flags.read_client_secret()?,
            groups,
            journal: Mutex::default(),
            serves_provider: Arc::new(RwLock::new(true)),
        })
    }

    pub fn client_secret(&self) -> &str {
        &self.client_secret
    }

    pub fn token_path(&self) -> &str {
        self.token_url.path()
    }

    /// Asks for a token for ARM, which takes its own address as an audience in every cloud.
    pub async fn sign_in(&self, client_secret: &str) -> Result<Answer> {
        let form = form_urlencoded::Serializer::new(String::new())
            .append_pair("grant_type", "client_credentials")
            .append_pair("client_id", &self.client_id)
            .append_pair("client_secret", client_secret)
            .append_pair("scope", &format!("{}.default", self.resource_manager))
            .finish();
        self.ask_for_token(form).await
    }

    pub async fn ask_for_token(&self, form: String) -> Result<Answer> {
        let request = self.http.post(self.token_url.clone()).body(form);
        let answer = fetch(request.header(CONTENT_TYPE, "application/x-www-form-urlencoded"));
        answer.await.context("the authority does not answer")
    }

    /// The request runs to its end even if the caller gives up, so that a cleanup can wait for it.
    pub async fn send(self: &Arc<Self>, call: Call) -> Result<Answer> {
        let url = self.resource_manager.join(&call.target)?;
        ensure!(
            url.origin() == self.resource_manager.origin()
                && (call.method == Method::GET
                    || self.groups.iter().any(|it| is_within(url.path(), it))),
            "{} {} is outside the resource groups of this run",
            call.method,
            url.path()
        );
        let turn = self.serves_provider.clone().read_owned().await;
        ensure!(*turn || call.sender != Sender::Provider, "the run is over");
        let remote = self.clone();
        let exchange = async move {
            let _turn = turn;
            let request = remote.http.request(call.method.clone(), url);
            let request = request.headers(call.headers.clone());
            let answer = fetch(request.body(call.body.clone())).await;
            let answer = answer.context("Resource Manager does not answer")?;
            remote.journal().push(Arc::new(Exchange {
                time: Timestamp::now(),
                answer: answer.clone(),
                call,
            }));
            Ok(answer)
        };
        tokio::spawn(exchange).await?
    }

    /// Returns when no request is on its way, so that none creates a group behind a cleanup's back.
    pub async fn shut_out_the_provider(&self) {
        *self.serves_provider.write().await = false;
    }

    /// In the order of the answers.
    pub fn journal(&self) -> MutexGuard<'_, Vec<Arc<Exchange>>> {
        self.journal.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The path and query of a link that leads to ARM. Azure may spell out the default port.
    pub fn target_of(&self, link: &str) -> Option<String> {
        let url = self.resource_manager.join(link).ok()?;
        (url.origin() == self.resource_manager.origin())
            .then(|| url[Position::BeforePath..].to_owned())
    }
}

/// An error does not quote the URL, which may be signed.
async fn fetch(request: RequestBuilder) -> reqwest::Result<Answer> {
    let answer = async {
        let response = request.send().await?;
        Ok(Answer {
            status: response.status(),
            headers: response.headers().clone(),
            body: response.bytes().await?,
        })
    };
    answer.await.map_err(reqwest::Error::without_url)
}

/// Whether `path` is the resource `id`, or lies below it.
pub fn is_within(path: &str, id: &str) -> bool {
    let [path, id] = [path, id].map(|it| format!("{}/", it.to_ascii_lowercase()));
    path.starts_with(&id)
}

impl Call {
    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap_or_default()
    }
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Null if the body is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// AKS does not wrap its errors.
    fn error(&self) -> Value {
        let body = self.json();
        body.get("error").unwrap_or(&body).clone()
    }

    /// The status and the code of an error, such as `412 PreconditionFailed`.
    pub fn code(&self) -> String {
        format!("{} {}", self.status.as_u16(), text(&self.error()["code"]))
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code(), text(&self.error()["message"]))
    }
}
