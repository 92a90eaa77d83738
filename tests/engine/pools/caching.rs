//! Node image caching, on disks that are directories. `world` checks throughout that no instance is
//! stopped before it is shielded and drained.

use std::{fs, path::PathBuf, process::Command, time::Duration};

use azure_sim::{Config, Fault, Phase};
use capz::{
    controllers::Clock,
    model::{Ledger, Reason},
    plan::pool::cache::{Abort, REQUEST, RUN, Stage},
};
use rstest::rstest;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{
    failures::fail_instances,
    world::{FLEXIBLE, Pool, UNIFORM, is_temporary, template},
};
use crate::harness::{World, fault};

const HOUR: Duration = Duration::from_secs(3600);
const MARK: &str = "var/lib/containerd/mark";
const KUBELET: &str = "opt/bin/kubelet";

/// A running pool that has not opted in yet, and the home of its disks.
async fn running(mode: &str, replicas: usize) -> (Pool, TempDir) {
    let disks = TempDir::new().unwrap();
    let config = Config {
        disks: Some(disks.path().into()),
        ..Config::default()
    };
    let world = World::new(config, "NodeImageCaching=true".parse().unwrap());
    let mut pool = Pool::within(world, json!({}), ("mp", mode), replicas, json!({})).await;
    pool.converge().await;
    (pool, disks)
}

impl Pool {
    fn cache(&mut self, settings: Value) {
        self.edit(template(
            json!({ "image": { "nodePrototyping": settings } }),
        ));
    }

    fn annotate(&self, key: &str, value: Value) {
        self.store.annotate(self.name(), key, value);
        self.change(|_| {});
    }

    async fn reach(&mut self, stage: Stage) {
        let has_reached = |pool: &mut Self| pool.run().is_some_and(|it| it.stage >= stage);
        self.until(&format!("a run reached {stage:?}"), has_reached)
            .await;
    }

    /// Waits for the end of the run that is due, which must leave the pool as it found it.
    async fn end_run(&mut self) -> Option<Abort> {
        let request = self
            .object()
            .metadata
            .annotations
            .unwrap_or_default()
            .remove(REQUEST);
        self.until("a run ended and was cleared away", |pool| {
            let has_ended = pool.run().is_some_and(|it| {
                !it.is_active() && it.request == request.clone().unwrap_or_default()
            });
            let is_calm = |kube: &super::kube::Kube| {
                kube.converged
                    && kube
                        .advisory_conditions
                        .iter()
                        .all(|it| it.reason.stalls() || it.reason == Reason::WaitingForDonor)
            };
            has_ended
                && is_calm(&pool.kube())
                && !pool.world.sim.resources().iter().any(is_temporary)
        })
        .await;
        self.converge().await;
        let kube = self.kube();
        assert!(kube.cordoned.is_empty() && kube.machines.iter().all(|it| !it.donor));
        assert_eq!(kube.available().count(), kube.machines.len());
        drop(kube);
        self.run().unwrap().abort
    }

    async fn force_run(&mut self) -> Option<Abort> {
        let now = self.kube().clock.now();
        self.annotate(REQUEST, json!(now));
        self.end_run().await
    }

    fn disk(&self, id: &str) -> PathBuf {
        self.world
            .sim
            .disk_directory(id.trim_start_matches("azure://"))
            .unwrap()
    }

    fn on_every_disk(&self, change: impl Fn(PathBuf) -> std::io::Result<()>) {
        self.ids()
            .iter()
            .for_each(|id| change(self.disk(id)).unwrap());
    }

    /// The ids of the gallery's versions.
    fn cached(&self) -> Vec<String> {
        let members = |path: String| {
            let list = self
                .world
                .get(&format!("{path}?api-version=2023-07-03"))
                .unwrap();
            Vec::from_iter(
                list["value"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|it| it["id"].as_str().unwrap().to_lowercase()),
            )
        };
        let group = self.id.split("/virtualMachineScaleSets").next().unwrap();
        let definitions = members(format!("{group}/galleries"))
            .into_iter()
            .flat_map(|it| members(format!("{it}/images")));
        definitions
            .flat_map(|it| members(format!("{it}/versions")))
            .collect()
    }

