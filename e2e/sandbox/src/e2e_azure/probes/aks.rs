//! What AKS shows, keeps and clears. The provider's spec does not name the profile that is changed.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{Prober, Question, set};

const TOPIC: &str = "What AKS keeps and clears";
const PROFILE: &str = "autoScalerProfile";

pub const QUESTIONS: &[Question] = &[ETAG, KEEPS, CLEARS];

const ETAG: Question = Question {
    topic: TOPIC,
    text: "Does a cluster show an ETag at the stable API version?",
    expected: "no",
};
const KEEPS: Question = Question {
    topic: TOPIC,
    text: "Does a PUT keep a profile that it omits?",
    expected: "yes",
};
const CLEARS: Question = Question {
    topic: TOPIC,
    text: "Does an empty profile clear the stored one?",
    expected: "yes",
};

pub async fn probe(prober: &Prober<'_>, cluster: &str) -> Result<()> {
    prober.found_whether(&ETAG, prober.read(cluster).await?["eTag"].is_string());

    // Returns whether the cluster has our setting afterwards.
    let put = async |profile: Value| -> Result<bool> {
        let mut body = prober.read(cluster).await?;
        set(&mut body, "/properties", PROFILE, profile);
        prober.run.arm.put(cluster, body).await?;
        Ok(prober.read(cluster).await?["properties"][PROFILE]["scan-interval"] == "30s")
    };
    let is_set = put(json!({ "scan-interval": "30s" })).await?;
    ensure!(is_set, "AKS did not take {PROFILE}");
    let is_kept = put(Value::Null).await?;
    prober.found_whether(&KEEPS, is_kept);
    ensure!(is_kept, "no profile was left to clear");
    prober.found_whether(&CLEARS, !put(json!({})).await?);
    Ok(())
}
