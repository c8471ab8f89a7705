//! Opens the store that the settings name, and works out a repository's name in it.

use crate::{
    error::Result,
    log::OrLog,
    nested_run::blame_the_sandbox,
    service::{Service, repo_key},
    threads::lock,
};
use greenrail_git::Repo;
use greenrail_hosted::NetworkAddress;
use greenrail_input::config::{self, ConfigSources, LOCAL_STORE};
use greenrail_store::{PgStore, SqliteStore, Store};
use std::{
    collections::BTreeMap,
    path::Path,
    sync::{Arc, Mutex, OnceLock},
};

/// What all the services of one process know about shared stores.
#[derive(Default)]
pub(crate) struct SharedStores {
    /// The open stores, by address. All services use the same connections.
    by_address: Mutex<BTreeMap<String, Arc<PgStore>>>,
    /// The name of each repository in a shared store, by its [`repo_key`]. This is a cache: servers ask every second,
    /// and finding a first commit reads the whole history.
    repo_keys: Mutex<BTreeMap<String, String>>,
}

/// The stores of one service. Each is chosen when it is first needed, and clones that are made later inherit it.
#[derive(Clone, Default)]
pub(crate) struct Stores {
    address: OnceLock<Option<String>>,
    local: OnceLock<Arc<dyn Store>>,
}

impl Service {
    pub(crate) fn store(&self) -> Result<Arc<dyn Store>> {
        match self.shared_store()? {
            Some(shared) => Ok(shared),
            None => self.local_store(),
        }
    }

    /// The store, if it exists. Commands that only read use this, because they must not create one.
    pub(crate) fn existing_store(&self) -> Result<Option<Arc<dyn Store>>> {
        match self.shared_store()? {
            Some(shared) => Ok(Some(shared)),
            None if self.home.store().exists() => self.local_store().map(Some),
            None => blame_the_sandbox().map(|()| None),
        }
    }

    pub(crate) fn shared_store(&self) -> Result<Option<Arc<PgStore>>> {
        let Some(address) = self.store_address()? else { return Ok(None) };
        let mut opened = lock(&self.process.shared_stores.by_address);
        if !opened.contains_key(address) {
            opened.insert(address.to_owned(), Arc::new(PgStore::open(address, &self.home.store())?));
        }
        Ok(opened.get(address).cloned())
    }

    /// The SQLite store on this machine. Trust is always recorded here, because trust decides which store holds the
    /// runs.
    pub(crate) fn local_store(&self) -> Result<Arc<dyn Store>> {
        if let Some(store) = self.stores.local.get() {
            return Ok(store.clone());
        }
        let opened = self.home.create().and_then(|()| Ok(SqliteStore::open(&self.home.store())?));
        let store = Arc::new(opened.or_else(|error| blame_the_sandbox().and(Err(error)))?);
        Ok(self.stores.local.get_or_init(|| store).clone())
    }

    pub(crate) fn existing_local_store(&self) -> Result<Option<Arc<dyn Store>>> {
        if self.home.store().exists() { self.local_store().map(Some) } else { Ok(None) }
    }

    /// The value of `GREENRAIL_STORE` that makes a child process use the same store, whatever folder it starts in.
    pub(crate) fn store_for_child(&self) -> Result<&str> {
        Ok(self.store_address()?.unwrap_or(LOCAL_STORE))
    }

    fn store_address(&self) -> Result<Option<&str>> {
        if let Some(address) = self.stores.address.get() {
            return Ok(address.as_deref());
        }
        let repo = self.configured_repo();
        let address = self.with_config_files(repo.as_ref(), |inputs: ConfigSources| config::store_address(&inputs))?;
        Ok(self.stores.address.get_or_init(|| address).as_deref())
    }

    /// What [`greenrail_store::RunRow::repo`] is for this repository's runs.
    pub(crate) fn key_in_store(&self, repo: &Repo) -> Result<String> {
        Ok(if self.store_address()?.is_some() { self.process.shared_stores.shared_key(repo) } else { repo_key(repo) })
    }

    /// The same for a repository that is known by its [`repo_key`] and a checkout.
    pub(crate) fn key_in_store_of(&self, local_key: &str, checkout: &Path) -> Result<String> {
        Ok(if self.store_address()?.is_some() {
            self.process.shared_stores.shared_key_of(local_key, checkout)
        } else {
            local_key.to_owned()
        })
    }
}

impl SharedStores {
    /// The name in a shared store of the repository with this local name. If its checkout is gone, the local name is
    /// kept.
    pub(crate) fn shared_key_of(&self, local_key: &str, checkout: &Path) -> String {
        let found = || Repo::discover(checkout).ok().filter(|repo| repo_key(repo) == local_key);
        self.known_key(local_key)
            .or_else(|| found().as_ref().map(|repo| self.shared_key(repo)))
            .unwrap_or_else(|| local_key.to_owned())
    }

    fn known_key(&self, local_key: &str) -> Option<String> {
        lock(&self.repo_keys).get(local_key).cloned()
    }

    /// The name of a repository in a shared store, which is the same for every clone on any machine. It is the address
    /// of the origin if there is one. The first commit is only the second choice, because a shallow clone lacks it and
    /// a fork shares it.
    fn shared_key(&self, repo: &Repo) -> String {
        let local_key = repo_key(repo);
        let hosted = || NetworkAddress::parse(repo.origin_address()?).map(|address| address.identity());
        let first_commit =
            || repo.first_commit().or_log("find the first commit").map(|commit| format!("commit {commit}"));
        let Some(key) = self.known_key(&local_key).or_else(hosted).or_else(first_commit) else { return local_key };
        lock(&self.repo_keys).insert(local_key, key.clone());
        key
    }
}