    /// The version that the scale set boots from, or nothing for the base image.
    fn in_use(&self) -> String {
        let id = &self.profile()["storageProfile"]["imageReference"]["id"];
        let id = id.as_str().unwrap_or_default().to_lowercase();
        assert_eq!(self.kube().status.image_prototype.to_lowercase(), id);
        id
    }

    async fn resize(&mut self, replicas: usize) {
        self.scale(replicas);
        self.converge().await;
        self.assert_has(replicas);
    }
}

#[rstest]
#[tokio::test(start_paused = true)]
async fn a_new_instance_has_the_donors_files_and_nothing_of_its_identity(
    #[values(UNIFORM, FLEXIBLE)] mode: &str,
) {
    let (mut pool, _disks) = running(mode, 1).await;
    pool.resize(3).await;
    let (old, donor) = (pool.ids(), pool.instances().remove(0));
    fs::write(pool.disk(&old[0]).join(MARK), "patched").unwrap();
    pool.cache(json!({}));
    let spec = pool.object().spec;
    assert_eq!(pool.end_run().await, None);
    assert_eq!((pool.ids(), pool.object().spec), (old.clone(), spec));
    assert_eq!([pool.in_use()], pool.cached()[..]);

    let traces = |disk: PathBuf| {
        let mut grep = Command::new("grep");
        let found = grep
            .args(["-rl", donor["properties"]["vmId"].as_str().unwrap()])
            .arg(disk);
        String::from_utf8(found.output().unwrap().stdout).unwrap()
    };
    assert!(traces(pool.disk(&old[0])).contains("kubelet-client-current.pem"));
    assert_eq!(traces(pool.disk(&pool.in_use())), "");

    pool.resize(4).await;
    assert_eq!(pool.ids()[..3], old);
    assert_eq!(
        fs::read(pool.disk(&pool.ids()[3]).join(MARK)).unwrap(),
        b"patched"
    );
    pool.pass(Duration::from_secs(60)).await;
    assert_eq!(pool.writes(Pool::kill).await, [""; 0]);
    pool.delete().await;
}

#[tokio::test(start_paused = true)]
async fn the_only_ready_node_is_never_taken() {
    let (mut pool, _disks) = running(UNIFORM, 2).await;
    let sick = pool.ids().remove(1);
    pool.change(|kube| kube.unwell = [sick].into());
    pool.reported(Reason::WaitingForNodes).await;
    assert_eq!(pool.writes(|pool| pool.cache(json!({}))).await, [""; 0]);
    assert!(
        pool.reported(Reason::WaitingForDonor)
            .await
            .contains("second ready node")
    );
    pool.change(|kube| kube.unwell.clear());
    assert_eq!(pool.end_run().await, None);
}

#[tokio::test(start_paused = true)]
async fn a_budget_holds_the_drain_up_until_the_pool_needs_its_donor() {
    let (mut pool, _disks) = running(UNIFORM, 2).await;
    pool.change(|kube| kube.drains_blocked = true);
    let start = pool.world.sim.request_count();
    pool.cache(json!({}));
    pool.pass(HOUR).await;
    assert_eq!(pool.world.writes_since(start), [""; 0]);
    assert_eq!(pool.run().unwrap().stage, Stage::Draining);

    pool.scale(1);
    pool.until("the donor was given back", |pool| {
        pool.kube().cordoned.is_empty()
    })
    .await;
    pool.change(|kube| kube.drains_blocked = false);
    assert!(matches!(pool.end_run().await, Some(Abort::Interrupted(_))));
    pool.assert_has(1);
}

#[tokio::test(start_paused = true)]
async fn scaling_in_waits_for_a_donor_that_is_stopped() {
    let (mut pool, _disks) = running(UNIFORM, 3).await;
    pool.cache(json!({}));
    pool.reach(Stage::Starting).await;
    pool.scale(2);
    assert_eq!(pool.end_run().await, None);
    pool.assert_has(2);
}

