//! The one part of a kubelet's API that Cluster API uses: forwarding a port of a static pod.
//!
//! The protocol is SPDY/3.1, of which very little is needed. A client opens a stream for errors
//! and then one for data, and no header has to be read.

use std::net::Ipv4Addr;

use anyhow::{Context, Result};
use flate2::{Compress, Compression, FlushCompress};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, WriteHalf};
use tokio::net::tcp::OwnedReadHalf;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Mutex;
use tokio::task::JoinSet;

use crate::pki::Authority;
use crate::proxy::request_head;

// A frame starts with one of these words, or with the id of the stream whose data it carries.
const OPEN: u32 = 0x8003_0001;
const REPLY: u32 = 0x8003_0002;
const PING: u32 = 0x8003_0006;
const GO_AWAY: u32 = 0x8003_0007;
/// The flag on the last frame of a stream.
const FIN: u8 = 1;

const UPGRADE: &[u8] =
    b"HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: SPDY/3.1\r\n\
                         X-Stream-Protocol-Version: portforward.k8s.io\r\n\r\n";

/// Serves until dropped.
pub struct Kubelet {
    pub port: u16,
    _server: JoinSet<()>,
}

impl Kubelet {
    /// `pods` gives the loopback port behind each pod of `kube-system`.
    pub async fn start(ca: &Authority, pods: Vec<(String, u16)>) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let port = listener.local_addr()?.port();
        let acceptor = ca.issue("kubelet", &["localhost"])?.acceptor()?;
        let mut server = JoinSet::new();
        server.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                let (acceptor, pods) = (acceptor.clone(), pods.clone());
                connections.spawn(async move {
                    client.set_nodelay(true)?;
                    forward(acceptor.accept(client).await?, &pods).await
                });
                while connections.try_join_next().is_some() {}
            }
        });
        Ok(Self {
            port,
            _server: server,
        })
    }
}

async fn forward(
    client: impl AsyncRead + AsyncWrite + Unpin,
    pods: &[(String, u16)],
) -> Result<()> {
    let mut client = BufReader::new(client);
    let (_, target) = request_head(&mut client).await?;
    let pod = target
        .split('?')
        .next()
        .and_then(|path| path.strip_prefix("/portForward/kube-system/"));
    let Some(&(_, port)) = pods.iter().find(|(name, _)| Some(name.as_str()) == pod) else {
        client
            .write_all(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")
            .await?;
        return Ok(client.shutdown().await?);
    };
    let server = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    server.set_nodelay(true)?;
    let (from_server, mut to_server) = server.into_split();
    client.write_all(UPGRADE).await?;
    client.flush().await?;

    let (mut from_client, to_client) = tokio::io::split(client);
    let to_client = Mutex::new(to_client);
    let (opened, data_stream) = tokio::sync::oneshot::channel();
    let upstream = async {
        let (mut opened, mut streams) = (Some(opened), 0);
        // All header blocks of a connection go through one zlib stream.
        let mut zlib = Compress::new(Compression::none(), true);
        loop {
            let word = from_client.read_u32().await?;
            let mut payload = vec![0; (from_client.read_u32().await? & 0x00ff_ffff) as usize];
            from_client.read_exact(&mut payload).await?;
            match word {
                OPEN => {
                    let id = *payload.first_chunk().context("a stream has no id")?;
                    let mut reply = Vec::with_capacity(64);
                    reply.extend(id);
                    zlib.compress_vec(&0_u32.to_be_bytes(), &mut reply, FlushCompress::Sync)?;
                    send(&to_client, REPLY, 0, &reply).await?;
                    streams += 1;
                    if let Some(opened) = opened.take_if(|_| streams == 2) {
                        let _ = opened.send(u32::from_be_bytes(id));
                    }
                }
                PING => send(&to_client, PING, 0, &payload).await?,
                GO_AWAY => return Ok(()),
                0..0x8000_0000 => to_server.write_all(&payload).await?,
                _ => {}
            }
        }
    };
    tokio::select! {
        result = upstream => result,
        result = async { downstream(from_server, &to_client, data_stream.await?).await } => result,
    }
}

async fn downstream(
    mut server: OwnedReadHalf,
    client: &Mutex<WriteHalf<impl AsyncWrite>>,
    stream: u32,
) -> Result<()> {
    let mut buffer = Vec::with_capacity(16 * 1024);
    while server.read_buf(&mut buffer).await? > 0 {
        send(client, stream, 0, &buffer).await?;
        buffer.clear();
    }
    send(client, stream, FIN, &[]).await
}

async fn send(
    client: &Mutex<WriteHalf<impl AsyncWrite>>,
    word: u32,
    flags: u8,
    payload: &[u8],
) -> Result<()> {
    let flags_and_length = u32::from(flags) << 24 | u32::try_from(payload.len())?;
    let mut client = client.lock().await;
    client
        .write_all(
            &[
                &word.to_be_bytes(),
                &flags_and_length.to_be_bytes(),
                payload,
            ]
            .concat(),
        )
        .await?;
    Ok(client.flush().await?)
}
