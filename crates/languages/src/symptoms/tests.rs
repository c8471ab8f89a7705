use super::{Symptom::*, *};

#[track_caller]
fn assert_all(outputs: &[&str], expected: Symptom) {
    for output in outputs {
        assert_eq!(find(output).first(), Some(&expected), "{output}");
    }
}

#[test]
fn programs_that_are_not_installed() {
    let outputs = [
        "sh: 1: jq: not found",
        "./test.sh: 4: exec: jq: not found\r\n",
        "bash: line 1: jq: command not found",
        "zsh:1: command not found: jq",
        "env: ‘jq’: No such file or directory",
        "/usr/bin/env: 'jq': No such file or directory",
        "jq x\nmake: jq: No such file or directory\nmake: *** [Makefile:2: all] Error 127",
        "\x1b[31mError: spawn jq\x1b[0m ENOENT",
        "subprocess.py\", line 1837, in _execute_child\n    raise child_exception_type(errno_num, err_msg, err_filename)\n\
         FileNotFoundError: [Errno 2] No such file or directory: 'jq'",
        "/usr/bin/python3: No module named jq",
        "exec: \"jq\": executable file not found in $PATH",
        "java.io.IOException: Cannot run program \"jq\": error=2, No such file or directory",
    ];
    assert_all(&outputs, MissingProgram("jq".into()));
    assert_all(&["error: no such command: `nextest`"], MissingProgram("cargo-nextest".into()));
}

#[test]
fn refused_paths() {
    let outputs = [
        "touch: cannot touch '/opt/my app/x': Read-only file system",
        "mkdir: cannot create directory ‘/opt/my app/x’: Permission denied",
        "sh: 1: cannot create /opt/my app/x: Read-only file system",
        "/work/run.sh: line 3: /opt/my app/x: Permission denied",
        "OSError: [Errno 30] Read-only file system: '/opt/my app/x'",
        "Error: EROFS: read-only file system, mkdir '/opt/my app/x'",
        "error: failed to create directory `/opt/my app/x`\n\nCaused by:\n  Permission denied (os error 13)",
        "java.io.FileNotFoundException: /opt/my app/x (Permission denied)",
        "java.nio.file.AccessDeniedException: /opt/my app/x",
        "open /opt/my app/x: operation not permitted",
    ];
    assert_all(&outputs, Refused("/opt/my app/x".into()));
}

#[test]
fn services_that_are_down() {
    let down = |service, address: Option<&str>| ServiceDown { service, address: address.map(str::to_owned) };
    let postgres = [
        "psql: error: connection to server at \"127.0.0.1\", port 5432 failed: Connection refused",
        "dial tcp 127.0.0.1:5432: connect: connection refused",
    ];
    assert_all(&postgres, down(Some("PostgreSQL"), Some("127.0.0.1:5432")));
    let socket = "psql: error: connection to server on socket \"/run/.s.PGSQL.5432\" failed: No such file or directory";
    assert_all(&[socket], down(Some("PostgreSQL"), None));
    let redis = [
        "Error: connect ECONNREFUSED 127.0.0.1:6379",
        "curl: (7) Failed to connect to 127.0.0.1 port 6379 after 0 ms: Couldn't connect to server",
    ];
    assert_all(&redis, down(Some("Redis"), Some("127.0.0.1:6379")));
    assert_all(&["ConnectionRefusedError: [Errno 111] Connection refused"], down(None, None));
    let docker = "Cannot connect to the Docker daemon at unix:///run/docker.sock. Is the docker daemon running?";
    assert_all(&[docker, "Error: connect ECONNREFUSED /run/docker.sock"], NoContainerEngine);
}

#[test]
fn registries_that_cannot_be_reached() {
    let outputs = [
        "npm error request to https://r.invalid/x failed, reason: getaddrinfo EAI_AGAIN r.invalid",
        "fatal: unable to access 'https://r.invalid/x/': Could not resolve host: r.invalid",
        "Caused by:\n  [6] Could not resolve hostname (Could not resolve host: r.invalid)",
    ];
    assert_all(&outputs, HostUnreachable(Some("r.invalid".into())));
    let pip = "Failed to establish a new connection: [Errno -3] Temporary failure in name resolution')': /simple/x/";
    assert_all(&[pip], HostUnreachable(None));
}

#[test]
fn what_a_build_lacks() {
    let header = "a.c:1:10: fatal error: libpq-fe.h: No such file or directory\n    1 | #include <libpq-fe.h>";
    assert_all(&[header], MissingDevelopmentFile("libpq-fe.h".into()));
    assert_all(&["/usr/bin/ld: cannot find -lssl: No such file or directory"], MissingDevelopmentFile("-lssl".into()));
    assert_all(&["Package ssl was not found in the pkg-config search path."], MissingDevelopmentFile("ssl".into()));
    let shared = [
        "./b: error while loading shared libraries: libf.so.1: cannot open shared object file: No such file or directory",
        "OSError: libf.so.1: cannot open shared object file: No such file or directory",
    ];
    assert_all(&shared, MissingSharedLibrary("libf.so.1".into()));
    assert_all(&["dd: error writing 'x': No space left on device"], DiskFull);
    for line in ["c@0.1.0 requires rustc 1.200", r#"npm error notsup Required: {"node":">=99"}"#] {
        assert_all(&[&format!("error\n  {line}\n")], WrongToolchain(line.into()));
    }
    let paths = [
        "  failed to load source for dependency `shared`\n\nCaused by:\n  unable to update ../shared\n\nCaused by:\n  \
         failed to read `../shared/Cargo.toml`\n\nCaused by:\n  No such file or directory (os error 2)",
        "ERROR: ../shared is not a valid editable requirement. It should either be a path to a local project",
        "Hint: It looks like a path. File '../shared' does not exist.",
    ];
    assert_all(&paths, MissingPathDependency("../shared".into()));
    assert_all(&["git@example.com: Permission denied (publickey)."], NoCredentials(Login::Ssh));
}

#[test]
fn faults_of_the_code_are_no_symptoms() {
    for output in [
        "AssertionError: expected 404: not found",
        "FAILED tests/test_users.py::test_get - KeyError: user: not found",
        "FileNotFoundError: [Errno 2] No such file or directory: 'fixture.json'",
        "sh: 1: ./scripts/new.sh: not found",
        "/work/run.sh: line 3: out.txt: Permission denied",
        "a.c:1:10: fatal error: parser.h: No such file or directory\n    1 | #include \"parser.h\"",
        "make: *** No rule to make target 'lint'.  Stop.",
        "npm warn EBADENGINE   required: { node: '>=99' },",
        "assert response.text == 'Permission denied'",
        "-- Could NOT find Doxygen (missing: DOXYGEN_EXECUTABLE)",
    ] {
        assert_eq!(find(output), [], "{output}");
    }
}