#[rstest]
#[tokio::test(start_paused = true)]
#[ignore = "slow; make test runs it"]
async fn a_crash_after_every_write_only_takes_longer(#[values(UNIFORM, FLEXIBLE)] mode: &str) {
    let (mut pool, _disks) = running(mode, 2).await;
    let ids = pool.ids();
    pool.wire.conditions().crash_at_writes = true;
    pool.cache(json!({}));
    assert_eq!(pool.end_run().await, None);
    assert_eq!((pool.ids(), pool.cached()), (ids, vec![pool.in_use()]));
    pool.delete().await;
}

#[rstest]
#[case::stopping("POST", "/deallocate$", Phase::Before)]
#[case::the_snapshot("PUT", "/snapshots/", Phase::Before)]
#[case::the_snapshots_operation("PUT", "/snapshots/", Phase::Operation)]
#[case::the_network("PUT", "/virtualNetworks/capz", Phase::Before)]
#[case::the_vm("PUT", "/virtualMachines/capz[^/]*$", Phase::Operation)]
#[case::the_command("PUT", "/runCommands/", Phase::Operation)]
#[case::generalizing("POST", "/generalize$", Phase::Before)]
#[case::the_gallery("PUT", "/galleries/[^/]*$", Phase::Before)]
#[case::the_version("PUT", "/versions/", Phase::Operation)]
#[tokio::test(start_paused = true)]
#[ignore = "slow; make test runs it"]
async fn whatever_azure_refuses_the_donor_is_back_and_nothing_is_left(
    #[case] method: &str,
    #[case] path: &str,
    #[case] phase: Phase,
) {
    let (mut pool, _disks) = running(UNIFORM, 2).await;
    let fault = fault(method, path, phase, 403, "RequestDisallowedByPolicy");
    pool.world.sim.add_fault(Fault {
        times: u32::MAX,
        ..fault
    });
    pool.cache(json!({}));
    assert!(matches!(pool.end_run().await, Some(Abort::Failed(_))));
    let told = pool.reported(Reason::CachingFailed).await;
    assert!(
        told.contains("RequestDisallowedByPolicy") || told.contains("scrubbed"),
        "{told}"
    );
    pool.pass(Duration::from_secs(120)).await;
    assert_eq!((pool.in_use(), pool.cached()), Default::default());
    assert_eq!(pool.writes(|_| {}).await, [""; 0]);

    pool.world.sim.clear_faults();
    assert_eq!(pool.force_run().await, None);
    pool.delete().await;
}

#[tokio::test(start_paused = true)]
async fn a_donor_is_started_however_often_that_fails_and_also_without_a_record() {
    let (mut pool, _disks) = running(UNIFORM, 2).await;
    let fault = fault("POST", "/start$", Phase::Operation, 409, "AllocationFailed");
    pool.world.sim.add_fault(Fault { times: 3, ..fault });
    pool.cache(json!({}));
    pool.reach(Stage::Starting).await;
    pool.kill();
    pool.annotate(RUN, Value::Null);
    assert!(matches!(pool.end_run().await, Some(Abort::Interrupted(_))));
    pool.assert_has(2);
}

#[tokio::test(start_paused = true)]
async fn a_credential_in_an_unforeseen_place_makes_no_image() {
    let (mut pool, _disks) = running(UNIFORM, 2).await;
    pool.on_every_disk(|disk| fs::write(disk.join("opt/backup"), "client-key-data: aHVudGVyMg=="));
    pool.cache(json!({}));
    pool.end_run().await;
    let told = pool.reported(Reason::CachingFailed).await;
    assert!(
        told.contains("/opt/backup") && !told.contains("aHVud"),
        "{told}"
    );
    assert_eq!(pool.cached(), [""; 0]);
}

