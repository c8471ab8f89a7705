//! Opening the store that the settings name, and what a repository is called in it.

use crate::{
    error::Result,
    log::OrLog,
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

/// A service settles on its store when it first needs it, and hands that on to those made from it.
#[derive(Clone, Default)]
pub(crate) struct Stores {
    address: OnceLock<Option<String>>,
    local: OnceLock<Arc<dyn Store>>,
}

impl Service {
    pub(crate) fn store(&self) -> Result<Arc<dyn Store>> {
        self.shared_store()?.map_or_else(|| self.local_store(), |shared| Ok(shared))
    }

    /// For reading, which must not create a store on this machine.
    pub(crate) fn existing_store(&self) -> Result<Option<Arc<dyn Store>>> {
        self.shared_store()?.map_or_else(|| self.existing_local_store(), |shared| Ok(Some(shared)))
    }

    pub(crate) fn shared_store(&self) -> Result<Option<Arc<PgStore>>> {
        let Some(address) = self.store_address()? else { return Ok(None) };
        let mut opened = lock(&self.process.shared_stores.by_address);
        if !opened.contains_key(address) {
            opened.insert(address.to_owned(), Arc::new(PgStore::open(address, &self.home.store())?));
        }
        Ok(opened.get(address).cloned())
    }

    /// It holds trust whichever store holds the runs, since trust decides which that is.
    pub(crate) fn local_store(&self) -> Result<Arc<dyn Store>> {
        if let Some(store) = self.stores.local.get() {
            return Ok(store.clone());
        }
        self.home.create()?;
        let store = Arc::new(SqliteStore::open(&self.home.store())?);
        Ok(self.stores.local.get_or_init(|| store).clone())
    }

    pub(crate) fn existing_local_store(&self) -> Result<Option<Arc<dyn Store>>> {
        self.home.store().exists().then(|| self.local_store()).transpose()
    }

    /// The value of `GREENRAIL_STORE` that gives another process this store, wherever that starts.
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
    /// One whose checkout is gone keeps its path.
    pub(crate) fn shared_key_of(&self, local_key: &str, checkout: &Path) -> String {
        let found = || Repo::discover(checkout).ok().filter(|repo| repo_key(repo) == local_key);
        self.known_key(local_key)
            .or_else(|| found().as_ref().map(|repo| self.shared_key(repo)))
            .unwrap_or_else(|| local_key.to_owned())
    }

    fn known_key(&self, local_key: &str) -> Option<String> {
        lock(&self.repo_keys).get(local_key).cloned()
    }

    /// The same for every clone, on any machine: where it comes from on the network or else its first commit, which a
    /// shallow clone lacks and a fork shares.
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
