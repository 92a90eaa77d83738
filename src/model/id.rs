//! ARM ids. Azure recases them freely, so they compare without case and print as written.

use std::{
    borrow::Cow,
    cmp::Ordering,
    fmt,
    hash::{self, BuildHasher, BuildHasherDefault, DefaultHasher},
    str::FromStr,
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use super::{Kind, is_among, kind};
use crate::api::azure_id::{self, Pair};

/// The id of a subscription, a resource group, a resource or a child of one: pairs of a type and a
/// name, where the pair `providers/<namespace>` opens a provider's part.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Id {
    /// The text of this id or of one below it, and then the same in ASCII lower case. So an id's
    /// parent, root and resource group need no allocation.
    spellings: Arc<str>,
    /// How much of each spelling is this id.
    len: usize,
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not an Azure resource id (/subscriptions/<id>/resourceGroups/<group>/...)")]
pub struct InvalidId(String);

/// The invented type under which an action on a resource is known.
const ACTIONS: &str = "actions";

/// A slash in a name is escaped, so that no name a user gives can reach another resource. Azure then
/// refuses the name.
fn segment(name: &str) -> Cow<'_, str> {
    match name.contains('/') {
        true => name.replace('/', "%2F").into(),
        false => name.into(),
    }
}

impl Id {
    fn concat(parts: &[&str]) -> Self {
        let len = parts.iter().map(|it| it.len()).sum();
        let mut spellings = String::with_capacity(2 * len);
        spellings.extend(parts.iter().copied());
        spellings.extend_from_within(..);
        spellings[len..].make_ascii_lowercase();
        let spellings = spellings.into();
        Self { spellings, len }
    }

    /// The id in lower case.
    fn key(&self) -> &str {
        &self.spellings[self.spellings.len() / 2..][..self.len]
    }

    pub fn of_subscription(subscription: &str) -> Self {
        Self::concat(&["/subscriptions/", &segment(subscription)])
    }

    pub fn of_group(subscription: &str, group: &str) -> Self {
        let (subscription, group) = (segment(subscription), segment(group));
        Self::concat(&["/subscriptions/", &subscription, "/resourceGroups/", &group])
    }

    /// The `id` of a live body, or of a reference, which has the form `{"id": ...}`.
    pub fn in_body(body: &serde_json::Value) -> Option<Self> {
        body["id"].as_str()?.parse().ok()
    }

    /// The resource of this kind and name below `self`, which is its scope or its parent.
    pub fn child(&self, kind: &Kind, name: &str) -> Self {
        match kind.name.rsplit_once('/') {
            Some((above, child)) if above.contains('/') => self.join(child, name),
            _ => Self::concat(&[self.as_str(), "/providers/", kind.name, "/", &segment(name)]),
        }
    }

    /// Appends one type and name.
    pub fn join(&self, kind: &str, name: &str) -> Self {
        Self::concat(&[self.as_str(), "/", kind, "/", &segment(name)])
    }

    /// Stands for one of this resource's actions. Azure has no such resource.
    pub fn action(&self, name: &str) -> Self {
        self.join(ACTIONS, name)
    }

    pub fn as_str(&self) -> &str {
        &self.spellings[..self.len]
    }

    pub fn name(&self) -> &str {
        azure_id::last_pair(self.as_str()).map_or("", |it| it.name)
    }

    /// The id that the first `len` bytes of this one are.
    fn prefix(&self, len: usize) -> Self {
        let spellings = self.spellings.clone();
        Self { spellings, len }
    }

    fn pairs_from_end(&self) -> impl Iterator<Item = Pair<'_>> {
        azure_id::pairs_from_end(self.as_str())
    }

    pub fn subscription(&self) -> Option<&str> {
        let Pair { kind, name, .. } = self.pairs_from_end().last()?;
        kind.eq_ignore_ascii_case("subscriptions").then_some(name)
    }

    /// The resource group that this id names or lies in.
    pub fn group(&self) -> Option<Self> {
        let pairs = self.pairs_from_end();
        let second = pairs.take_while(|it| !it.above.is_empty()).last()?;
        let is_group = second.kind.eq_ignore_ascii_case("resourceGroups");
        is_group.then(|| self.prefix(second.end()))
    }

    /// A child's parent resource, or the scope of a top-level one.
    pub fn parent(&self) -> Option<Self> {
        let mut pairs = self.pairs_from_end();
        let own = pairs.next()?;
        let provider = (pairs.next()).filter(|it| it.is_provider() && !own.is_provider());
        let above = provider.unwrap_or(own).above;
        (!above.is_empty()).then(|| self.prefix(above.len()))
    }

    /// The top-level resource that this id names or is a child of. Azure locks at this level.
    pub fn root(&self) -> Self {
        let mut end = self.len;
        for pair in self.pairs_from_end() {
            if pair.is_provider() {
                return self.prefix(end);
            }
            end = pair.end();
        }
        self.clone()
    }

    /// The type, such as `Microsoft.Network/virtualNetworks/subnets`, cased as in the id.
    pub fn type_name(&self) -> String {
        azure_id::type_name(self.as_str())
    }

    /// What we know of this id's type, if it is one that we handle.
    pub fn kind(&self) -> Option<&'static Kind> {
        let own = azure_id::last_pair(self.as_str())?.kind;
        let mut all = kind::ALL.iter().copied();
        all.find(|it| it.ends_with(own) && self.is(it))
    }

    pub fn is_group(&self) -> bool {
        self.is(&kind::GROUP)
    }

    pub fn is(&self, kind: &Kind) -> bool {
        if !azure_id::last_pair(self.as_str()).is_some_and(|it| kind.ends_with(it.kind)) {
            return false;
        }
        let mut names = kind.name.as_bytes().rsplit(|it| *it == b'/');
        let agrees =
            |part: &str| (names.next()).is_some_and(|it| it.eq_ignore_ascii_case(part.as_bytes()));
        azure_id::type_parts_from_end(self.as_str()).all(agrees) && names.next().is_none()
    }

    /// Stands for the id where a great many are kept, and two taken for one do no harm.
    pub fn fingerprint(&self) -> u64 {
        BuildHasherDefault::<DefaultHasher>::default().hash_one(self)
    }

    /// Whether `other` is this id or lies below it.
    pub fn contains(&self, other: &Self) -> bool {
        let rest = other.key().strip_prefix(self.key());
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// The path that lists this resource and its siblings.
    pub fn collection(&self) -> &str {
        self.as_str()
            .rsplit_once('/')
            .map_or("", |(collection, _)| collection)
    }

    /// A short name for messages, such as `subnet demo-vnet/nodes`.
    pub fn label(&self) -> String {
        let Some(kind) = self.kind() else {
            return match self.parent().filter(|it| it.action(self.name()) == *self) {
                Some(target) => format!("{} ({})", target.label(), self.name()),
                None => self.to_string(),
            };
        };
        match self.parent().filter(|_| self.root() != *self) {
            Some(parent) => format!("{} {}/{}", kind.noun, parent.name(), self.name()),
            None => format!("{} {}", kind.noun, self.name()),
        }
    }
}

