//! Calls to ARM as one principal.
//!
//! A write is sent once: only the caller, after a fresh read, knows whether to repeat it.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use azure_core::http::{
    self as sdk, HttpClient, Method,
    headers::{HeaderName, Headers},
};
use bytes::Bytes;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use url::Url;

use super::{
    Accepted, Operation, Token, connect::Pacers, credential::Session, pacing::Call, telemetry::Sent,
};
use crate::model::{Error, ErrorClass, Id, Kind, Precondition, Request, kind};

const USER_AGENT: &str = concat!("capz-rs/", env!("CARGO_PKG_VERSION"));
/// ARM itself gives up on a provider after a minute.
const CALL_TIMEOUT: Duration = Duration::from_secs(90);
/// A read that meets an outage is tried again after each of these.
const READ_RETRIES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
/// No `Retry-After` holds us longer than this.
const MAX_RETRY_AFTER: u64 = 3600;
/// How long a list that is throttled midway waits for its next page.
const MAX_PAGE_WAIT: Duration = Duration::from_secs(60);
/// Bounds a list whose links never end.
const MAX_PAGES: usize = 1000;

#[derive(Clone)]
pub struct Client {
    inner: Arc<Inner>,
    preview_version: Option<Arc<str>>,
    /// Takes the place of this one type's own.
    type_version: Option<(&'static Kind, &'static str)>,
    /// Takes the place of every type's own.
    api_version: Option<Arc<str>>,
    routes: Option<Arc<BTreeMap<Id, Client>>>,
}

struct Inner {
    serial: u64,
    endpoint: String,
    transport: Arc<dyn HttpClient>,
    session: Session,
    pacers: Arc<Pacers>,
}

pub(super) struct Response {
    pub status: u16,
    headers: Headers,
    pub body: Bytes,
}

impl Response {
    pub fn header(&self, name: &'static str) -> Option<&str> {
        self.headers
            .get_optional_str(&HeaderName::from_static(name))
    }

    pub fn retry_after(&self) -> Option<Duration> {
        let seconds: u64 = self.header("retry-after")?.trim().parse().ok()?;
        Some(Duration::from_secs(seconds.min(MAX_RETRY_AFTER)))
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::from_slice(&self.body).map_err(|error| unreadable(&error.to_string()))
    }
}

fn unreadable(why: &str) -> Error {
    Error::new(ErrorClass::Transient, "UnreadableAnswer", why)
}

fn invalid_id(why: String) -> Error {
    Error::new(ErrorClass::Refused, "InvalidResourceId", why)
}

impl Client {
    pub(super) fn new(
        endpoint: &str,
        transport: Arc<dyn HttpClient>,
        session: Session,
        pacers: Arc<Pacers>,
    ) -> Self {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let serial = SERIAL.fetch_add(1, Ordering::Relaxed);
        let inner = Arc::new(Inner {
            serial,
            endpoint: endpoint.into(),
            transport,
            session,
            pacers,
        });
        Self {
            inner,
            preview_version: None,
            type_version: None,
            api_version: None,
            routes: None,
        }
    }

    /// The same client, at this API version for the types that have preview features.
    pub fn with_preview_version(&self, version: Option<&str>) -> Self {
        Self {
            preview_version: version.map(Into::into),
            ..self.clone()
        }
    }

    /// The same client, at this API version for one type.
    pub fn with_version_of(&self, kind: &'static Kind, version: &'static str) -> Self {
        Self {
            type_version: Some((kind, version)),
            ..self.clone()
        }
    }

    /// The same client, at this API version.
    pub fn at_version(&self, version: &str) -> Self {
        Self {
            api_version: Some(version.into()),
            ..self.clone()
        }
    }

    /// The same client, which knows that these resources are reached through others.
    pub fn with_routes(&self, routes: BTreeMap<Id, Self>) -> Self {
        Self {
            routes: Some(routes.into()),
            ..self.clone()
        }
    }

    pub fn has_routes(&self) -> bool {
        self.routes.is_some()
    }

    /// The client for one resource. What lies below a route shares its principal, but not its version.
    pub fn route(&self, id: &Id) -> Self {
        let Some(routes) = &self.routes else {
            return self.clone();
        };
        if let Some(own) = routes.get(id) {
            return own.clone();
        }
        let above = std::iter::successors(id.parent(), Id::parent).find_map(|it| routes.get(&it));
        Self {
            api_version: None,
            ..above.unwrap_or(self).clone()
        }
    }

    /// A new token of this principal for another service than ARM.
    pub async fn token_for(&self, scope: &str) -> Result<Token, Error> {
        self.inner.session.token_for(scope).await
    }

    pub(super) fn session(&self) -> &Session {
        &self.inner.session
    }

