//! How an audit tells of its progress.

/// Told of each piece of work as it begins: how many are done, how many there are, and its name.
pub type Progress<'a> = &'a dyn Fn(usize, usize, &str);