#[rstest]
#[tokio::test(start_paused = true)]
#[ignore = "slow; make test runs it"]
async fn a_bad_image_gives_way_to_the_last_good_one(
    #[values("OnScaleOut", "Immediate")] rollout: &str,
) {
    let (mut pool, _disks) = running(UNIFORM, 2).await;
    pool.cache(json!({ "rollout": rollout }));
    pool.end_run().await;
    pool.resize(3).await;
    let (good, serving) = (pool.in_use(), pool.ids());

    pool.on_every_disk(|disk| fs::remove_file(disk.join(KUBELET)));
    pool.annotate(REQUEST, json!("again"));
    pool.until("a second version is in use", |pool| {
        pool.kube().status.image_prototype.to_lowercase() != good
    })
    .await;
    pool.scale(4);
    let told = pool.reported(Reason::ImageRolledBack).await;
    assert!(told.contains(good.rsplit('/').next().unwrap()), "{told}");
    pool.converge().await;
    pool.assert_has(4);
    assert_eq!((pool.in_use(), &pool.ids()[..3]), (good, &serving[..]));
}

#[tokio::test(start_paused = true)]
#[ignore = "slow; make test runs it"]
async fn the_time_to_join_starts_anew_after_a_pause() {
    let (mut pool, _disks) = running(UNIFORM, 2).await;
    pool.on_every_disk(|disk| fs::remove_file(disk.join(KUBELET)));
    pool.cache(json!({ "joinTimeout": "1h" }));
    pool.end_run().await;
    let version = pool.in_use();
    pool.scale(3);
    pool.pass(HOUR * 3 / 4).await;
    pool.change(|kube| {
        let since = kube.clock.now();
        let resumed = json!({ "type": "Paused", "status": "False", "lastTransitionTime": since });
        kube.status.conditions = vec![serde_json::from_value(resumed).unwrap()];
    });
    pool.pass(HOUR * 3 / 4).await;
    assert_eq!(pool.in_use(), version);
    pool.reported(Reason::ImageRolledBack).await;
}

#[rstest]
#[case::no_room("AllocationFailed", true)]
#[case::no_boot("OSProvisioningTimedOut", false)]
#[tokio::test(start_paused = true)]
async fn a_failed_instance_counts_against_its_image_unless_azure_had_no_room(
    #[case] code: &str,
    #[case] stays: bool,
    #[values(UNIFORM, FLEXIBLE)] mode: &str,
) {
    let (mut pool, _disks) = running(mode, 2).await;
    pool.cache(json!({}));
    pool.end_run().await;
    let version = pool.in_use();
    fail_instances(&pool, code, 1);
    pool.resize(3).await;
    assert_eq!(pool.in_use() == version, stays);
}

#[tokio::test(start_paused = true)]
async fn immediate_replaces_every_instance() {
    let (mut pool, _disks) = running(FLEXIBLE, 2).await;
    pool.cache(json!({ "rollout": "Immediate" }));
    pool.end_run().await;
    for instance in pool.instances() {
        let image = &instance["properties"]["storageProfile"]["imageReference"]["id"];
        assert_eq!(image.as_str().unwrap().to_lowercase(), pool.in_use());
    }
    assert_eq!((pool.most, pool.kube().drained.len()), (3, 2));
}

#[tokio::test(start_paused = true)]
#[ignore = "slow; make test runs it"]
async fn runs_follow_the_interval_and_old_versions_go_unless_in_use() {
    let (mut pool, _disks) = running(UNIFORM, 2).await;
    pool.cache(json!({ "interval": "2h", "keep": 1 }));
    pool.end_run().await;
    pool.resize(3).await;
    let (used, mut started) = (pool.in_use(), pool.run().unwrap().started);
    for _ in 0..2 {
        pool.until("the next run began", |pool| {
            pool.run().unwrap().started != started
        })
        .await;
        let next = pool.run().unwrap().started;
        assert_eq!(next.duration_since(started).as_mins(), 120);
        started = next;
        assert_eq!(pool.end_run().await, None);
    }
    pool.pass(Duration::from_secs(600)).await;
    let mut left = pool.cached();
    left.sort_by_key(|it| *it != used);
    assert_eq!(left, [used, pool.in_use()]);
}

