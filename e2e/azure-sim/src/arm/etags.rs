//! ETags, and the conditions that callers put on them.

use serde_json::Value;

use crate::error::{Error, Result};
use crate::json::Json;
use crate::kinds::{Etag, Kind, network};
use crate::wire::Call;
use crate::world::World;

/// Gives a body the ETag that follows the one it has.
pub fn renew(world: &mut World, kind: &Kind, body: &mut Value) {
    let etag = match kind.etag {
        Etag::None => return,
        Etag::Weak => return network::stamp(body, &format!("W/\"{}\"", world.guid())),
        Etag::Counter => format!(
            "\"{}\"",
            opaque(body.text("etag")).parse::<u64>().unwrap_or(0) + 1
        ),
        Etag::Guid => world.guid(),
        Etag::QuotedGuid => format!("\"{}\"", world.guid()),
    };
    body.set("etag", etag);
}

/// Checks `If-Match` and `If-None-Match` against what the caller named, if that exists.
pub fn check(call: &Call, kind: &Kind, target: Option<&Value>) -> Result {
    let current = target.map(|target| target.text("etag"));
    let matches = |given: &str| {
        current.is_some_and(|current| given == "*" || opaque(given) == opaque(current))
    };
    let cause = match (call.header("if-match"), call.header("if-none-match")) {
        _ if kind.etag == Etag::None => return Ok(()),
        (Some(given), _) if !matches(given) => {
            format!("The ETag {given} in If-Match is not that of {}.", call.path)
        }
        (_, Some(given)) if matches(given) => format!("{} exists already.", call.path),
        _ => return Ok(()),
    };
    let error = Error::new(412, "PreconditionFailed", &cause);
    Err(match kind.etag {
        Etag::Weak => error.detail("PreconditionFailedEtagMismatch", cause),
        Etag::Guid => error.bare(),
        _ => error,
    })
}

fn opaque(etag: &str) -> &str {
    etag.trim_start_matches("W/").trim_matches('"')
}
