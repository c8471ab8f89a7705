#!/bin/sh
# Installs greenrail @VERSION@ for Linux or macOS, into ~/.local or the folder given as `--prefix DIR`.

# The shell runs nothing between these braces until it has read both, so a download that is cut off changes nothing.
{
set -eu

version='@VERSION@'
downloads='@DOWNLOADS@'
checksums='
@CHECKSUMS@'
from_source="Build greenrail from source, with Rust: cargo install --locked --git @REPOSITORY@ greenrail"

fail() {
    printf 'error: %s\n' "$1" >&2
    printf '%s\n' "$2" >&2
    exit 1
}

choose_prefix() {
    if [ $# -eq 0 ]; then
        [ -n "${HOME:-}" ] || fail "HOME is not set." "Name a folder with --prefix DIR."
        prefix=$HOME/.local
    elif [ $# -eq 2 ] && [ "$1" = --prefix ] && [ -n "$2" ]; then
        prefix=${2%/}
    else
        fail "cannot use the arguments: $*" "The only option is --prefix DIR. The default is ~/.local."
    fi
    case $prefix/ in
        /*) ;;
        *) prefix=$PWD/$prefix ;;
    esac
}

choose_platform() {
    system=$(uname -s)
    processor=$(uname -m)
    if [ "$processor" = arm64 ]; then
        processor=aarch64
    fi
    case $system in
        Linux)
            getconf GNU_LIBC_VERSION >/dev/null 2>&1 ||
                fail "the archives need glibc, and this system has another C library, such as musl." "$from_source"
            platform=$processor-unknown-linux-gnu
            ;;
        Darwin)
            # Under Rosetta, uname reports an Intel processor on Apple silicon.
            if [ "$(PATH=$PATH:/usr/sbin sysctl -n sysctl.proc_translated 2>/dev/null)" = 1 ]; then
                processor=aarch64
            fi
            platform=$processor-apple-darwin
            ;;
        *) fail "greenrail does not run on $system." "Use Linux or macOS. On Windows, run this script in WSL2." ;;
    esac
    archive=greenrail-$version-$platform.tar.gz
    expected=$(printf '%s\n' "$checksums" | awk -v archive="$archive" '$2 == archive { print $1 }')
    [ -n "$expected" ] || fail "greenrail $version has no archive for $platform." "$from_source"
}

need_programs() {
    # macOS has shasum, and Linux has sha256sum.
    if command -v sha256sum >/dev/null; then
        sha256() { sha256sum; }
    elif command -v shasum >/dev/null; then
        sha256() { shasum -a 256; }
    else
        fail "sha256sum is not installed." "Install it or shasum, and try again."
    fi
    for program in curl tar gzip; do
        command -v "$program" >/dev/null || fail "$program is not installed." "Install it, and try again."
    done
}

need_folder() {
    if ! mkdir -p "$1" || [ ! -w "$1" ]; then
        fail "cannot write to $1." "Nothing was installed. Choose a folder of your own with --prefix DIR."
    fi
}

# The work folder is beside the program, since a rename is atomic only within one file system.
enter_work_folder() {
    need_folder "$prefix/bin"
    work=$(mktemp -d "$prefix/bin/.greenrail.XXXXXX")
    trap 'cd / && rm -rf "$work"' EXIT
    trap 'exit 1' HUP INT TERM
    cd "$work"
}

download() {
    printf 'Downloading %s\n' "$downloads/$archive"
    curl --fail --silent --show-error --location --retry 2 --output "$archive" "$downloads/$archive" ||
        fail "cannot download $archive." "Nothing was installed. Check your network and free space, and try again."
    actual=$(sha256 <"$archive")
    [ "${actual%% *}" = "$expected" ] ||
        fail "$archive has the checksum ${actual%% *}, but should have $expected." \
            "Nothing was installed. Try again, and report it at @REPOSITORY@ if it happens twice."
}

unpack() {
    tar -xzf "$archive" --strip-components=1 ||
        fail "cannot unpack $archive." "Nothing was installed. Check the free space in $prefix, and try again."
    bin/greenrail --version >/dev/null ||
        fail "the program does not start here; this system may be too old for it." "Nothing was installed. $from_source"
}

# Every folder is checked before the first file moves, and the program moves last.
move_into_place() {
    [ ! -d "$prefix/bin/greenrail" ] || fail "$prefix/bin/greenrail is a folder." "Move it away, and try again."
    find share -type f >files
    sed 's|/[^/]*$||' files | sort -u >folders
    while IFS= read -r folder; do
        need_folder "$prefix/$folder"
    done <folders
    # A rename leaves a running greenrail its old file, where a copy would fail or crash it.
    echo bin/greenrail >>files
    while IFS= read -r file; do
        mv -f "$file" "$prefix/$file" ||
            fail "cannot write $prefix/$file." "The program was not replaced. Fix that, and try again."
    done <files
}

report() {
    printf 'Installed greenrail %s as %s\n' "$version" "$prefix/bin/greenrail"
    case :$PATH: in
        *:"$prefix/bin":* | *:"$prefix/bin/":*)
            if [ "$(command -v greenrail | tr -s /)" = "$(printf '%s' "$prefix/bin/greenrail" | tr -s /)" ]; then
                echo "Try it with: greenrail demo"
            else
                printf '%s comes first on your PATH. Remove it to use the new one.\n' "$(command -v greenrail)"
            fi
            ;;
        *)
            printf "%s is not on your PATH. Add this to your shell's profile, and open a new terminal:\n" "$prefix/bin"
            printf "  export PATH='%s':\"\$PATH\"\n" "$(printf '%s' "$prefix/bin" | sed "s/'/'\\\\''/g")"
            ;;
    esac
}

choose_prefix "$@"
choose_platform
need_programs
enter_work_folder
download
unpack
move_into_place
report
}
