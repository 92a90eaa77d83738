//! CAPZ gives the extensions of a scale set no order.

use capz::model::Ledger;
use rstest::rstest;
use serde_json::json;

use crate::pools::world::{Pool, UNIFORM, template};

#[rstest]
#[case::not_in_their_order("2.1", false)]
#[case::in_a_version("2.0", true)]
#[tokio::test(start_paused = true)]
async fn two_extensions_that_capz_left_differ_from_the_spec(
    #[case] version: &str,
    #[case] differs: bool,
) {
    let extension = json!({ "name": "e", "publisher": "p", "version": "2.1" });
    let two = json!({ "vmExtensions": [extension], "disableVMBootstrapExtension": false });
    let mut pool = Pool::running(UNIFORM, 0, template(two)).await;
    pool.kill();
    pool.world.edit(&pool.id, |body| {
        let tags = body["tags"].as_object_mut().unwrap();
        tags.remove("capz-model-hash").unwrap();
        let profile = &mut body["properties"]["virtualMachineProfile"];
        let list = &mut profile["extensionProfile"]["extensions"];
        list[0]["properties"]["typeHandlerVersion"] = version.into();
        let bootstrap = list[1]["properties"].as_object_mut().unwrap();
        let order = bootstrap.remove("provisionAfterExtensions");
        assert_eq!(order, Some(json!(["e"])));
    });
    let inherited = Ledger {
        inherited: true,
        ..Ledger::default()
    };
    (pool.store).update(pool.name(), |stored| stored.ledger = inherited.to_json());

    assert_eq!(pool.writes(|_| {}).await, [""; 0]);
    let notes = pool.kube().notes.concat();
    assert_eq!(notes.contains("differs from the spec"), differs, "{notes}");
}
