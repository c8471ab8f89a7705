# Reads the list of a libtest program's tests. Writes to RECORD the workspace's folder, and then each chosen test with
# its full name. Prints the arguments that choose those tests, or nothing if all are to run.

# A path from the file of dependencies, as a path within the repository.
function relative(path) {
    if (path !~ /^\//) path = workspace "/" path
    while (sub(/\/[^\/.][^\/]*\/\.\.\//, "/", path)) {}
    return index(path, root) == 1 ? substr(path, length(root) + 1) : ""
}

function exists(path,    line, found) {
    found = (getline line < path) >= 0
    close(path)
    return found
}

function declares_tests(path,    line, found) {
    while (!found && (getline line < path) > 0) found = line ~ /#\[.*test|test[a-z_]*!/
    close(path)
    return found
}

# Follows a test's modules through the program's files, and returns the last file and the rest of the name.
function full_name(test,    file, folder, end, module) {
    file = main_file
    folder = main_file
    sub(/[^\/]*$/, "", folder)
    while ((end = index(test, "::")) > 0) {
        module = substr(test, 1, end - 1)
        sub(/^r#/, "", module)
        if ((folder module ".rs") in sources) file = folder module ".rs"
        else if ((folder module "/mod.rs") in sources) file = folder module "/mod.rs"
        else break
        folder = folder module "/"
        test = substr(test, end + 2)
    }
    has_tests[file] = 1
    return file "::" test
}

BEGIN {
    MAX_ARGUMENT_BYTES = 500000
    root = ENVIRON["GREENRAIL_ROOT"] "/"
    selection = ENVIRON["GREENRAIL_RECORDS"] "/selection.txt"
    getline kind < selection
    while ((getline line < selection) > 0) listed[line] = 1

    getline line < ENVIRON["SOURCES"]
    gsub(/\\ /, "\001", line)
    count = split(substr(line, index(line, ": ") + 2), paths, " ")
    for (i = 1; i <= count; i++) gsub(/\001/, " ", paths[i])
    # The paths start at the workspace, which is the package's folder or one above it.
    workspace = ENVIRON["HERE"]
    while (paths[1] !~ /^\// && workspace != "" && !exists(workspace "/" paths[1])) sub(/\/[^\/]*$/, "", workspace)
    for (i = 1; i <= count; i++) sources[relative(paths[i])] = 1
    main_file = relative(paths[1])
}

sub(/: (test|benchmark)$/, "") {
    tests[++total] = $0
    names[total] = full_name($0)
    if ($0 ~ /[ \t]/) kind = "all"
}

END {
    if (main_file == "") exit 1
    # The tests of a file that came in through `#[path]` or `include!` cannot be told from the others.
    for (file in sources) {
        if (kind == "only" && ("file " file) in listed && !(file in has_tests) && declares_tests(root file)) kind = "all"
    }
    for (i = 1; i <= total; i++) {
        is_listed = ("name " names[i]) in listed || ("file " substr(names[i], 1, index(names[i], "::") - 1)) in listed
        if (kind != "all" && is_listed != (kind == "only")) {
            left_out[i] = 1
            chooses = 1
        } else bytes += length(tests[i]) + 9
    }
    if (bytes > MAX_ARGUMENT_BYTES) chooses = 0

    print workspace > ENVIRON["RECORD"]
    # No test is called `::`. Without a filter, all would run.
    if (chooses) print "--exact ::"
    for (i = 1; i <= total; i++) {
        if (chooses && i in left_out) continue
        print tests[i] "\t" names[i] > ENVIRON["RECORD"]
        if (chooses) print tests[i]
    }
}
