//! The requests of backlogs that were started in the dashboard, where there is no command to repeat.

use super::{BacklogRequest, BacklogSource};
use crate::{
    error::{Error, Kind, Result},
    files::{create_private, read_json, write_atomically},
    service::Service,
    user_text,
};
use greenrail_types::{ids::RunId, money::Money};

impl Service {
    /// Keeps the request for as long as the run `member` is kept. One that holds a secret is not stored.
    pub fn keep_backlog(&self, member: &RunId, request: &BacklogRequest) -> Result<()> {
        let repo = self.repo()?;
        let masker =
            user_text::masker(&repo, &self.settings_for_run(&repo, request.each.options.flags.clone())?.config);
        let list = if let BacklogSource::Text(list) = &request.source { Some(list) } else { None };
        if list.into_iter().chain(&request.each.options.flags.checks).any(|text| masker.mask(text) != *text) {
            return Ok(());
        }
        let file = self.home.backlog_request(member);
        let content = serde_json::to_vec(request).map_err(Error::internal)?;
        file.parent()
            .map_or(Ok(()), create_private)
            .and_then(|()| write_atomically(&file, &content))
            .map_err(Error::Files)
    }

    /// Whether [`Self::repeat_backlog`] knows the backlog that has these runs.
    pub fn has_kept_backlog(&self, members: &[RunId]) -> bool {
        members.iter().any(|member| self.home.backlog_request(member).exists())
    }

    /// Starts what the backlog of this run has left, and resumes what was cut short. With no cap, it keeps the last.
    pub fn repeat_backlog(&self, id: &RunId, max_cost: Option<Money>) -> Result<()> {
        let kept =
            self.backlog_of(id)?.iter().find_map(|it| read_json::<BacklogRequest>(&self.home.backlog_request(it)));
        let request = kept.ok_or_else(|| {
            Error::refused(Kind::Refused, "this backlog's list is not kept; start it again as you first did")
        })?;
        let service = self.in_dir(self.repo_of(&self.load(id)?)?.root())?;
        service.backlog_in_background(&BacklogRequest { max_cost, ..request }).map(drop)
    }
}
