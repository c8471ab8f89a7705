//! The system calls that exist only on macOS: listing and inspecting processes, and finding the user's folders. On
//! Linux this file can only be type-checked, not tested, so it holds as little logic as possible.

use super::{
    arguments::StartedWith,
    developer_tools::DeveloperTools,
    seatbelt::{SANDBOX_EXEC, Seatbelt},
};
use crate::{Policy, SetupReport};
use std::{
    collections::BTreeMap,
    ffi::{CStr, OsStr, OsString, c_int},
    fs, io,
    mem::MaybeUninit,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    process::Command,
    ptr,
};

use tracing::debug;

use crate::Process;

/// Folders under the user's cache folder that must be writable. Every keychain lookup locks a file in `mds`, and finds
/// nothing if it cannot. `clang` holds the modules that clang and Swift have compiled.
const CACHES: [&str; 2] = ["mds", "clang"];
/// A folder under the user's temporary folder. Apple's Foundation library puts a file here while it writes it
/// atomically.
const DRAFTS: &str = "TemporaryItems";

pub fn process_ids() -> io::Result<Vec<i32>> {
    let mut ids = vec![0; 2048];
    loop {
        let bytes = c_int::try_from(size_of_val(ids.as_slice())).map_err(io::Error::other)?;
        // SAFETY: the buffer has that many bytes.
        let count = unsafe { libc::proc_listallpids(ids.as_mut_ptr().cast(), bytes) };
        match usize::try_from(count) {
            Ok(0) | Err(_) => return Err(io::Error::last_os_error()),
            Ok(count) if count < ids.len() => {
                ids.truncate(count);
                return Ok(ids);
            }
            // A full buffer may have been too small.
            Ok(count) => ids.resize(count * 2, 0),
        }
    }
}

pub fn process(pid: i32) -> Option<Process> {
    // Process 0 is the kernel, and to `getsid` it means the caller.
    if pid <= 0 {
        return None;
    }
    // SAFETY: this is the structure of that flavour, and it holds only integers.
    let short: libc::proc_bsdshortinfo = unsafe { process_info(pid, libc::PROC_PIDT_SHORTBSDINFO) }?;
    // SAFETY: as above. It fails for another user's process, which we could not signal either.
    let full: Option<libc::proc_bsdinfo> = unsafe { process_info(pid, libc::PROC_PIDTBSDINFO) };
    Some(Process {
        pid,
        parent: short.pbsi_ppid.try_into().ok()?,
        // SAFETY: `getsid` takes no pointer. For a zombie it returns -1, which is no session.
        session: unsafe { libc::getsid(pid) },
        started: full.map_or(0, |full| full.pbi_start_tvsec * 1_000_000 + full.pbi_start_tvusec),
        dead: short.pbsi_status == libc::SZOMB,
        suspended: short.pbsi_status == libc::SSTOP,
    })
}

/// # Safety
/// `T` must be what the kernel writes for `flavour`.
unsafe fn process_info<T>(pid: i32, flavour: c_int) -> Option<T> {
    const ZOMBIES_TOO: u64 = 1;
    let mut info = MaybeUninit::<T>::zeroed();
    let bytes = c_int::try_from(size_of::<T>()).ok()?;
    // SAFETY: the buffer has that many bytes.
    let written = unsafe { libc::proc_pidinfo(pid, flavour, ZOMBIES_TOO, info.as_mut_ptr().cast(), bytes) };
    // SAFETY: the kernel has filled all of it.
    (written == bytes).then(|| unsafe { info.assume_init() })
}

pub fn first_argument(pid: i32) -> Option<String> {
    let block = argument_block(pid)?;
    Some(String::from_utf8_lossy(StartedWith::parse(&block)?.arguments.get(1)?).into_owned())
}

/// The kernel leaves out the variables of a program whose signature is marked as restricted.
pub fn has_variable(pid: i32, assignment: &str) -> bool {
    let block = argument_block(pid).unwrap_or_default();
    StartedWith::parse(&block).is_some_and(|started| started.variables.contains(&assignment.as_bytes()))
}

fn argument_block(pid: i32) -> Option<Vec<u8>> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid];
    let mut bytes = 0;
    // SAFETY: with no buffer, this only writes the size that is needed.
    if unsafe { libc::sysctl(name.as_mut_ptr(), 3, ptr::null_mut(), &raw mut bytes, ptr::null_mut(), 0) } != 0 {
        return None;
    }
    let mut block = vec![0_u8; bytes];
    // SAFETY: the buffer has that many bytes.
    if unsafe { libc::sysctl(name.as_mut_ptr(), 3, block.as_mut_ptr().cast(), &raw mut bytes, ptr::null_mut(), 0) } != 0
    {
        return None;
    }
    block.truncate(bytes);
    Some(block)
}

pub fn confine(command: &mut Command, policy: &Policy) -> io::Result<SetupReport> {
    Seatbelt { program: SANDBOX_EXEC.into(), user_temp: user_temp() }.wrap(command, policy);
    Ok(SetupReport::default())
}

pub fn always_writable() -> Vec<PathBuf> {
    let mut writable = Vec::from_iter(user_temp().map(|temp| temp.join(DRAFTS)));
    if let Some(cache) = user_folder(libc::_CS_DARWIN_USER_CACHE_DIR) {
        writable.extend(CACHES.map(|name| cache.join(name)));
    }
    for folder in &writable {
        // A sandbox can only allow what exists. What we cannot create, a tool could not have written to either.
        if let Err(error) = fs::create_dir(folder)
            && error.kind() != io::ErrorKind::AlreadyExists
        {
            debug!(?folder, %error, "could not create a folder that Apple's tools write to");
        }
    }
    writable.extend(["/dev/fd", "/dev/dtracehelper"].map(PathBuf::from));
    writable
}

pub fn adapt_to_sandbox(variables: &mut BTreeMap<OsString, OsString>, shims: &Path) -> io::Result<()> {
    DeveloperTools { user_temp: user_temp() }.adapt_to_sandbox(variables, shims)
}

fn user_temp() -> Option<PathBuf> {
    user_folder(libc::_CS_DARWIN_USER_TEMP_DIR)
}

/// One of the user's folders under `/var/folders`. Apple's tools ask for them like this, whatever `TMPDIR` says.
fn user_folder(name: c_int) -> Option<PathBuf> {
    let mut buffer = [0_u8; libc::PATH_MAX as usize];
    // SAFETY: the buffer has that many bytes.
    if unsafe { libc::confstr(name, buffer.as_mut_ptr().cast(), buffer.len()) } == 0 {
        return None;
    }
    fs::canonicalize(OsStr::from_bytes(CStr::from_bytes_until_nul(&buffer).ok()?.to_bytes())).ok()
}
