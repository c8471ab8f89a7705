//! Changes to a check's environment.

use crate::recording::Recording;
use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    path::PathBuf,
};

pub(crate) type Variables = BTreeMap<OsString, OsString>;

pub(crate) fn name_the_recording(recording: &Recording, variables: &mut Variables) {
    variables.insert("GREENRAIL_RECORDS".into(), recording.records.into());
    variables.insert("GREENRAIL_ROOT".into(), recording.real_root().into());
    // A hook sets this to keep the runners that a test starts out of the records. greenrail may be run by such a test.
    variables.remove(OsStr::new("GREENRAIL_IN_TEST"));
}

/// A variable's value, unless it is empty.
pub(crate) fn get<'a>(variables: &'a Variables, name: &str) -> Option<&'a OsString> {
    variables.get(OsStr::new(name)).filter(|value| !value.is_empty())
}

/// Puts `first` before the user's own value.
pub(crate) fn prepend(variables: &mut Variables, name: &str, first: impl Into<OsString>, separator: &str) {
    let mut value = first.into();
    if let Some(own) = get(variables, name) {
        value.push(separator);
        value.push(own);
    }
    variables.insert(name.into(), value);
}

pub(crate) fn set_default(variables: &mut Variables, name: &str, value: impl Into<OsString>) {
    variables.entry(name.into()).or_insert_with(|| value.into());
}

/// The folder that a variable names, or else its default within the home folder.
pub(crate) fn folder(variables: &Variables, name: &str, in_home: &str) -> Option<PathBuf> {
    get(variables, name).map(PathBuf::from).or_else(|| Some(PathBuf::from(get(variables, "HOME")?).join(in_home)))
}
