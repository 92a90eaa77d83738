//! The shapes of strings, each with the words that tell a user what is expected.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::LazyLock;

use regex::Regex;

use super::Field;
use crate::api::{Tags, azure_id, parse_cidr};

/// A set of strings. Its `Display` completes "must be".
pub(in crate::api) enum Format {
    Text(&'static str, fn(&str) -> bool),
    /// The Azure ID of a resource of this type.
    IdOf(&'static str),
}

impl Format {
    pub fn accepts(&self, text: &str) -> bool {
        match self {
            Self::Text(_, accepts) => accepts(text),
            Self::IdOf(expected) => {
                type_of(text).is_some_and(|it| it.eq_ignore_ascii_case(expected))
            }
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(expected, _) => formatter.write_str(expected),
            Self::IdOf(type_) => write!(formatter, "the Azure ID of a {type_} resource"),
        }
    }
}

/// A format given by a regular expression that must match the whole string.
macro_rules! pattern {
    ($expected:literal, $regex:literal) => {
        Format::Text($expected, |text| {
            static REGEX: LazyLock<Regex> = LazyLock::new(|| {
                Regex::new(concat!("^(?:", $regex, ")$")).expect("the pattern is a constant")
            });
            REGEX.is_match(text)
        })
    };
}

// What CAPZ demands.

pub const CLUSTER_NAME: Format = pattern!(
    "2 to 44 lower-case letters, digits and inner hyphens",
    "[a-z0-9][a-z0-9-]{0,42}[a-z0-9]"
);
pub const SIMPLE_NAME: Format = pattern!(
    "made of letters, digits, '_', '.' and '-'",
    "[A-Za-z0-9_.-]+"
);
pub const GROUP_NAME: Format = pattern!(
    "made of letters, digits, '_', '.', '-' and parentheses",
    "[A-Za-z0-9_.()-]+"
);
pub const SERVICE: Format = pattern!(
    "a service such as Microsoft.Storage",
    r"Microsoft\.[A-Za-z]{1,42}[A-Za-z0-9]{0,42}"
);
pub const PREVIEW_VERSION: Format = pattern!(
    "an API version such as 2025-10-02-preview",
    "[0-9]{4}-[0-9]{2}-[0-9]{2}-preview"
);
pub const SERVICE_LOCATION: Format = pattern!(
    "a region such as eastus2, or *",
    r"[a-z]{1,42}[0-9]{0,5}|\*"
);
pub const LINKED_SERVICE_ID: Format = pattern!(
    "the Azure ID of a resource",
    "(?is).*subscriptions/.+/resourceGroups/.+/providers/.+/.+/.+"
);
pub const CIDR: Format = Format::Text("a CIDR such as 10.0.0.0/16", |it| parse_cidr(it).is_some());
pub const IP: Format = Format::Text("an IP address", |it| it.parse::<IpAddr>().is_ok());
pub const UUID: Format = Format::Text("a UUID", |it| uuid::Uuid::try_parse(it).is_ok());
pub const DNS_NAME: Format = Format::Text("a DNS name", is_dns_name);
pub const AZURE_ID: Format =
    Format::Text("an Azure ID, starting with /subscriptions/", is_azure_id);
/// CAPZ's pattern is stricter than `Version::parse`: it demands the `v` and the patch number.
pub const KUBERNETES_VERSION: Format = pattern!(
    "a version such as v1.34.3",
    r"v(?:0|[1-9][0-9]*)\.(?:0|[1-9][0-9]*)\.(?:0|[1-9][0-9]*)[-0-9A-Za-z_.+]*"
);
pub const DNS_PREFIX: Format = pattern!(
    "2 to 54 letters, digits and inner hyphens",
    "[A-Za-z0-9][A-Za-z0-9-]{0,52}[A-Za-z0-9]"
);
pub const DNS_SERVICE_IP: Format = Format::Text("an IP address that ends in .10", |it| {
    IP.accepts(it) && it.ends_with(".10")
});
pub const AKS_PRIVATE_ZONE: Format = pattern!(
    "System, None, or the Azure ID of a zone named [<sub>.]privatelink.<region>.azmk8s.io or \
     [<sub>.]private.<region>.azmk8s.io",
    r"(?i).*privatednszones/(?:[a-z0-9-]{1,32}\.)?private(?:link)?\.[a-z0-9]+\.azmk8s\.io"
);
pub const FLEET_NAME: Format = pattern!(
    "made of lower-case letters, digits and inner hyphens",
    "[a-z0-9](?:[a-z0-9-]*[a-z0-9])?"
);
pub const DURATION: Format = pattern!(
    "a time such as 90s or 1h30m",
    r"[-+]?(?:0|(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:ns|us|µs|μs|ms|s|m|h))+)"
);
pub const LINUX_POOL_NAME: Format = pattern!(
    "up to 12 lower-case letters and digits, starting with a letter",
    "[a-z][a-z0-9]{0,11}"
);
pub const WINDOWS_POOL_NAME: Format = pattern!(
    "up to 6 lower-case letters and digits for Windows, starting with a letter",
    "[a-z][a-z0-9]{0,5}"
);
pub const POOL_SUBNET_NAME: Format = pattern!(
    "2 to 80 letters, digits, '_', '.' and '-', with a letter or digit at each end",
    "[A-Za-z0-9][A-Za-z0-9_.-]{0,78}[A-Za-z0-9]"
);
pub const IP_PREFIX_ID: Format = pattern!(
    "the Azure ID of a Microsoft.Network/publicIPPrefixes resource",
    r"(?ix) /?subscriptions/[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/resourcegroups/[^/]+
      /providers/microsoft\.network/publicipprefixes/[^/]+"
);
pub const UNSAFE_SYSCTL: Format = pattern!(
    "kernel.sem, or a name that extends kernel.shm, kernel.msg, fs.mqueue. or net.",
    r"kernel\.sem|(?:kernel\.shm|kernel\.msg|fs\.mqueue\.|net\.).+"
);

// What Azure and Kubernetes demand, and CAPZ left to them.

pub const RESOURCE_NAME: Format = pattern!(
    "up to 80 letters, digits, '_', '.' and '-', with neither '.' nor '-' at an end",
    "[A-Za-z0-9](?:[A-Za-z0-9_.-]{0,78}[A-Za-z0-9_])?"
);
pub const REGION: Format = pattern!(
    "a region's name, such as westeurope",
    "[A-Za-z][A-Za-z0-9]*"
);
pub const IP_TAG: Format = pattern!("a value such as Internet", "[A-Za-z0-9/_.-]+");
pub const ZONE: Format = pattern!("an availability zone: 1, 2 or 3", "[1-3]");
pub const VM_SIZE: Format = pattern!("a size such as Standard_D2s_v5", "[A-Za-z]+_[A-Za-z0-9_-]+");
pub const IMAGE_VERSION: Format = pattern!(
    "three numbers joined by dots, or latest",
    r"[0-9]+\.[0-9]+\.[0-9]+|(?i:latest)"
);
pub const EXTENSION_VERSION: Format = pattern!("two numbers joined by a dot", r"[0-9]+\.[0-9]+");
pub const ADDRESSES: Format = Format::Text("an address, a CIDR, a service tag or *", |text| {
    const TAG: Format = pattern!("a service tag", r"[A-Za-z][A-Za-z0-9_.-]*|\*");
    [TAG, IP, CIDR].iter().any(|format| format.accepts(text))
});
pub const ROUTE_PREFIX: Format =
    Format::Text("a CIDR without host bits, or a service tag", |text| {
        const TAG: Format = pattern!("a service tag", "[A-Za-z][A-Za-z0-9_.-]*");
        TAG.accepts(text) || text.parse().is_ok_and(|it: ipnet::IpNet| it == it.trunc())
    });
pub const IPV4: Format = Format::Text("an IPv4 address", |it| it.parse::<Ipv4Addr>().is_ok());
pub const SUBSCRIPTIONS: Format = Format::Text("a subscription's ID, or *", |it| {
    it == "*" || UUID.accepts(it)
});
pub const RECORD_NAME: Format = pattern!(
    "DNS labels of lower-case letters, digits and inner hyphens",
    r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?(?:\.[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?)*"
);
pub const PORTS: Format = Format::Text("a port, a range such as 80-90, or *", |text| {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    text == "*" || matches!((first.parse::<u16>(), last.parse()), (Ok(a), Ok(b)) if a <= b)
});
pub const REQUEST_PATH: Format = pattern!(
    "a URL's path such as /readyz, in ASCII and without spaces",
    "/(?:[A-Za-z0-9._~!$&'()*+,;=:@/?-]|%[0-9A-Fa-f]{2})*"
);
pub const HOST: Format = Format::Text("a DNS name or IP address", |it| {
    is_dns_name(it) || IP.accepts(it)
});
pub const TENANT: Format = Format::Text("a UUID or a domain name", |text| {
    UUID.accepts(text) || text.contains('.') && is_dns_name(text)
});
pub const ABSOLUTE_PATH: Format = Format::Text("an absolute path", |it| it.starts_with('/'));
pub const NAMESPACE: Format =
    pattern!("a namespace's name", "[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?");
pub const OBJECT_NAME: Format = pattern!(
    "a Kubernetes object's name",
    "[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?"
);
pub const LABEL_KEY: Format = pattern!(
    "a label key",
    "(?:[a-z0-9.-]{1,253}/)?[A-Za-z0-9](?:[A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?"
);
pub const LABEL_VALUE: Format = pattern!(
    "a label value",
    "[A-Za-z0-9](?:[A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?"
);
pub const INSTANCE_ID: Format = Format::Text("the provider ID of an instance", |id| {
    let types = [
        "Microsoft.Compute/virtualMachineScaleSets/virtualMachines",
        "Microsoft.Compute/virtualMachines",
    ];
    types
        .into_iter()
        .any(|type_| Format::IdOf(type_).accepts(id))
});
pub const NODE_GROUP_NAME: Format = pattern!(
    "up to 80 letters, digits, '_', '.', '-' and parentheses",
    "[A-Za-z0-9_.()-]{1,80}"
);
pub const RELEASE: Format = pattern!("a version such as 1.2.3", r"v?[0-9]+\.[0-9A-Za-z_.+-]+");
pub const KEY_URL: Format = pattern!(
    "a key's URL, such as https://<vault>.vault.azure.net/keys/<name>/<version>",
    "https://[^/ ]+/keys/[^/ ]+(?:/[^/ ]*)?"
);
pub const NO_PROXY: Format = pattern!("a host, a domain or a CIDR", r"[A-Za-z0-9_.:/*\[\]-]+");
const TAG_KEY: Format = pattern!(
    "a tag name of up to 512 characters, without <>%&\\?/",
    r"[^<>%&\\?/]{1,512}"
);

/// Warns of tags that Azure would refuse.
pub fn check_tags(tags: &Tags, at: &Field) {
    for (key, value) in tags {
        at.entry(key).lenient().must_be(key, &TAG_KEY);
        if key.eq_ignore_ascii_case(crate::api::INSTANCE_TAG) {
            at.entry(key).forbid(
                "is reserved: the provider uses it to record which cluster owns a resource",
            );
        }
        if value.chars().count() > 256 {
            at.entry(key)
                .warn("is longer than the 256 characters that Azure allows");
        }
    }
}

fn is_dns_name(text: &str) -> bool {
    const LABELS: Format = pattern!(
        "DNS labels",
        r"[A-Za-z0-9_][A-Za-z0-9_-]{0,62}(?:\.[A-Za-z0-9_][A-Za-z0-9_-]{0,62})*[._]?"
    );
    LABELS.accepts(text) && text.replace('.', "").len() <= 255 && !IP.accepts(text)
}

/// The segments of an ID. As in a Node's provider ID, `azure://` may come first.
fn segments(id: &str) -> Option<Vec<&str>> {
    let path = azure_id::path(id).strip_prefix('/')?;
    Some(path.split('/').filter(|it| !it.is_empty()).collect())
}

/// As loose as the parser of Azure's Go SDK, which is all that CAPZ asks of most IDs. It is looser than
/// `model::Id` on purpose: it takes empty segments and a type without a name, as objects that CAPZ
/// accepted may have.
fn is_azure_id(id: &str) -> bool {
    let Some(segments) = segments(id) else {
        return false;
    };
    let is = |segment: &str, word: &str| segment.eq_ignore_ascii_case(word);
    match segments.as_slice() {
        [root, _, ..] if !is(root, "subscriptions") && !is(root, "providers") => false,
        [_, _, last] => !is(last, "resourceGroups"),
        [_, _, group, _, rest @ ..] if is(group, "resourceGroups") => match rest {
            [] => true,
            [_] => false,
            [first, rest @ ..] => !is(first, "providers") || rest.len() >= 3,
        },
        segments => segments.len() >= 2,
    }
}

/// The type in an ID, such as `Microsoft.Network/virtualNetworks/subnets`.
fn type_of(id: &str) -> Option<String> {
    let segments = segments(id).filter(|it| it.len() % 2 == 0 && is_azure_id(id))?;
    let path = format!("/{}", segments.join("/"));
    azure_id::provider(&path)?;
    Some(azure_id::type_name(&path))
}
