//! Applies the events of a watch to a cache, and a rule to each change that this makes.

use std::collections::HashMap;

use kube::runtime::{reflector::ObjectRef, watcher::Event};

use super::rules::{Change, Rules};
use crate::{
    controllers::cache::{Stored, Summary, Writer},
    plan::InfraKind,
};

pub type Feed<'a, K> = Box<dyn FnMut(&Event<K>, &mut Rules<'a>) + Send + 'a>;
type Rule<'a, T> = fn(&mut Rules<'a>, Change<T>);

pub fn whole<'a, K: Stored>(mut writer: Writer<K>, rule: Rule<'a, K>) -> Feed<'a, K> {
    let store = writer.store();
    Box::new(move |event, rules| match event {
        Event::Apply(new) => {
            let old = store.get(&ObjectRef::from_obj(new));
            writer.apply(event);
            rule(rules, Change::new(old.as_deref(), new));
        }
        Event::Delete(object) => {
            writer.apply(event);
            rule(rules, Change::new(None, object));
        }
        // A list replaces the cache at its end. A later one shows what a broken watch has missed.
        Event::InitDone => {
            let before = store.state().into_iter();
            let mut before: HashMap<_, _> =
                (before.map(|it| (ObjectRef::from_obj(&*it), it))).collect();
            writer.apply(event);
            for new in store.state() {
                let old = before.remove(&ObjectRef::from_obj(&*new));
                rule(rules, Change::new(old.as_deref(), &new));
            }
            for deleted in before.values() {
                rule(rules, Change::new(None, deleted));
            }
        }
        Event::Init | Event::InitApply(_) => writer.apply(event),
    })
}

pub fn summaries<'a, K: InfraKind>(
    writer: Writer<Summary>,
    rule: Rule<'a, Summary>,
) -> Feed<'a, K> {
    let mut feed = whole(writer, rule);
    Box::new(move |event, rules| {
        let event = match event {
            Event::Apply(object) => Event::Apply(Summary::of(object)),
            Event::Delete(object) => Event::Delete(Summary::of(object)),
            Event::InitApply(object) => Event::InitApply(Summary::of(object)),
            Event::Init => Event::Init,
            Event::InitDone => Event::InitDone,
        };
        feed(&event, rules);
    })
}
