//! The shapes that the provider has sent, kept in the directory that `REQUEST_LOG` names. Each test
//! process has a file there, so that the tests need not run again for the check.

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    fs::{self, File},
    io::Write as _,
    path::PathBuf,
    process,
    sync::{LazyLock, Mutex},
};

use azure_sim::Simulator;
use bytes::Bytes;
use serde_json::{Value, json};

use super::shape::{Shape, Write};

fn directory() -> Option<PathBuf> {
    let named = env::var_os("REQUEST_LOG").filter(|it| !it.is_empty());
    named.map(PathBuf::from)
}

/// This process's file, and the shapes that it has.
type Log = (File, BTreeSet<Shape>);

static LOG: LazyLock<Option<Mutex<Log>>> = LazyLock::new(|| {
    let directory = directory()?;
    fs::create_dir_all(&directory).unwrap();
    let path = directory.join(format!("{}.jsonl", process::id()));
    let file = File::options()
        .append(true)
        .create(true)
        .open(path)
        .unwrap();
    Some(Mutex::new((file, BTreeSet::new())))
});

/// The shape of a request that the simulator is about to get, if it is a write and there is a log.
pub fn shape_of(sim: &Simulator, request: &http::Request<Bytes>) -> Option<Shape> {
    let url = request.uri().path_and_query()?.as_str();
    if LOG.is_none() || request.method() == "GET" || !url.starts_with("/subscriptions/") {
        return None;
    }
    Some(Shape::of(&Write {
        method: request.method().as_str(),
        url,
        headers: request.headers().keys().map(|it| it.as_str()).collect(),
        body: &serde_json::from_slice::<Value>(request.body()).unwrap_or_default(),
        before: sim.peek(url).as_ref(),
    }))
}

pub fn note(shape: Shape) {
    let Some(log) = &*LOG else { return };
    let (file, known) = &mut *log.lock().unwrap();
    if !known.contains(&shape) {
        let line = json!([shape, std::thread::current().name()]);
        file.write_all(format!("{line}\n").as_bytes()).unwrap();
        known.insert(shape);
    }
}

/// Every shape, with a test that sent it.
pub fn read() -> BTreeMap<Shape, Option<String>> {
    let directory = directory().expect("REQUEST_LOG is not set");
    let files = fs::read_dir(&directory).expect("the engine tests have not filled REQUEST_LOG");
    let mut shapes = BTreeMap::new();
    for file in files {
        let text = fs::read_to_string(file.unwrap().path()).unwrap();
        let entries = text
            .lines()
            .map(serde_json::from_str::<(Shape, Option<String>)>);
        shapes.extend(entries.map(Result::unwrap));
    }
    shapes
}