#[tokio::test(start_paused = true)]
async fn the_gallery_alone_tells_what_is_in_use() {
    let (mut pool, _disks) = running(UNIFORM, 2).await;
    pool.cache(json!({}));
    pool.end_run().await;
    let told = |pool: &Pool| {
        (
            pool.in_use(),
            pool.kube().status.last_image_prototype.clone().unwrap(),
        )
    };
    let before = told(&pool);
    let forget = |pool: &mut Pool| {
        pool.kill();
        pool.annotate(RUN, Value::Null);
        pool.store
            .update(pool.name(), |it| it.ledger = Ledger::default().to_json());
        pool.change(|kube| kube.status = Default::default());
    };
    assert_eq!(pool.writes(forget).await, [""; 0]);
    assert_eq!(told(&pool), before);
    pool.delete().await;
}

#[rstest]
#[case::an_upgrade(|pool: &mut Pool| pool.upgrade("v1.34.3"), 2)]
#[case::another_base(|pool: &mut Pool| pool.edit(template(json!({ "image": { "computeGallery": { "gallery": "g", "name": "n", "version": "1.33.2" } } }))), 2)]
#[case::opting_out(|pool: &mut Pool| pool.edit(template(json!({ "image": null }))), 0)]
#[tokio::test(start_paused = true)]
async fn the_cache_is_discarded(#[case] change: fn(&mut Pool), #[case] replaced: usize) {
    let (mut pool, _disks) = running(UNIFORM, 2).await;
    pool.cache(json!({}));
    pool.end_run().await;
    let old = pool.in_use();
    change(&mut pool);
    pool.converge().await;
    for instance in pool.instances() {
        assert_eq!(
            instance["properties"]["storageProfile"]["imageReference"]["id"],
            Value::Null
        );
    }
    assert_eq!(pool.kube().drained.len(), replaced);
    pool.until("the old version was deleted", |pool| {
        !pool.cached().contains(&old)
    })
    .await;
}

#[rstest]
#[tokio::test(start_paused = true)]
async fn a_pool_that_is_deleted_during_a_run_leaves_nothing(
    #[values(Stage::Copying, Stage::Starting, Stage::Scrubbing, Stage::Capturing)] stage: Stage,
    #[values(0, 40, 100)] seconds: u64,
) {
    let (mut pool, _disks) = running(FLEXIBLE, 2).await;
    pool.cache(json!({}));
    pool.reach(stage).await;
    pool.pass(Duration::from_secs(seconds)).await;
    pool.delete().await;
}

#[tokio::test(start_paused = true)]
#[ignore = "slow; make test runs it"]
async fn a_scale_set_that_refuses_another_type_of_image_goes_on_with_its_own() {
    let (mut pool, _disks) = running(UNIFORM, 2).await;
    pool.world.sim.switch(|it| it.fixed_image_type = true);
    pool.cache(json!({}));
    let told = pool.reported(Reason::ImageRolledBack).await;
    assert!(told.contains("Azure refused image version"), "{told}");
    pool.scale(3);
    pool.converge().await;
    pool.assert_has(3);
    assert_eq!(pool.versions(), ["1.33.2"; 3]);
}

#[tokio::test(start_paused = true)]
#[ignore = "slow; make test runs it"]
async fn an_edit_of_tags_reaches_the_cached_images() {
    let (mut pool, _disks) = running(UNIFORM, 2).await;
    pool.cache(json!({}));
    assert_eq!(pool.end_run().await, None);
    pool.edit(json!({ "additionalTags": { "cost": "7" } }));
    pool.pass(Duration::from_secs(120)).await;
    let version = pool.cached().remove(0);
    let holders = ["/versions/", "/images/"].map(|it| version.split_once(it).unwrap().0);
    for id in holders.into_iter().chain([&*version]) {
        assert_eq!(pool.world.get(id).unwrap()["tags"]["cost"], "7", "{id}");
    }
}