    pub(super) fn transport(&self) -> &dyn HttpClient {
        &*self.inner.transport
    }

    pub(super) fn pacers(&self) -> Arc<Pacers> {
        self.inner.pacers.clone()
    }

    /// Distinguishes credentials, so that what one has read is never shown to another.
    pub fn cache_key(&self) -> u64 {
        self.inner.serial
    }

    /// The resource, or `None` if Azure says that it or its parent does not exist.
    pub async fn get(&self, id: &Id) -> Result<Option<Value>, Error> {
        if id.kind().is_some_and(|it| it.read_with_instance_view) {
            return self.view(id).await;
        }
        self.resource(self.url_of(id)?).await
    }

    /// The same with its instance view.
    pub async fn view(&self, id: &Id) -> Result<Option<Value>, Error> {
        let mut url = self.url_of(id)?;
        url.query_pairs_mut().append_pair("$expand", "instanceView");
        self.resource(url).await
    }

    async fn resource(&self, url: Url) -> Result<Option<Value>, Error> {
        match self.read(url).await {
            Ok(response) => match response.json()? {
                body @ Value::Object(_) => Ok(Some(body)),
                _ => Err(unreadable("the resource is not a JSON object")),
            },
            Err(error) if error.class == ErrorClass::Absent => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Every page of a list.
    pub async fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        api_version: &str,
        query: &[(&str, String)],
    ) -> Result<Vec<T>, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Page<T> {
            value: Option<Vec<T>>,
            next_link: Option<String>,
        }

        let mut url = self.url(path, api_version)?;
        url.query_pairs_mut().extend_pairs(query);
        let mut items = Vec::new();
        for number in 0..MAX_PAGES {
            let mut response = self.read(url.clone()).await;
            // Starting again would spend the rate limit on the same pages, and never end.
            let midway = response.as_ref().err().filter(|_| number > 0);
            if let Some(wait) = midway.and_then(|it| it.throttled_wait(MAX_PAGE_WAIT)) {
                tokio::time::sleep(wait).await;
                response = self.read(url).await;
            }
            let page: Page<T> = response?.json()?;
            items.extend(page.value.into_iter().flatten());
            match page.next_link.filter(|link| !link.is_empty()) {
                Some(link) => url = self.follow(&link)?,
                None => return Ok(items),
            }
        }
        Err(unreadable("the list does not end"))
    }

    /// An action that changes nothing and answers at once, such as a list of credentials.
    pub async fn post_action<T: DeserializeOwned>(
        &self,
        id: &Id,
        action: &str,
    ) -> Result<T, Error> {
        let mut request = sdk::Request::new(self.url_of_action(id, action)?, Method::Post);
        // ARM refuses a POST of no stated length.
        request.insert_header("content-length", "0");
        self.send(request).await?.json()
    }

    pub async fn write(&self, id: &Id, request: &Request) -> Result<Accepted, Error> {
        let tags = |operation, tags| {
            let body = json!({ "operation": operation, "properties": { "tags": tags } });
            Ok((
                Method::Patch,
                self.url_of(&id.child(&kind::TAGS, "default"))?,
                Some(body),
                &Precondition::None,
            ))
        };
        let (method, mut url, body, precondition) = match request {
            Request::Put(body, precondition) | Request::SyncPeering(body, precondition) => (
                Method::Put,
                self.url_of(id)?,
                Some(body.clone()),
                precondition,
            ),
            Request::Patch(body, precondition) => (
                Method::Patch,
                self.url_of(id)?,
                Some(body.clone()),
                precondition,
            ),
            Request::MergeTags(given) => tags("Merge", given)?,
            Request::RemoveTags(given) => tags("Delete", given)?,
            Request::Delete => (Method::Delete, self.url_of(id)?, None, &Precondition::None),
            Request::Post(action, body) => {
                let url = self.url_of_action(id, action)?;
                let body = Some(body.clone()).filter(|it| !it.is_null());
                (Method::Post, url, body, &Precondition::None)
            }
        };
        if method == Method::Delete && id.kind().is_some_and(|it| it.force_deletion) {
            url.query_pairs_mut().append_pair("forceDeletion", "true");
        }
        if let Request::SyncPeering(..) = request {
            url.query_pairs_mut()
                .append_pair("syncRemoteAddressSpace", "true");
        }
        let mut request = sdk::Request::new(url, method);
        match precondition {
            Precondition::None => {}
            Precondition::Absent => request.insert_header("if-none-match", "*"),
            Precondition::Unchanged(etag) => request.insert_header("if-match", etag),
        }
        if let Some(body) = body {
            request.insert_header("content-type", "application/json");
            request.set_body(body.to_string());
        } else if method == Method::Post {
            request.insert_header("content-length", "0");
        }
        let response = self.send(request).await?;
        Ok(match Operation::from_response(self, &response) {
            Some(operation) => Accepted::Running(operation),
            None => Accepted::Done(response.body),
        })
    }

