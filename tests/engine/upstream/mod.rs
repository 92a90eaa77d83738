//! The provider beside CAPZ.

mod extensions;
