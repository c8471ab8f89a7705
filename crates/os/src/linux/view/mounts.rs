//! Builds a view's tree of mounts, and makes it the root. This runs between fork and exec, so it must not log.
//!
//! The tree is put together in a file system in memory, the *stage*. Until the last step, every other path still leads
//! to the real machine.

use std::{
    env,
    ffi::{CString, OsStr},
    fs::{self, File, Permissions},
    io::{self, ErrorKind},
    os::unix::{
        ffi::OsStrExt,
        fs::{PermissionsExt, symlink},
    },
    path::{Path, PathBuf},
    ptr,
};

use libc::{MOUNT_ATTR_NODEV, MOUNT_ATTR_RDONLY, MS_BIND, MS_NODEV, MS_NOEXEC, MS_NOSUID, MS_REC, c_ulong};
use rustix::{
    fs::{CWD, FileType, Mode, mknodat},
    process::{geteuid, pivot_root},
};

use super::{
    cannot, check,
    layers::{Overlay, StandIn},
    plan::{Mount, Plan, is_socket},
};
use crate::in_layer;

struct Stage<'a> {
    plan: &'a Plan,
    dir: PathBuf,
    /// The view's root.
    root: PathBuf,
    /// The layer on top of the lower ones, which leaves out hidden files.
    left_out: PathBuf,
    /// The layer just above the real folders.
    stand_ins: PathBuf,
}

pub(super) fn build(plan: &Plan) -> io::Result<()> {
    let stage = Stage::new(plan).map_err(cannot("mount in a namespace"))?;
    stage.fill_layers().map_err(cannot("prepare the layers"))?;
    // Subfolders come first. The kernel logs a warning for an overlay whose changes go into the layer of a mounted one.
    let mut mounted = vec![false; plan.layers.overlays.len()];
    for (number, overlay) in plan.layers.overlays.iter().enumerate().rev() {
        match stage.mount_overlay(number, overlay) {
            Ok(()) => mounted[number] = true,
            Err(error) if overlay.is_required => return Err(cannot(format!("layer {}", overlay.dir.display()))(error)),
            Err(_) => {}
        }
    }
    for (number, (path, mount)) in plan.mounts.iter().enumerate() {
        let result = match mount {
            Mount::Overlay(number) if !mounted[*number] => Ok(()),
            Mount::Overlay(number) => stage.bind(&stage.dir.join(number.to_string()), path, Writes::Allowed),
            // Set-up may have removed the entry.
            Mount::SplitEntry if stage.find(path).is_none() => Ok(()),
            Mount::SplitEntry => stage.bind(path, path, Writes::Refused),
            Mount::Blank => stage.blank(path),
            Mount::Bind { from, writable: true } => stage.bind(from, path, Writes::Allowed),
            Mount::Bind { from, writable: false } => stage.bind(from, path, Writes::Refused),
            Mount::Merged { from, beneath } => stage
                .merge(&format!("merged-{number}"), from, std::slice::from_ref(beneath))
                .and_then(|merged| stage.bind(&merged, path, Writes::Allowed)),
        };
        // Other programs make and remove files all the while, above all in /tmp.
        let can_do_without = || match mount {
            Mount::Overlay(number) => !plan.layers.overlays[*number].is_required,
            Mount::SplitEntry => true,
            Mount::Blank => stage.find(path).is_none(),
            Mount::Bind { from, .. } => !from.exists(),
            Mount::Merged { .. } => false,
        };
        if let Err(error) = result
            && !can_do_without()
        {
            return Err(cannot(format!("mount {}", path.display()))(error));
        }
    }
    stage.mount_own_devices().map_err(cannot("mount /dev"))?;
    stage.mount_own_processes().map_err(cannot("mount /proc"))?;
    stage.make_root().map_err(cannot("change the root folder"))?;
    env::set_current_dir(&plan.start_in).map_err(cannot(format!("enter {}", plan.start_in.display())))
}

