//! Reads the user's tags, branches and remotes for the `.git` folder of a workspace. Scripts use them, for example to
//! lint what has changed since `origin/main`.

use crate::{Repo, Result, invocation::split_at_credentials, refs::branch_ref, repo::branch_of};
use greenrail_types::{
    checkout::{Upstream, UserRefs, UserRemote},
    ids::Oid,
};

/// The names that scripts assume for a main branch.
const USUAL_BRANCHES: [&str; 4] = ["main", "master", "develop", "trunk"];

impl Repo {
    /// They are read only once, so that resetting a workspace does not have to start git for them.
    pub(crate) fn user_refs(&self) -> Result<&UserRefs> {
        if let Some(refs) = self.known_user_refs().get() {
            return Ok(refs);
        }
        let refs = self.read_user_refs()?;
        Ok(self.known_user_refs().get_or_init(|| refs))
    }

    /// Makes the workspaces of a worker's cache show these refs. The first call decides.
    pub fn adopt_user_refs(&self, refs: &UserRefs) {
        self.known_user_refs().get_or_init(|| refs.clone());
    }

    /// The main branches, for a worker on another machine. Each is moved back to its last commit in the history of
    /// `base`. That is enough to find what has changed since, and sends no other commit of the user's.
    pub fn refs_for_workers(&self, base: &Oid) -> Result<UserRefs> {
        let all = self.user_refs()?;
        let mut wanted: Vec<String> = all.symbolic.iter().map(|(_, target)| target.clone()).collect();
        wanted.extend(all.upstream.iter().map(|upstream| upstream.tracking_ref.clone()));
        for branch in USUAL_BRANCHES.into_iter().chain(all.current.as_deref()) {
            wanted.push(branch_ref(branch));
            wanted.extend(all.remotes.iter().map(|remote| format!("refs/remotes/{}/{branch}", remote.name)));
        }
        let mut refs = UserRefs { direct: Vec::new(), ..all.clone() };
        for (name, tip) in all.direct.iter().filter(|(name, _)| wanted.contains(name)) {
            refs.direct.extend(self.merge_base(base, tip)?.map(|shared| (name.clone(), shared)));
        }
        refs.symbolic.retain(|(_, target)| refs.direct.iter().any(|(name, _)| name == target));
        Ok(refs)
    }

    fn read_user_refs(&self) -> Result<UserRefs> {
        let format = "--format=%(refname)%00%(objectname)%00%(symref)%00%(if)%(HEAD)%(then)*%(upstream)%(end)";
        let listing = self.git().args(["for-each-ref", format, "refs/tags", "refs/heads", "refs/remotes"]).run()?;
        let mut refs = UserRefs { remotes: self.user_remotes(), ..UserRefs::default() };
        for entry in String::from_utf8_lossy(&listing).lines() {
            let [name, object, target, head] = entry.split('\0').collect::<Vec<_>>()[..] else { continue };
            if let Some(tracking_ref) = head.strip_prefix('*') {
                refs.current = branch_of(name.as_bytes());
                refs.upstream = refs.current.as_ref().and_then(|branch| self.upstream(branch, tracking_ref));
            }
            if is_run_branch(name) {
                continue;
            } else if target.is_empty() {
                refs.direct.push((name.to_owned(), object.parse()?));
            } else {
                refs.symbolic.push((name.to_owned(), target.to_owned()));
            }
        }
        Ok(refs)
    }

    fn upstream(&self, branch: &str, tracking_ref: &str) -> Option<Upstream> {
        // Git names no tracking ref if the branch's remote is an address, which may hold a token.
        if tracking_ref.is_empty() {
            return None;
        }
        let setting = |key| self.config().get(&format!("branch.{branch}.{key}")).map(str::to_owned);
        Some(Upstream { remote: setting("remote")?, merge: setting("merge")?, tracking_ref: tracking_ref.to_owned() })
    }

    fn user_remotes(&self) -> Vec<UserRemote> {
        let remote = |name: String| {
            let values = |wanted: &'static str| {
                let settings = self.config().section("remote");
                settings.filter(|(remote, key, _)| *remote == name && *key == wanted).map(|(.., value)| value).collect()
            };
            let urls: Vec<&str> = values("url");
            let url = without_credentials(urls.first()?);
            // A relative path starts at the user's checkout.
            let url = if url.contains(':') { url } else { self.root().join(url).to_string_lossy().into_owned() };
            let fetch = values("fetch").into_iter().map(str::to_owned).collect();
            Some(UserRemote { name, url, fetch })
        };
        self.remotes().into_iter().filter_map(remote).collect()
    }
}

/// Whether a ref is the branch of a run, here or on a remote.
fn is_run_branch(name: &str) -> bool {
    let on_remote = || Some(name.strip_prefix("refs/remotes/")?.split_once('/')?.1);
    name.strip_prefix("refs/heads/").or_else(on_remote).is_some_and(|branch| branch.starts_with("greenrail/"))
}

/// Drops the password and the query of a URL. The user goes too, because it may be a token, except for SSH.
fn without_credentials(url: &str) -> String {
    let url = match split_at_credentials(url) {
        Some((scheme, user, _)) if scheme.contains("ssh") && !user.contains(':') => url.to_owned(),
        Some((scheme, _, rest)) if scheme != "file" => format!("{scheme}://{rest}"),
        _ => url.to_owned(),
    };
    match url.split_once('?') {
        Some((address, _)) if address.starts_with("http") => address.to_owned(),
        _ => url,
    }
}
