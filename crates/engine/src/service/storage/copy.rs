//! `store copy`: copies this machine's runs into the shared store. The local store is not changed.

use super::stores::SharedStores;
use crate::{
    error::{Error, Kind, Result},
    journal,
    nested_run::refuse_inside_a_run,
    service::{Service, config::secrets::literal_secrets},
};
use greenrail_core::decisions::Scope;
use greenrail_store::{ImportResult, NewRecord, NewRun, PgStore, RunRow, Store, StoredAnswer};
use serde::Serialize;
use std::{collections::HashMap, path::Path};

#[derive(Clone, Debug, Default, Serialize)]
pub struct StoreCopy {
    /// The address of the shared store, without its password.
    pub to: String,
    /// The runs that were new there, or have grown here since.
    pub copied: Vec<String>,
    pub already_there: Vec<String>,
    pub left_out: Vec<LeftOut>,
    /// How many remembered answers were new there, or newer.
    pub answers: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct LeftOut {
    pub id: String,
    /// The cause and the next step.
    pub reason: String,
}

impl Service {
    /// Copies each run in one transaction, so it is safe to stop this and to repeat it.
    pub fn copy_store(&self) -> Result<StoreCopy> {
        refuse_inside_a_run()?;
        let to = self.shared_store()?.ok_or_else(|| {
            Error::refused(
                Kind::InvalidConfiguration,
                "there is no shared store to copy to; set GREENRAIL_STORE, or `url` in [store]",
            )
        })?;
        let mut copy = StoreCopy { to: to.name().to_owned(), ..StoreCopy::default() };
        let Some(from) = self.existing_local_store()? else { return Ok(copy) };
        let shared = &self.process.shared_stores;
        let mut keys = HashMap::new();
        for row in from.list(None)?.into_iter().rev() {
            let id = row.id.to_string();
            match copy_run(&*from, &to, row, shared, &mut keys)? {
                Ok(ImportResult::Added) => copy.copied.push(id),
                Ok(ImportResult::Present) => copy.already_there.push(id),
                Ok(ImportResult::Conflict) => {
                    let reason =
                        "the shared store has another history under that id; read this one with GREENRAIL_STORE=sqlite";
                    copy.left_out.push(LeftOut { id, reason: reason.into() });
                }
                Err(reason) => copy.left_out.push(LeftOut { id, reason }),
            }
        }
        let rekeyed = |(_, memory): (_, StoredAnswer)| {
            let known = keys.get(&memory.scope_value).cloned();
            // The name of a project is not the key of any repository, so it stays as it is.
            let checkout = if memory.scope == Scope::Global { None } else { Path::new(&memory.scope_value).parent() };
            let key = known.or_else(|| checkout.map(|checkout| shared.shared_key_of(&memory.scope_value, checkout)));
            StoredAnswer { scope_value: key.unwrap_or_else(|| memory.scope_value.clone()), ..memory }
        };
        let memories: Vec<_> = from.memories()?.into_iter().map(rekeyed).collect();
        copy.answers = to.import_shared(&from.health(journal::now())?, &memories)?;
        Ok(copy)
    }
}

/// The inner error says why this run is left out. `keys` gathers what each repository is called in the shared store.
fn copy_run(
    from: &dyn Store,
    to: &PgStore,
    RunRow { id, repo, created, .. }: RunRow,
    shared: &SharedStores,
    keys: &mut HashMap<String, String>,
) -> Result<Result<ImportResult, String>> {
    let unfinished =
        || format!("it is at work here; let it stop, or `GREENRAIL_STORE=sqlite greenrail abort {id}`, and copy again");
    let Some(_guard) = from.hold(&id)? else { return Ok(Err(unfinished())) };
    let run = match journal::load(from, &id) {
        // Agents keep running after their coordinator was killed. If the run were copied now, a worker would do their
        // jobs a second time.
        Ok((run, _)) if run.jobs().active_ids().next().is_some() => return Ok(Err(unfinished())),
        Ok((run, _)) => run,
        Err(unreadable) => return Ok(Err(unreadable.to_string())),
    };
    let key = shared.shared_key_of(&repo, Path::new(&run.spec().repository));
    let key = if key == repo { keys.get(&repo).cloned().unwrap_or(key) } else { key };
    keys.insert(repo, key.clone());
    let stored = from.records(&id, 0)?.into_iter();
    let mut records: Vec<_> = stored.map(|record| NewRecord { version: record.version, json: record.json }).collect();
    for (seq, mut record) in journal::history(from, &id)? {
        // A record with a configuration has the same shape in every format.
        if let Some(config) = record.event.config_mut() {
            *config = std::mem::take(config).for_workers();
            records[seq as usize].json = journal::json(&record)?;
        }
        if !literal_secrets(&record)?.is_empty() {
            let reason =
                "a variable of its checks, set-up or roles spells out a secret; read it with GREENRAIL_STORE=sqlite";
            return Ok(Err(reason.into()));
        }
    }
    let summary = from.run(&id)?.map(|row| row.summary).unwrap_or_default();
    let pending: Vec<_> = from.pending(&id)?.into_iter().map(|entry| entry.command).collect();
    Ok(Ok(to.import_run(&NewRun { id, repo: key, created, records, summary }, &pending)?))
}