#[derive(Clone, Copy, PartialEq)]
enum Writes {
    Allowed,
    Refused,
}

impl<'a> Stage<'a> {
    /// Starts with a view in which nothing can be written, and no device opened.
    fn new(plan: &'a Plan) -> io::Result<Self> {
        let dir = plan.view.scratch.join("stage");
        fs::create_dir_all(&dir)?;
        // What the user mounts later would be writable if it appeared in the view.
        mount("", Path::new("/"), MS_REC | libc::MS_PRIVATE, b"")?;
        mount("tmpfs", &dir, MS_NOSUID, b"mode=755")?;
        mount("", &dir, libc::MS_UNBINDABLE, b"")?;
        let [root, left_out, stand_ins] = ["root", "left-out", "stand-ins"].map(|name| dir.join(name));
        for folder in [&root, &dir.join("empty")] {
            fs::create_dir(folder)?;
        }
        File::create(dir.join("blank"))?;
        bind(Path::new("/"), &root)?;
        restrict(&root, MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV)?;
        // A bind from the stage is needed later, now that the root has been copied without it.
        mount("", &dir, libc::MS_PRIVATE, b"")?;
        Ok(Self { plan, dir, root, left_out, stand_ins })
    }

    fn fill_layers(&self) -> io::Result<()> {
        for overlay in &self.plan.layers.overlays {
            make_folders_like(&overlay.dir, &self.stand_ins)?;
        }
        for (path, stand_in) in &self.plan.layers.stand_ins {
            let place = in_layer(&self.stand_ins, path);
            make_folders_like(path.parent().unwrap_or(path), &self.stand_ins)?;
            // A file that has gone meanwhile, or cannot be read, needs no stand-in.
            let _ = match stand_in {
                StandIn::Folder { mode } => make_folder(&place, *mode),
                StandIn::Copy => copy_with_time(path, &place),
                StandIn::Link => fs::read_link(path).and_then(|target| symlink(target, &place)),
                StandIn::MountPoint => make_mount_point(path, &place),
            };
        }
        for path in &self.plan.left_out {
            make_folders_like(path.parent().unwrap_or(path), &self.left_out)?;
            // To an overlay, the device 0 means that there is no such file.
            mknodat(CWD, in_layer(&self.left_out, path), FileType::CharacterDevice, Mode::empty(), 0)?;
        }
        Ok(())
    }

    /// Mounts the overlay in the stage, under its number.
    fn mount_overlay(&self, number: usize, overlay: &Overlay) -> io::Result<()> {
        let view = &self.plan.view;
        let layers = [&self.left_out].into_iter().chain(&view.lower).chain([&self.stand_ins]);
        let mut lower: Vec<PathBuf> = layers.filter_map(|layer| find_in(layer, &overlay.dir)).collect();
        lower.retain(|dir| dir.is_dir());
        if !overlay.is_split {
            lower.push(self.as_lower_layer(number, &overlay.dir)?);
        }
        let upper = in_layer(&view.upper, &overlay.dir);
        fs::create_dir_all(&view.upper)?;
        make_folders_like(&overlay.dir, &view.upper)?;
        fs::set_permissions(&upper, Permissions::from_mode(overlay.mode | 0o700))?;
        self.merge(&number.to_string(), &upper, &lower).map(drop)
    }

    /// Mounts an overlay of these folders in the stage, under `name`. Returns its path.
    fn merge(&self, name: &str, upper: &Path, lower: &[PathBuf]) -> io::Result<PathBuf> {
        let work = self.plan.view.scratch.join(name);
        let place = self.dir.join(name);
        fs::create_dir(&work)?;
        fs::create_dir(&place)?;
        // Without `volatile`, unmounting would wait until the whole disk is synced.
        let options = [
            b"userxattr,volatile,index=off,lowerdir=".to_vec(),
            lower.iter().map(|dir| escaped(dir)).collect::<Vec<_>>().join(&b':'),
            [b",upperdir=".to_vec(), escaped(upper), b",workdir=".to_vec(), escaped(&work)].concat(),
        ];
        mount("overlay", &place, MS_NOSUID | MS_NODEV, &options.concat())?;
        // The kernel leaves folders there that nobody may enter, so `rm -r` would fail on them.
        for folder in ["work", "work/incompat", "work/incompat/volatile"] {
            let _ = fs::set_permissions(work.join(folder), Permissions::from_mode(0o700));
        }
        Ok(place)
    }

