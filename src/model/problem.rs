//! Why an object is not ready: a condition's reason, and a message with the remedy.

use std::fmt;

use super::{Error, ErrorClass, Id};

/// The code of the error that stands in for a 404 that is not believed yet.
pub const UNCONFIRMED: &str = "NotFoundUnconfirmed";

macro_rules! reasons {
    (waiting: $($waiting:ident)*; stalled: $($stalled:ident)*;) => {
        /// The reason of a condition. `docs/conditions.md` explains each.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Reason { $($waiting,)* $($stalled,)* }

        impl Reason {
            pub const ALL: &[Self] = &[$(Self::$waiting,)* $(Self::$stalled,)*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$waiting => stringify!($waiting),)*
                    $(Self::$stalled => stringify!($stalled),)*
                }
            }

            /// Whether someone has to act, as against time having to pass.
            pub fn stalls(self) -> bool {
                matches!(self, $(Self::$stalled)|*)
            }
        }
    };
}

// From the least to the most serious: `Ready` takes the last of the reasons at hand.
reasons! {
    waiting:
        WaitingForDependency WaitingForOwner WaitingForCluster WaitingForClusterInfrastructure
        WaitingForBootstrapData WaitingForMachines ExternallyManagedControlPlane ClusterDeleting
        WaitingForPools WaitingForControlPlane WaitingForOperation CapacityFallback WaitingForCapacity
        NodeProvisioning NodeConditionsFailed BootstrapInProgress WaitingForNodes
        ScaleSetScalingUp ScaleSetScalingDown ScaleSetModelOutOfDate
        WaitingForDonor DrainingDonor CachingImage
        Creating Updating Deleting KubernetesUnavailable AzureUnavailable Throttled Retrying;
    stalled:
        ResourceGroupKept OrphansFound NodeNotJoined ResourceUnhealthy ClusterStopped VMStopped ImageRolledBack CachingFailed
        NotConverging KubernetesRefused DeletionProtected DeletionBlocked DeletionFailed BootstrapFailed Failed DefaultRouteMissing ResourceNotFound HubOwnerMustAct NotOwned
        UserAssignedIdentityMissing QuotaExceeded CapacityExhausted SizeNotAvailable InvalidSpec VMDeleted UnclaimedControlPlane SignInFailed
        IdentityNotFound InvalidIdentity NamespaceNotAllowedByIdentity UnreadableLedger;
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// Why something is not ready, and what the user can do.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}: {message}")]
pub struct Problem {
    pub reason: Reason,
    pub message: String,
}

impl Problem {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self {
            reason,
            message: message.into(),
        }
    }

    /// Whether it only says that we could not look.
    pub fn is_outage(&self) -> bool {
        matches!(
            self.reason,
            Reason::KubernetesUnavailable | Reason::AzureUnavailable | Reason::Throttled
        )
    }

    pub fn of_read(what: &str, error: &Error) -> Self {
        if error.code == UNCONFIRMED {
            let message = format!(
                "Azure answered 404 for {what}. Azure sometimes does this for a resource that exists, so it is read again in a minute before it is treated as deleted."
            );
            return Self::new(Reason::AzureUnavailable, message);
        }
        let reason = match error.class {
            ErrorClass::Throttled => Reason::Throttled,
            ErrorClass::SignIn => Reason::SignInFailed,
            ErrorClass::Refused => Reason::Failed,
            _ => Reason::AzureUnavailable,
        };
        Self::of_error(reason, &format!("read {what}"), error)
    }

    pub(crate) fn of_write(verb: Verb, id: &Id, error: &Error) -> Self {
        let reason = match (error.class, verb) {
            (ErrorClass::Throttled, _) => Reason::Throttled,
            (ErrorClass::SignIn, _) => Reason::SignInFailed,
            // Azure holds a NIC for three minutes after its VM, and nobody can hurry that.
            (ErrorClass::InUse, Verb::Delete) if error.code != "NicReservedForAnotherVm" => {
                Reason::DeletionBlocked
            }
            (ErrorClass::Refused, Verb::Delete) => Reason::DeletionFailed,
            (ErrorClass::Refused, _) => Reason::Failed,
            (ErrorClass::Absent, _) => Reason::ResourceNotFound,
            _ => Reason::Retrying,
        };
        Self::of_error(reason, &format!("{} {}", verb.plain(), id.label()), error)
    }

    fn of_error(reason: Reason, action: &str, error: &Error) -> Self {
        let cause = format!("{error}. {}", error.remedy());
        match reason {
            // Every resource would say the same.
            Reason::SignInFailed => Self::new(reason, cause),
            _ => Self::new(reason, format!("Cannot {action}: {cause}")),
        }
    }

    pub(crate) fn in_progress(verb: Verb, id: &Id) -> Self {
        let reason = match verb {
            Verb::Create => Reason::Creating,
            Verb::Update => Reason::Updating,
            Verb::Delete => Reason::Deleting,
        };
        Self::new(reason, format!("{reason} {}.", id.label()))
    }

    pub(crate) fn waiting(id: &Id, other: &Id) -> Self {
        Self::new(
            Reason::WaitingForDependency,
            format!("The {} waits for {}.", id.label(), other.label()),
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Create,
    Update,
    Delete,
}

impl Verb {
    pub fn plain(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Delete => "delete",
        }
    }
}
