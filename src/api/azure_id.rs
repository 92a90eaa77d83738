//! The syntax of Azure resource IDs, which admission and `model::Id` share. The path of an ID is
//! pairs of a type and a name, where the pair `providers/<namespace>` opens a provider's part.

/// The ID without the `azure://` that a provider ID starts with.
pub fn path(id: &str) -> &str {
    id.strip_prefix("azure://").unwrap_or(id)
}

/// One `/<type>/<name>` of a path.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    /// The path before it.
    pub above: &'a str,
    pub kind: &'a str,
    pub name: &'a str,
}

impl Pair<'_> {
    /// The length of the path up to and including it.
    pub fn end(self) -> usize {
        self.above.len() + self.kind.len() + self.name.len() + 2
    }

    pub fn is_provider(self) -> bool {
        self.kind.eq_ignore_ascii_case("providers")
    }
}

pub fn last_pair(path: &str) -> Option<Pair<'_>> {
    // `rsplit_once` sets up a search that segments this short do not repay.
    fn split(path: &str) -> Option<(&str, &str)> {
        let slash = path.bytes().rposition(|it| it == b'/')?;
        Some((path.get(..slash)?, path.get(slash + 1..)?))
    }
    let (rest, name) = split(path)?;
    let (above, kind) = split(rest)?;
    Some(Pair { above, kind, name })
}

pub fn pairs_from_end(path: &str) -> impl Iterator<Item = Pair<'_>> {
    std::iter::successors(last_pair(path), |it| last_pair(it.above))
}

/// The last `providers/<namespace>` pair.
pub fn provider(path: &str) -> Option<Pair<'_>> {
    pairs_from_end(path).find(|it| it.is_provider())
}

/// The parts of the resource type from the last to the first, such as `subnets`, `virtualNetworks`
/// and `Microsoft.Network`.
pub fn type_parts_from_end(path: &str) -> impl Iterator<Item = &str> {
    let (namespace, most) = match provider(path) {
        Some(pair) => (pair.name, usize::MAX),
        None => ("Microsoft.Resources", 1),
    };
    let pairs = pairs_from_end(path).take_while(|it| !it.is_provider());
    pairs.take(most).map(|it| it.kind).chain([namespace])
}

/// The resource type, such as `Microsoft.Network/virtualNetworks/subnets`.
pub fn type_name(path: &str) -> String {
    let mut parts = Vec::from_iter(type_parts_from_end(path));
    parts.reverse();
    parts.join("/")
}
