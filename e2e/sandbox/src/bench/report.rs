//! Figures and their targets, as a table and as JSON.

use std::cell::RefCell;
use std::fmt;

use serde::Serialize;
use serde_json::{Value, json};

#[derive(Serialize)]
pub struct Row {
    measure: String,
    value: f64,
    unit: &'static str,
    /// The most that meets the target, if there is one.
    limit: Option<f64>,
    met: bool,
}

impl Row {
    pub fn at_most(measure: impl Into<String>, value: f64, limit: f64, unit: &'static str) -> Self {
        Self {
            limit: Some(limit),
            met: value <= limit,
            ..Self::figure(measure, value, unit)
        }
    }

    pub fn figure(measure: impl Into<String>, value: f64, unit: &'static str) -> Self {
        Self {
            measure: measure.into(),
            value,
            unit,
            limit: None,
            met: true,
        }
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = format!("{} {}", (self.value * 100.0).round() / 100.0, self.unit);
        let target = self
            .limit
            .map_or(String::new(), |it| format!("at most {it}"));
        let verdict = if self.met { "" } else { "MISSED" };
        write!(f, "{:<88} {value:<18} {target:<14} {verdict}", self.measure)
    }
}

#[derive(Default)]
pub struct Report(RefCell<Vec<Row>>);

impl Report {
    /// A run is long, so each row also shows at once.
    pub fn add(&self, row: Row) {
        eprintln!("{:.0} {row}", jiff::Timestamp::now());
        self.0.borrow_mut().push(row);
    }

    pub fn extend(&self, rows: impl IntoIterator<Item = Row>) {
        rows.into_iter().for_each(|it| self.add(it));
    }

    /// A part that breaks off is a miss, and the others still run.
    pub fn ended(&self, result: anyhow::Result<()>) {
        if let Err(error) = result {
            self.add(Row::at_most(format!("Broken off: {error:#}"), 1.0, 0.0, ""));
        }
    }

    pub fn missed(&self) -> usize {
        self.0.borrow().iter().filter(|it| !it.met).count()
    }

    pub fn to_json(&self) -> Value {
        let cores = std::thread::available_parallelism().map_or(0, usize::from);
        json!({ "cores": cores, "rows": self.0 })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .borrow()
            .iter()
            .try_for_each(|row| writeln!(f, "{row}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_over_its_limit_or_without_a_value_is_missed() {
        let report = Report::default();
        for value in [1.0, 1.01, f64::NAN] {
            report.add(Row::at_most("it", value, 1.0, ""));
        }
        assert_eq!(report.missed(), 2);
    }
}
