//! What the sandbox takes from the machine: programs, ports, processes and a directory.

mod dir;
mod ports;
mod process;
mod tools;

pub use dir::{Dir, tail, write_atomically};
pub use ports::Port;
pub use process::{Process, Supervisor, output};
pub use tools::{Tools, checkout};

/// Everything needed to start a process of the sandbox.
pub struct Host {
    pub dir: Dir,
    pub tools: Tools,
    pub supervisor: Supervisor,
}

impl Host {
    /// Starts `command` with its output appended to `logs/<name>.log`.
    pub fn spawn(
        &self,
        name: &str,
        command: &mut tokio::process::Command,
    ) -> anyhow::Result<Process> {
        Process::spawn(name, self.dir.log(name), command)
    }
}
