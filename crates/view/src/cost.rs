//! A cost in words, which never passes off an assumed amount as spent, nor an unknown one as nothing.

use crate::{report::CallView, run::RunView};
use greenrail_messages::{Language, say};
use greenrail_types::money::Money;
use std::iter::Sum;

#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub usd: f64,
    pub assumed_usd: f64,
    pub has_unpriced: bool,
}

impl Cost {
    pub fn of_run(run: &RunView) -> Self {
        Self { usd: run.cost_usd, assumed_usd: run.assumed_usd, has_unpriced: run.unpriced_calls > 0 }
    }

    pub fn of_call(call: &CallView) -> Self {
        let has_unpriced = call.cost_usd.is_none();
        Self { usd: call.cost_usd.unwrap_or_default(), assumed_usd: call.assumed_usd, has_unpriced }
    }

    pub fn in_language(self, language: Language) -> String {
        let assumed = Money::of_own_usd(self.assumed_usd);
        let reported = Money::of_own_usd(self.usd - self.assumed_usd);
        let is_all_reported = assumed == Money::ZERO && !self.has_unpriced;
        let parts = [
            (reported > Money::ZERO || is_all_reported).then(|| reported.to_string()),
            (assumed > Money::ZERO).then(|| say!(language, "{assumed} assumed", "{assumed}（仮定）")),
            self.has_unpriced.then(|| say!(language, "unpriced", "価格未設定")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" + ")
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), |sum, cost| Self {
            usd: sum.usd + cost.usd,
            assumed_usd: sum.assumed_usd + cost.assumed_usd,
            has_unpriced: sum.has_unpriced || cost.has_unpriced,
        })
    }
}
