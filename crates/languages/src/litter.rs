//! Recognises the files that editors, interpreters and compilers leave behind, and that nobody means to commit.

/// How much of a file tells whether it is compiled.
pub const START_BYTES: u64 = 1024;

const NAMES: &str = "nohup.out .DS_Store Thumbs.db debug.log npm-debug.log yarn-error.log pnpm-debug.log .coverage";
const ENDINGS: &str = ".bak .backup .orig .rej .swp .swo .tmp ~ # .pyc .pyo .stackdump";
/// These mark litter only on a copy of a tracked file. `sed -i -e` leaves the last on macOS.
const COPY_ENDINGS: &str = ".old .save .new .copy .original -e";
const FOLDERS: &str = "__pycache__ .pytest_cache .mypy_cache .ruff_cache";
/// Tests may need any kind of file as their input.
const TEST_DATA: &str = "fixtures fixture __fixtures__ testdata test_data test-data test-fixtures";

/// Whether a new file is litter. `start` is the beginning of its content, and `neighbours` are the paths of the base.
/// A kind of file that the project already tracks in that folder is not.
pub fn is_litter<'a>(path: &str, start: &[u8], neighbours: impl FnOnce() -> Vec<&'a str>) -> bool {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let is_in = |folders: &str| folder.split('/').any(|part| folders.split(' ').any(|it| it == part));
    if is_in(FOLDERS) {
        return true;
    }
    if is_in(TEST_DATA) || (is_in("test tests spec") && is_in("data resources assets")) {
        return false;
    }
    if let Some(original) = COPY_ENDINGS.split(' ').find_map(|ending| path.strip_suffix(ending)) {
        return neighbours().contains(&original);
    }
    let unnumbered = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.').to_lowercase();
    let ending = ENDINGS.split(' ').find(|ending| unnumbered.ends_with(ending));
    let has_name = NAMES.split(' ').any(|it| it == name);
    if ending.is_none() && !has_name && !is_compiled(start) {
        return false;
    }
    let Some(ending) = ending.or_else(|| name.rfind('.').map(|dot| &name[dot..])) else { return true };
    let is_like_it = |other: &&str| other.ends_with(ending) && other.rsplit_once('/').map_or("", |it| it.0) == folder;
    has_name || !neighbours().iter().any(is_like_it)
}

/// ELF, Mach-O, a Java class, or a Windows program. Object files and core dumps begin in the same ways.
fn is_compiled(start: &[u8]) -> bool {
    let marks: [&[u8]; 4] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];
    marks.iter().any(|mark| start.starts_with(mark))
        || (start.starts_with(b"MZ") && start.windows(4).any(|bytes| bytes == b"PE\0\0"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn litter_is_told_by_name_or_content_unless_the_project_keeps_such_files() {
        let base = || vec!["lib/old.so", "patches/a.orig", "x.out"];
        for path in ["a.py.bak", "src/nohup.out", "a/__pycache__/b.txt", "b.pyc", "main.c~", "fixtures/__pycache__/a"] {
            assert!(is_litter(path, b"text", base), "{path}");
        }
        for path in ["src/main/resources/a.BAK", "a.py.bak2", "#a.py#", "out.tmp", "x.out.old", "x.out-e"] {
            assert!(is_litter(path, b"text", base), "{path}");
        }
        for path in ["scratch", "src/Main.class", "core.123"] {
            assert!(is_litter(path, b"\x7fELF\x02", base), "{path}");
        }
        for path in
            ["bakery.py", "core", "tests/fixtures/a.bak", "patches/b.orig", "logo.png", "tests/data/a.bak", "api.old"]
        {
            assert!(!is_litter(path, b"MZ is no program", base), "{path}");
        }
        assert!(!is_litter("lib/new.so", b"\x7fELF", base) && !is_litter("testdata/hello", b"\x7fELF", base));
    }
}
