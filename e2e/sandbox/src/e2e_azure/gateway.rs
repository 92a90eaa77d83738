//! The server on loopback that the provider takes for ARM and for the token service.
//!
//! It changes two things. The provider follows only links to its own endpoint, so Azure's links are
//! turned to the gateway. And the provider has a stand-in for the client secret, which the gateway
//! exchanges, so that the real one is in no other process and not in etcd.
//!
//! The provider takes its token's audience from the cloud and not from the endpoint, so Azure sees
//! the audience that it would see without a gateway.

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use anyhow::Result;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use axum_server::tls_rustls::RustlsConfig;
use serde_json::json;
use tokio::task::JoinSet;
use url::form_urlencoded;

use super::remote::{Answer, Call, Remote, Sender};
use crate::pki::Authority;
use crate::plane::Azure;

/// Headers that describe one connection, and not the message.
const HOP_BY_HOP: [&str; 4] = ["host", "connection", "transfer-encoding", "accept-encoding"];

/// Serves until dropped.
pub struct Gateway {
    /// The stand-in.
    pub client_secret: String,
    url: String,
    ca_pem: String,
    _server: JoinSet<std::io::Result<()>>,
}

struct Relay {
    remote: Arc<Remote>,
    url: String,
    stand_in: String,
}

impl Gateway {
    pub fn start(remote: Arc<Remote>) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let url = format!("https://{}", listener.local_addr()?);
        let ca = Authority::generate("gateway authority")?;
        let tls = ca.issue("gateway", &["127.0.0.1"])?.acceptor()?;
        let tls = RustlsConfig::from_config(tls.config().clone());
        let client_secret = uuid::Uuid::new_v4().to_string();
        let relay = Arc::new(Relay {
            remote,
            url: url.clone(),
            stand_in: client_secret.clone(),
        });
        let app = Router::new().fallback(serve).with_state(relay);
        let mut server = JoinSet::new();
        server.spawn(axum_server::from_tcp_rustls(listener, tls)?.serve(app.into_make_service()));
        Ok(Self {
            client_secret,
            url,
            ca_pem: ca.pem,
            _server: server,
        })
    }

    pub fn as_azure(&self) -> Azure {
        Azure::Gateway {
            url: self.url.clone(),
            ca_pem: self.ca_pem.clone(),
        }
    }
}

async fn serve(
    State(relay): State<Arc<Relay>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let answer = if uri.path() == relay.remote.token_path() {
        relay.remote.ask_for_token(relay.with_secret(&body)).await
    } else {
        let call = Call {
            sender: Sender::Provider,
            method,
            target: uri.path_and_query().map_or("/", |it| it.as_str()).into(),
            headers: end_to_end(headers),
            body,
        };
        let answer = relay.remote.send(call).await;
        answer.and_then(|it| relay.with_our_links(it))
    };
    match answer {
        Ok(answer) => {
            let mut headers = end_to_end(answer.headers);
            headers.remove("content-length");
            (answer.status, headers, answer.body).into_response()
        }
        Err(error) => {
            let error = json!({ "code": "NotForwarded", "message": format!("{error:#}") });
            (StatusCode::BAD_GATEWAY, Json(json!({ "error": error }))).into_response()
        }
    }
}

fn end_to_end(mut headers: HeaderMap) -> HeaderMap {
    for name in HOP_BY_HOP {
        headers.remove(name);
    }
    headers
}

impl Relay {
    fn with_secret(&self, form: &[u8]) -> String {
        let fields = form_urlencoded::parse(form).map(|(name, value)| {
            if name == "client_secret" && value == self.stand_in {
                (name, self.remote.client_secret().into())
            } else {
                (name, value)
            }
        });
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.extend_pairs(fields).finish()
    }

    /// A link to another host stays, so that the provider refuses it as it would without us.
    fn with_our_links(&self, mut answer: Answer) -> Result<Answer> {
        let ours = |link: &str| {
            let target = self.remote.target_of(link).filter(|_| !link.is_empty())?;
            Some(format!("{}{target}", self.url))
        };
        for name in ["azure-asyncoperation", "location"] {
            if let Some(link) = answer.header(name).and_then(ours) {
                answer.headers.insert(name, link.parse()?);
            }
        }
        let mut body = answer.json();
        if let Some(link) = body["nextLink"].as_str().and_then(ours) {
            body["nextLink"] = link.into();
            answer.body = body.to_string().into();
        }
        Ok(answer)
    }
}
