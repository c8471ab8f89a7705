"""Watches the outermost suite of unittest, whichever runner runs it."""

import os
import sys
import traceback
from functools import lru_cache
from typing import Any, Callable, Dict, Iterator, List, Optional

from .record import Record, Selection, name_of, name_of_unloaded, relative, silent, stem


def install(module: Any) -> None:
    run = module.TestSuite.run

    def run_and_record(suite: Any, result: Any, *args: Any, **options: Any) -> Any:
        watcher = None if Record.is_nested() else start_watching(suite, result)
        try:
            return run(suite, result, *args, **options)
        finally:
            if watcher:
                watcher.stop()

    module.TestSuite.run = run_and_record


@silent
def start_watching(suite: Any, result: Any) -> "Watcher":
    selection = Selection()
    # An old failure must not hide the other tests.
    result.failfast = False
    if selection.kind != "all":
        had_tests = any(True for _ in tests_in(suite))
        choose(suite, selection)
        if had_tests and not any(True for _ in tests_in(suite)):
            # Since Python 3.12 a run of no tests fails, which would stop a script before its next runner.
            result.testsRun += 1
    return Watcher(suite, result)


def tests_in(suite: Any) -> Iterator[Any]:
    for test in suite._tests:
        if hasattr(test, "_tests"):
            yield from tests_in(test)
        elif test is not None:
            yield test


def choose(suite: Any, selection: Selection) -> None:
    kept = []
    for test in suite._tests:
        if hasattr(test, "_tests"):
            choose(test, selection)
            kept.append(test)
        elif is_chosen(test, selection):
            kept.append(test)
    suite._tests = kept


def is_chosen(test: Any, selection: Selection) -> bool:
    if stands_for_a_module(test):
        if selection.kind != "only":
            return name_of_unloaded(file_of_stand_in(test)) not in selection.names
        module = test._testMethodName.rpartition(".")[2]
        folders_and_files = (stem(part) for file in selection.concerned_files for part in file.split("/"))
        return module in folders_and_files
    method = getattr(type(test), getattr(test, "_testMethodName", ""), None)
    return selection.keeps(name(test), file_of(getattr(method, "__module__", "")))


def stands_for_a_module(test: Any) -> bool:
    """The loader makes up a test for a module that it cannot import, or that skips itself."""
    return type(test).__module__ == "unittest.loader"


def file_of_stand_in(test: Any) -> str:
    """Empty for a package, or for a module that does not exist."""
    paths = (os.path.join(folder, *test._testMethodName.split(".")) + ".py" for folder in sys.path)
    return next((relative(path) for path in paths if os.path.isfile(path)), "")


@lru_cache(maxsize=None)
def file_of(module: str) -> str:
    path = getattr(sys.modules.get(module), "__file__", None)
    return relative(path) if path else module


def name(test: Any) -> str:
    doctest = getattr(test, "_dt_test", None)
    if doctest is not None:
        return name_of(relative(doctest.filename or doctest.name), doctest.name)
    kind = type(test)
    prefix = kind.__module__ + "." + kind.__qualname__ + "."
    title = test.id()
    return name_of(file_of(kind.__module__), kind.__name__, title[len(prefix) :] if title.startswith(prefix) else title)


def describe(error: Any) -> str:
    frames = [frame for frame in traceback.extract_tb(error[2]) if "/unittest/" not in frame.filename]
    summary = "".join(traceback.format_exception_only(error[0], error[1]))
    return summary + "\n" + "".join(traceback.format_list(frames[-6:]))


class Watcher:
    """Listens to the calls that tests make on the runner's own result."""

    def __init__(self, suite: Any, result: Any) -> None:
        self.result = result
        # The names of the tests in each class and module, which share the fate of its fixtures.
        self.members: Dict[str, List[str]] = {}
        for test in tests_in(suite):
            kind = type(test)
            for scope in (kind.__module__, kind.__module__ + "." + kind.__qualname__):
                self.members.setdefault(scope, []).append(name(test))
        self.listeners: Dict[str, Callable[..., None]] = {
            "startTest": lambda test: self.add("started", test),
            "addSuccess": lambda test: self.add("passed", test),
            "addFailure": lambda test, error: self.add("failed", test, describe(error)),
            "addError": lambda test, error: self.add("crashed", test, describe(error)),
            "addSkip": lambda test, _reason: self.add("skipped", test),
            "addExpectedFailure": lambda test, _error: self.add("skipped", test),
            "addUnexpectedSuccess": lambda test: self.add("failed", test, "unexpected success"),
            "addSubTest": self.add_subtest,
        }
        self.own_methods = {method: vars(result).get(method) for method in self.listeners}
        self.record = Record()
        self.record.hide_from_children()
        for method, listener in self.listeners.items():
            if hasattr(result, method):
                self.listen(method, silent(listener))

    def listen(self, method: str, listener: Callable[..., None]) -> None:
        original = getattr(self.result, method)

        def both(*args: Any, **options: Any) -> Any:
            listener(*args, *options.values())
            return original(*args, **options)

        setattr(self.result, method, both)

    def add(self, event: str, test: Any, message: str = "") -> None:
        if stands_for_a_module(test):
            if event == "crashed":
                self.record.add("load_error", file_of_stand_in(test), message)
        elif type(test).__name__ == "_ErrorHolder":
            # Its description reads `setUpClass (module.Class)`.
            for member in self.members.get(test.description.partition("(")[2].rstrip(")"), []):
                self.record.add(event, member, message)
        else:
            self.record.add(event, name(test.test_case if type(test).__name__ == "_SubTest" else test), message)

    def add_subtest(self, test: Any, subtest: Any, error: Optional[Any]) -> None:
        if error is not None:
            event = "failed" if issubclass(error[0], test.failureException) else "crashed"
            self.add(event, test, str(subtest) + "\n" + describe(error))

    @silent
    def stop(self) -> None:
        self.record.close()
        for method, own in self.own_methods.items():
            vars(self.result).pop(method, None)
            if own is not None:
                setattr(self.result, method, own)
