"""A plugin for pytest. Under xdist the controller records, and the workers choose."""

import os
import re
from contextlib import suppress
from itertools import compress
from typing import Any, Dict, List, Optional

from .record import ROOT, Record, Selection, name_of, name_of_unloaded, relative, silent, stem

FAILED = 1
NO_TESTS_COLLECTED = 5
ASSERTION = re.compile(r"assert |[\w.]*AssertionError|Failed: (?!Timeout)")


def install(module: Any) -> None:
    prepare = module._prepareconfig

    def prepare_with_plugin(*args: Any, **options: Any) -> Any:
        try:
            config = prepare(*args, **options)
        except module.ConftestImportFailure:
            record_broken_conftest()
            raise
        register(config)
        return config

    module._prepareconfig = prepare_with_plugin


@silent
def record_broken_conftest() -> None:
    if not Record.is_nested():
        record = Record()
        record.add("load_error")
        record.close()


@silent
def register(config: Any) -> None:
    if Record.is_open or (Record.is_nested() and "PYTEST_XDIST_WORKER" not in os.environ):
        return
    plugin = Plugin(config)
    config.pluginmanager.register(plugin, "greenrail")
    if config.pluginmanager.hasplugin("xdist"):
        config.pluginmanager.register(TellWorkers(plugin))
    if plugin.selection.kind == "only" and int(__import__("pytest").__version__.split(".")[0]) >= 7:
        config.pluginmanager.register(SkipOtherFiles(plugin))


class Plugin:
    def __init__(self, config: Any) -> None:
        self.config = config
        self.selection = Selection()
        self.record: Optional[Record] = None
        self.files: Dict[str, str] = {}
        self.known_load_errors = 0
        self.root = str(getattr(config, "rootpath", None) or config.rootdir)

    def chooses(self) -> bool:
        is_worker = "greenrail" in getattr(self.config, "workerinput", {})
        return self.selection.kind != "all" and (self.record is not None or is_worker)

    def file(self, path: str) -> str:
        if path not in self.files:
            self.files[path] = relative(os.path.join(self.root, path))
        return self.files[path]

    def name(self, node_id: str) -> str:
        path, _, title = node_id.partition("::")
        return name_of(self.file(path), title or os.path.basename(path))

    @silent
    def pytest_configure(self) -> None:
        option = self.config.option
        only_informs = ("collectonly", "help", "markers", "showfixtures", "setuponly", "setupplan")
        if not Record.is_nested() and not any(getattr(option, name, False) for name in only_informs):
            self.record = Record()
            # An old failure must not hide the other tests.
            option.maxfail = 0
            option.continue_on_collection_errors = True
            # The workers of xdist need the hook only to choose.
            if not self.chooses():
                self.record.hide_from_children()

    @silent
    def pytest_unconfigure(self) -> None:
        if self.record:
            self.record.close()

    @silent
    def pytest_collection_modifyitems(self, items: List[Any]) -> None:
        if not self.chooses():
            return
        is_kept = [self.selection.keeps(self.name(it.nodeid), self.file(it.location[0])) for it in items]
        if self.selection.kind == "only":
            items[:] = compress(items, is_kept)
            return
        # A known failure still runs, since a threshold of coverage may count on it.
        for item, kept in zip(items, is_kept):
            if not kept:
                item.add_marker(__import__("pytest").mark.xfail(reason="a known failure", strict=False))

    @silent
    def pytest_collectreport(self, report: Any) -> None:
        if self.record and report.failed:
            path = report.nodeid.partition("::")[0]
            file = self.file(path) if path.endswith(".py") else ""
            if self.selection.kind == "except" and name_of_unloaded(file) in self.selection.names:
                self.known_load_errors += 1
            else:
                self.record.add("load_error", file, report.longreprtext)

    @silent
    def pytest_runtest_logreport(self, report: Any) -> None:
        if not self.record:
            return
        name = self.name(report.nodeid)
        if report.failed:
            self.record.add(kind_of_failure(report), name, describe(report))
        elif report.skipped or hasattr(report, "wasxfail"):
            self.record.add("skipped", name)
        elif report.passed and report.when == "setup":
            self.record.add("started", name)
        # The pass of a subtest, which has a context, says nothing of the whole test.
        elif report.passed and report.when == "call" and not hasattr(report, "context"):
            self.record.add("passed", name)

    @silent
    def pytest_sessionfinish(self, session: Any) -> None:
        only_known_files_failed = 0 < self.known_load_errors == session.testsfailed and session.exitstatus == FAILED
        # Finding no test must not stop the check before its later steps. greenrail itself judges an empty suite.
        if only_known_files_failed or (self.record and session.exitstatus == NO_TESTS_COLLECTED):
            session.exitstatus = 0


class TellWorkers:
    def __init__(self, plugin: Plugin) -> None:
        self.plugin = plugin

    @silent
    def pytest_configure_node(self, node: Any) -> None:
        if self.plugin.record:
            node.workerinput["greenrail"] = True

    setattr(pytest_configure_node, "pytest_impl", {"optionalhook": True})


class SkipOtherFiles:
    """Saves the time to import files that hold no chosen test."""

    def __init__(self, plugin: Plugin) -> None:
        self.plugin = plugin
        files = [file for file in plugin.selection.files if file.endswith(".py")]
        # Another file may inherit the tests that are written in one of these.
        self.modules_with_tests = [stem(file) for file in files if "def test" in text_of(os.path.join(ROOT, file))]

    @silent
    def pytest_ignore_collect(self, collection_path: Any) -> Optional[bool]:
        if not self.plugin.chooses() or collection_path.suffix != ".py" or collection_path.name == "__init__.py":
            return None
        if relative(collection_path) in self.plugin.selection.concerned_files:
            return None
        text = text_of(str(collection_path))
        return None if any(module in text for module in self.modules_with_tests) else True


def text_of(path: str) -> str:
    with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
        return file.read()
    return ""


def kind_of_failure(report: Any) -> str:
    if report.when != "call":
        return "crashed"
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash is None:
        # A doctest, a strict xfail, or another plugin's kind of test.
        return "crashed" if "UNEXPECTED EXCEPTION" in report.longreprtext else "failed"
    return "failed" if ASSERTION.match(crash.message) else "crashed"


def describe(report: Any) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    text = str(report.longreprtext)
    if crash is None:
        return text
    return "{}:{}: {}\n\n{}".format(crash.path, crash.lineno, crash.message[:600], text)
