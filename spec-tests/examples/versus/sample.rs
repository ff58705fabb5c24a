//! Measurements, shown as their median and range.

use std::fmt;

pub struct Sample(Vec<f64>);

impl Sample {
    pub fn new(values: impl IntoIterator<Item = f64>) -> Self {
        let mut sorted = Vec::from_iter(values);
        sorted.sort_by(f64::total_cmp);
        Self(sorted)
    }

    pub fn median(&self) -> f64 {
        self.0[self.0.len() / 2]
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (low, median, high) = (self.0[0], self.median(), self.0[self.0.len() - 1]);
        let decimals = [100.0, 10.0, 1.0].iter().filter(|step| median < **step).count();
        write!(f, "{median:.decimals$} ({low:.decimals$} to {high:.decimals$})")
    }
}
