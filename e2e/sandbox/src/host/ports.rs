//! Loopback ports that stay free until a child process listens on them, and across its restarts.
//!
//! Asking the kernel for a port and closing it again is a race: the next outgoing connection may
//! get the same number. So ports come from below the kernel's ephemeral range, and sandboxes keep
//! out of each other's way by holding the UDP port of the same number.

use std::fmt;
use std::net::{Ipv4Addr, UdpSocket};
use std::ops::Range;

use anyhow::{Context, Result};
use tokio::net::TcpSocket;

const RANGE: Range<u16> = 20_000..30_000;

/// A reservation, which lasts until this is dropped.
pub struct Port {
    number: u16,
    _claim: UdpSocket,
}

impl Port {
    pub fn reserve() -> Result<Self> {
        // A random start, so that a client of a process that has gone rarely finds another there.
        let start = fastrand::u16(RANGE);
        (start..RANGE.end)
            .chain(RANGE.start..start)
            .find_map(Self::claim)
            .with_context(|| format!("no loopback port is free in {RANGE:?}"))
    }

    fn claim(number: u16) -> Option<Self> {
        let claim = UdpSocket::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
        // Bound as a server binds, but never listening, so this probe is in nobody's way.
        let probe = TcpSocket::new_v4().ok()?;
        probe.set_reuseaddr(true).ok()?;
        probe.bind((Ipv4Addr::LOCALHOST, number).into()).ok()?;
        Some(Self {
            number,
            _claim: claim,
        })
    }

    pub fn number(&self) -> u16 {
        self.number
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.number.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn a_reserved_port_is_given_to_nobody_else_and_can_be_served() {
        let port = Port::reserve().unwrap();
        assert!(Port::claim(port.number()).is_none());
        TcpListener::bind((Ipv4Addr::LOCALHOST, port.number())).unwrap();
    }

    #[test]
    fn a_port_that_another_program_serves_is_passed_over() {
        let server = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        assert!(Port::claim(server.local_addr().unwrap().port()).is_none());
    }
}