    /// One lower layer may not lie inside another, but ours are usually in the home folder. Seen through an overlay of
    /// its own, that folder counts as another file system.
    fn as_lower_layer(&self, number: usize, dir: &Path) -> io::Result<PathBuf> {
        if !self.plan.view.lower.iter().any(|layer| layer.starts_with(dir) && layer.exists()) {
            return Ok(dir.to_owned());
        }
        let place = self.dir.join(format!("{number}-real"));
        fs::create_dir(&place)?;
        let options = [b"userxattr,lowerdir=".to_vec(), escaped(dir), b":".to_vec(), escaped(&self.dir.join("empty"))];
        mount("overlay", &place, libc::MS_RDONLY, &options.concat())?;
        Ok(place)
    }

    fn find(&self, path: &Path) -> Option<PathBuf> {
        find_in(&self.root, path)
    }

    fn bind(&self, from: &Path, to: &Path, writes: Writes) -> io::Result<()> {
        from.metadata()?;
        let mut place = self.root.clone();
        for name in to.iter().skip(1) {
            place.push(name);
            match place.symlink_metadata() {
                Ok(found) if found.is_symlink() => return Err(io::Error::other("a symbolic link is in the way")),
                Ok(_) => {}
                Err(_) if place == in_layer(&self.root, to) => make_mount_point(from, &place)?,
                Err(_) => fs::create_dir(&place)?,
            }
        }
        bind(from, &place)?;
        if writes == Writes::Refused { restrict(&place, MOUNT_ATTR_RDONLY) } else { Ok(()) }
    }

    /// A blank folder can be written to, because tools expect that of their own folders.
    fn blank(&self, path: &Path) -> io::Result<()> {
        match self.find(path) {
            Some(place) if place.is_dir() => mount("tmpfs", &place, MS_NOSUID | MS_NODEV, b"mode=700"),
            Some(_) => self.bind(&self.dir.join("blank"), path, Writes::Refused),
            None => Ok(()),
        }
    }

    /// Shared memory and terminals that no other program has.
    fn mount_own_devices(&self) -> io::Result<()> {
        let is_in_use =
            |dir: &str| self.plan.mounts.iter().any(|(path, _)| path.starts_with(dir) && path != Path::new(dir));
        if let Some(place) = self.find(Path::new("/dev/shm"))
            && !is_in_use("/dev/shm")
        {
            mount("tmpfs", &place, MS_NOSUID | MS_NODEV, b"mode=1777")?;
        }
        let Some(terminals) = self.find(Path::new("/dev/pts")) else { return Ok(()) };
        mount("devpts", &terminals, MS_NOSUID | MS_NOEXEC, b"newinstance,ptmxmode=0666,mode=620")?;
        self.find(Path::new("/dev/ptmx")).map_or(Ok(()), |place| bind(&terminals.join("ptmx"), &place))
    }

    fn mount_own_processes(&self) -> io::Result<()> {
        let proc = self.root.join("proc");
        mount("proc", &proc, MS_NOSUID | MS_NODEV | MS_NOEXEC, b"")?;
        // Root may change the kernel's settings even without a capability.
        if geteuid().is_root() {
            for place in ["sys", "sysrq-trigger"].map(|name| proc.join(name)).iter().filter(|place| place.exists()) {
                bind(place, place)?;
                restrict(place, MOUNT_ATTR_RDONLY)?;
            }
        }
        Ok(())
    }