impl FromStr for Id {
    type Err = InvalidId;

    /// Also takes the `azure://` form of provider ids, and a trailing slash.
    fn from_str(given: &str) -> Result<Self, InvalidId> {
        let text = azure_id::path(given).trim_matches('/');
        let first = text.split('/').next().unwrap_or_default();
        let is_rooted = is_among(first, ["subscriptions", "providers"]);
        let segments = text.bytes().filter(|it| *it == b'/').count() + 1;
        if is_rooted && segments % 2 == 0 && !text.contains("//") {
            Ok(Self::concat(&["/", text]))
        } else {
            Err(InvalidId(given.into()))
        }
    }
}

impl TryFrom<String> for Id {
    type Error = InvalidId;

    fn try_from(text: String) -> Result<Self, InvalidId> {
        text.parse()
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        id.as_str().into()
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl PartialEq for Id {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Id {}

impl Ord for Id {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key().cmp(other.key())
    }
}

impl PartialOrd for Id {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl hash::Hash for Id {
    fn hash<H: hash::Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn vnet() -> Id {
        Id::of_group("s", "Prod").child(&kind::VNET, "net")
    }

    #[test]
    fn a_child_knows_its_place() {
        let subnet = vnet().child(&kind::SUBNET, "nodes");
        assert_eq!(
            subnet.as_str(),
            "/subscriptions/s/resourceGroups/Prod/providers/Microsoft.Network/virtualNetworks/net/subnets/nodes"
        );
        assert_eq!(subnet.kind(), Some(&kind::SUBNET));
        assert_eq!(subnet.parent(), Some(vnet()));
        assert_eq!(subnet.root(), vnet());
        assert_eq!(vnet().parent(), subnet.group());
        assert_eq!(subnet.label(), "subnet net/nodes");
    }

    #[test]
    fn a_role_assignment_is_its_own_root() {
        let role = vnet().child(&kind::ROLE_ASSIGNMENT, "r");
        assert_eq!(role.root(), role);
        assert_eq!(role.parent(), Some(vnet()));
    }

    #[test]
    fn a_name_may_be_a_word_of_the_syntax_or_not_ascii() {
        let group = Id::of_group("s", "providers");
        let vnet = group.child(&kind::VNET, "Größe");
        let subnet = vnet.child(&kind::SUBNET, "providers");
        assert_eq!(group.kind(), Some(&kind::GROUP));
        assert_eq!(group.root(), group);
        assert_eq!(subnet.kind(), Some(&kind::SUBNET));
        assert_eq!(subnet.root().as_str(), vnet.as_str());
        assert_eq!(subnet.root().parent(), Some(group));
        assert_eq!(subnet.root().child(&kind::SUBNET, "providers"), subnet);
    }

    #[test]
    fn case_does_not_count() {
        let upper: Id = vnet().as_str().to_uppercase().parse().unwrap();
        assert_eq!(upper, vnet());
        assert_eq!(upper.kind(), Some(&kind::VNET));
    }

    #[test]
    fn a_longer_name_is_not_contained() {
        assert!(Id::of_group("s", "prod").contains(&vnet()));
        assert!(!Id::of_group("s", "pro").contains(&vnet()));
    }

    #[test]
    fn a_name_cannot_reach_another_resource() {
        let id = Id::of_group("s", "g").child(&kind::VNET, "net/subnets/theirs");
        assert_eq!(id.kind(), Some(&kind::VNET));
    }

    #[rstest]
    #[case::provider_id("azure:///subscriptions/s/resourceGroups/g", true)]
    #[case::trailing_slash("/subscriptions/s/", true)]
    #[case::management_group("/providers/Microsoft.Management/managementGroups/m", true)]
    #[case::collection("/subscriptions/s/resourceGroups", false)]
    #[case::empty_name("/subscriptions//resourceGroups/g", false)]
    #[case::other_path("/etc/kubernetes", false)]
    #[case::empty("", false)]
    fn parsing(#[case] text: &str, #[case] valid: bool) {
        assert_eq!(text.parse::<Id>().is_ok(), valid);
    }
}
