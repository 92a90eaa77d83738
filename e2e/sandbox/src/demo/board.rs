//! Progress: lines that change in place on a terminal, and one line for each change elsewhere.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};

#[derive(Clone, PartialEq)]
pub struct Row {
    pub title: String,
    pub detail: String,
    pub done: bool,
}

pub struct Board {
    lines: MultiProgress,
    busy: ProgressStyle,
    done: ProgressStyle,
    shown: RefCell<BTreeMap<String, (Row, ProgressBar)>>,
    started: Instant,
}

impl Board {
    pub fn new() -> Result<Self> {
        Ok(Self {
            lines: MultiProgress::with_draw_target(ProgressDrawTarget::stdout()),
            busy: ProgressStyle::with_template("  {spinner:.cyan} {prefix:34} {wide_msg:.dim}")?,
            done: ProgressStyle::with_template("  {spinner:.green} {prefix:34} {wide_msg}")?
                .tick_chars("✓✓"),
            shown: RefCell::default(),
            started: Instant::now(),
        })
    }

    /// A row that was shown before and is not among `rows` counts as deleted.
    pub fn show(&self, mut rows: Vec<Row>) {
        let mut shown = self.shown.borrow_mut();
        let gone: Vec<String> = shown
            .keys()
            .filter(|&title| rows.iter().all(|row| row.title != *title))
            .cloned()
            .collect();
        rows.extend(gone.into_iter().map(|title| Row {
            title,
            detail: "Deleted".into(),
            done: true,
        }));
        for row in rows {
            let line = match shown.get(&row.title) {
                Some((before, _)) if *before == row => continue,
                Some((_, line)) => line.clone(),
                None => self
                    .lines
                    .add(ProgressBar::new_spinner().with_prefix(row.title.clone())),
            };
            line.set_style(if row.done { &self.done } else { &self.busy }.clone());
            line.set_message(row.detail.clone());
            line.enable_steady_tick(Duration::from_millis(120));
            if !std::io::stdout().is_terminal() || self.lines.is_hidden() {
                println!(
                    "  {:3} s  {:34} {}",
                    self.started.elapsed().as_secs(),
                    row.title,
                    row.detail
                );
            }
            shown.insert(row.title.clone(), (row, line));
        }
    }
}

/// Leaves the last state on the screen.
impl Drop for Board {
    fn drop(&mut self) {
        self.shown
            .get_mut()
            .values()
            .for_each(|(_, line)| line.abandon());
        if !self.lines.is_hidden() {
            println!();
        }
    }
}
