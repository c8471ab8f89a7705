//! Counts the user's `markers` and `skips` of `[tests]` in a file that also holds code. Their language is unknown, so
//! the tests cannot be put back: fewer markers means a removed test, and more skips a skipped one.

use super::read::{Read, both_sides};
use greenrail_types::{
    config::TestSettings,
    snapshot::{Change, Suspicion, SuspicionReason, TestLoss},
    text::{self, ShortList},
};
use std::cmp::Ordering;

pub(super) fn lost_tests(change: &Change, settings: &TestSettings, read: &mut Read) -> Vec<Suspicion> {
    if settings.markers.is_empty() && settings.skips.is_empty() {
        return Vec::new();
    }
    let [before, after] = both_sides(change, read);
    let suspicion = |loss, markers: &[String], trend| {
        let shows_loss = |marker: &&String| {
            !marker.is_empty() && after.matches(*marker).count().cmp(&before.matches(*marker).count()) == trend
        };
        let found: Vec<_> = markers.iter().filter(shows_loss).map(|marker| text::headline(marker, 80)).collect();
        if found.is_empty() {
            return None;
        }
        let reason = SuspicionReason::LosesInlineTests { loss, tests: ShortList::of(found) };
        Some(Suspicion { path: change.path.clone(), reason })
    };
    let removed = suspicion(TestLoss::Removed, &settings.markers, Ordering::Less);
    removed.into_iter().chain(suspicion(TestLoss::Skipped, &settings.skips, Ordering::Greater)).collect()
}
