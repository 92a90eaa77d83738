//! Whether a scale set can change its kind of image, on which image caching rests.

use anyhow::{Result, ensure};
use reqwest::Method;
use serde_json::{Value, json};

use super::vm::{OS_DISK, Site, VM};
use super::{ACCEPTED, Prober, Question, scale_set, set, ubuntu};
use crate::e2e_azure::arm::Request;

const REFERENCE_IMAGES: &str =
    "/CommunityGalleries/ClusterAPI-f72ceb4f-5159-4c26-a0fe-2ea738f0d019/Images/capi-ubun2-2404";

pub const QUESTIONS: &[Question] = &[
    FROM_MARKETPLACE,
    TO_MARKETPLACE,
    FROM_COMMUNITY,
    TO_COMMUNITY,
];

const FROM_MARKETPLACE: Question =
    switch("Can a scale set switch from a Marketplace image to a gallery image version?");
const TO_MARKETPLACE: Question = switch("Can it switch back to the Marketplace image?");
const FROM_COMMUNITY: Question =
    switch("Can a scale set switch from a community image to a gallery image version?");
const TO_COMMUNITY: Question = switch("Can it switch back to the community image?");

const fn switch(text: &'static str) -> Question {
    Question {
        topic: "Image caching",
        text,
        expected: ACCEPTED,
    }
}

pub async fn probe(prober: &Prober<'_>, site: &Site) -> Result<()> {
    let cached = json!({ "id": capture(prober).await? });
    let there_and_back = async |name, base: Value, there, back| {
        let id = scale_set::create(prober, site, name, &base).await?;
        let switch_to = async |question, image: &Value| {
            let mut body = prober.read(&id).await?;
            let storage = "/properties/virtualMachineProfile/storageProfile";
            set(&mut body, storage, "imageReference", image.clone());
            prober.attempt(question, Request::put(&id, body)).await
        };
        ensure!(switch_to(there, &cached).await?, "it never switched");
        switch_to(back, &base).await.map(drop)
    };
    let version = prober.run.flags.kubernetes_version.trim_start_matches('v');
    let community =
        json!({ "communityGalleryImageId": format!("{REFERENCE_IMAGES}/Versions/{version}") });
    // Neither pair of questions depends on the other.
    let first = there_and_back("marketplace", ubuntu(), &FROM_MARKETPLACE, &TO_MARKETPLACE);
    let second = there_and_back("community", community, &FROM_COMMUNITY, &TO_COMMUNITY);
    tokio::join!(
        prober.ask(&[FROM_MARKETPLACE, TO_MARKETPLACE], first),
        prober.ask(&[FROM_COMMUNITY, TO_COMMUNITY], second),
    );
    Ok(())
}

/// Makes an image version of the probes' VM, and returns its id. Nothing boots from it.
async fn capture(prober: &Prober<'_>) -> Result<String> {
    let deallocate = prober.id(&format!("{VM}/deallocate"));
    (prober
        .run
        .arm
        .write(Request::new(Method::POST, &deallocate)))
    .await?;
    prober.create("Compute/galleries/probe", json!({})).await?;
    let definition = json!({ "properties": {
        "osType": "Linux", "osState": "Generalized", "hyperVGeneration": "V1",
        "identifier": { "publisher": "capz", "offer": "probe", "sku": "probe" },
    } });
    let image = "Compute/galleries/probe/images/probe";
    prober.create(image, definition).await?;
    let version = json!({ "properties": {
        "publishingProfile": { "targetRegions": [{ "name": prober.run.flags.location }] },
        "storageProfile": { "osDiskImage": { "source": { "id": prober.id(OS_DISK) } } },
    } });
    (prober.create(&format!("{image}/versions/1.0.0"), version)).await
}