    fn make_root(&self) -> io::Result<()> {
        env::set_current_dir(&self.root)?;
        // This leaves the old root mounted on top of the new one, from where it is then removed.
        pivot_root(".", ".")?;
        // SAFETY: the path is a C string.
        check(unsafe { libc::umount2(c".".as_ptr(), libc::MNT_DETACH) }).map(drop)
    }
}

/// Where `path` is under `root`, if it exists there and no symbolic link is on the way. A program may have put a link
/// there, and until the root changes it would lead to the real machine.
fn find_in(root: &Path, path: &Path) -> Option<PathBuf> {
    let mut place = root.to_owned();
    for name in path.iter().skip(1) {
        place.push(name);
        place.symlink_metadata().ok().filter(|found| !found.is_symlink())?;
    }
    Some(place)
}

/// Makes `dir` and the folders above it in a layer, with the modes of the real ones, since a layer's modes are shown.
fn make_folders_like(dir: &Path, layer: &Path) -> io::Result<()> {
    let place = in_layer(layer, dir);
    match place.symlink_metadata() {
        Ok(found) if found.is_dir() && find_in(layer, dir).is_some() => return Ok(()),
        Ok(_) => return Err(ErrorKind::NotADirectory.into()),
        Err(_) => {}
    }
    dir.parent().map_or(Ok(()), |parent| make_folders_like(parent, layer))?;
    make_folder(&place, dir.metadata().map_or(0o700, |found| found.permissions().mode()))
}

fn make_folder(place: &Path, mode: u32) -> io::Result<()> {
    fs::create_dir(place)?;
    fs::set_permissions(place, Permissions::from_mode(mode | 0o700))
}

fn make_mount_point(source: &Path, place: &Path) -> io::Result<()> {
    if source.is_dir() {
        return fs::create_dir(place);
    }
    // Git overlooks a socket, in case the place is in a workspace.
    let kind = if is_socket(source) { FileType::Socket } else { FileType::RegularFile };
    Ok(mknodat(CWD, place, kind, Mode::RUSR | Mode::WUSR, 0)?)
}

fn copy_with_time(from: &Path, to: &Path) -> io::Result<()> {
    fs::copy(from, to)?;
    File::open(to)?.set_modified(from.metadata()?.modified()?)
}

/// A path in an overlay's options, where commas and colons are separators.
fn escaped(path: &Path) -> Vec<u8> {
    let mut text = Vec::new();
    for &byte in path.as_os_str().as_bytes() {
        if b"\\,:".contains(&byte) {
            text.push(b'\\');
        }
        text.push(byte);
    }
    text
}

fn c_string(text: impl AsRef<OsStr>) -> io::Result<CString> {
    Ok(CString::new(text.as_ref().as_bytes())?)
}

fn mount(kind: &str, place: &Path, flags: c_ulong, options: &[u8]) -> io::Result<()> {
    let kind = c_string(kind)?;
    let place = c_string(place)?;
    let options = CString::new(options)?;
    // SAFETY: all are C strings that outlive the call.
    check(unsafe { libc::mount(kind.as_ptr(), place.as_ptr(), kind.as_ptr(), flags, options.as_ptr().cast()) })
        .map(drop)
}

fn bind(from: &Path, place: &Path) -> io::Result<()> {
    let from = c_string(from)?;
    let place = c_string(place)?;
    // SAFETY: both are C strings that outlive the call, and a bind takes no kind and no options.
    check(unsafe { libc::mount(from.as_ptr(), place.as_ptr(), ptr::null(), MS_BIND | MS_REC, ptr::null()) }).map(drop)
}

/// Sets attributes on a mount and all below it.
fn restrict(place: &Path, attributes: u64) -> io::Result<()> {
    let place = c_string(place)?;
    let change = libc::mount_attr { attr_set: attributes, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let size = size_of_val(&change);
    // SAFETY: the path is a C string, and `change` has the size that is given. Both outlive the call.
    check(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            place.as_ptr(),
            libc::AT_RECURSIVE,
            &raw const change,
            size,
        )
    })
    .map(drop)
}