    fn url_of(&self, id: &Id) -> Result<Url, Error> {
        let unknown = || invalid_id(format!("{id} is not of a type that the provider handles"));
        let kind = id.kind().ok_or_else(unknown)?;
        let preview = self.preview_version.as_deref().filter(|_| kind.has_preview);
        let version = self.api_version.as_deref().or(preview);
        let version = version.or(self.type_version.filter(|it| it.0 == kind).map(|it| it.1));
        self.url(id.as_str(), version.unwrap_or(kind.api_version))
    }

    fn url_of_action(&self, id: &Id, action: &str) -> Result<Url, Error> {
        let mut url = self.url_of(id)?;
        url.set_path(&format!("{}/{action}", url.path()));
        Ok(url)
    }

    fn url(&self, path: &str, api_version: &str) -> Result<Url, Error> {
        let (endpoint, segments) = (&self.inner.endpoint, path.split('/').skip(1));
        // A URL would fold these away, and the call would reach the parent instead.
        let folds = |name: &str| matches!(name.trim(), "" | "." | "..");
        if segments.clone().any(folds) {
            let why = format!("{path} has a name that is empty or only dots");
            return Err(invalid_id(why));
        }
        let bad_endpoint = || invalid_id(format!("the ARM endpoint {endpoint} is not a URL"));
        let mut url = Url::parse(endpoint).map_err(|_| bad_endpoint())?;
        url.path_segments_mut()
            .map_err(|()| bad_endpoint())?
            .pop_if_empty()
            .extend(segments);
        url.query_pairs_mut()
            .append_pair("api-version", api_version);
        Ok(url)
    }

    /// A link that Azure gave. Our token goes with it, so it must lead back to ARM.
    pub(super) fn follow(&self, link: &str) -> Result<Url, Error> {
        let endpoint = Url::parse(&self.inner.endpoint).ok();
        let url = endpoint.and_then(|base| {
            base.join(link)
                .ok()
                .filter(|url| url.origin() == base.origin())
        });
        url.ok_or_else(|| unreadable("Azure's link leads to another host"))
    }

    async fn read(&self, url: Url) -> Result<Response, Error> {
        let get = || sdk::Request::new(url.clone(), Method::Get);
        let is_outage = |it: &Error| it.class == ErrorClass::Transient && it.retry_after.is_none();
        for pause in READ_RETRIES {
            match self.send(get()).await {
                Err(error) if is_outage(&error) => tokio::time::sleep(pause).await,
                result => return result,
            }
        }
        self.send(get()).await
    }

    pub(super) async fn send(&self, mut request: sdk::Request) -> Result<Response, Error> {
        let path = request.url().path().to_owned();
        let call = Call::new(request.method(), &path);
        let pacer = self
            .inner
            .pacers
            .of(path.split('/').nth(2).unwrap_or_default());
        request.insert_header("user-agent", USER_AGENT);
        request.insert_header("accept", "application/json");
        let mut renewed = false;
        loop {
            pacer.admit(&call).await?;
            let token = self.inner.session.token().await?;
            request.insert_header("authorization", format!("Bearer {token}"));
            let sent = Sent::now(request.method(), &path);
            let response = self.exchange(&request).await;
            sent.ended(&response);
            let response = response?;
            match response.status {
                200..300 => return Ok(response),
                // Nothing was done, so even a write can be repeated with a new token.
                401 if !std::mem::replace(&mut renewed, true) => self.inner.session.discard(&token),
                status => {
                    let error = Error::from_answer(status, &response.body, response.retry_after());
                    return Err(pacer.refused(call, error));
                }
            }
        }
    }

    async fn exchange(&self, request: &sdk::Request) -> Result<Response, Error> {
        let exchange = async {
            let (status, headers, body) = self
                .inner
                .transport
                .execute_request(request)
                .await?
                .deconstruct();
            azure_core::Result::Ok(Response {
                status: status.into(),
                headers,
                body: body.collect().await?,
            })
        };
        let why = match tokio::time::timeout(CALL_TIMEOUT, exchange).await {
            Ok(Ok(response)) => return Ok(response),
            // The innermost cause says what happened, and does not quote the signed URL.
            Ok(Err(error)) => {
                std::iter::successors(Some(&error as &dyn std::error::Error), |e| e.source())
                    .last()
                    .map(ToString::to_string)
                    .unwrap_or_default()
            }
            Err(_) => "timed out".into(),
        };
        Err(Error::new(
            ErrorClass::Transient,
            "NoAnswer",
            format!("{}: {why}", self.inner.endpoint),
        ))
    }
}
