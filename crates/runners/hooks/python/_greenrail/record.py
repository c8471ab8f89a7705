"""What the hooks share: names, the selection, and the file of records."""

import os
import sys
from contextlib import suppress
from functools import wraps
from json import dumps, load

# Bound now, because tests replace these in `os`.
from os import close, write
from typing import Any, Callable, Set

RECORDS = os.environ["GREENRAIL_RECORDS"]
ROOT = os.path.realpath(os.environ["GREENRAIL_ROOT"])
HOOKS = os.path.dirname(sys.modules["_greenrail"].__path__[0])
IN_TEST = "GREENRAIL_IN_TEST"
MAX_MESSAGE = 8000


def silent(function: Callable[..., Any]) -> Callable[..., Any]:
    """A fault in a hook must not reach the runner."""

    @wraps(function)
    def guarded(*args: Any, **options: Any) -> Any:
        with suppress(Exception):
            return function(*args, **options)

    return guarded


def relative(path: Any) -> str:
    """The path within the repository. An installed file has the path by which it is imported."""
    real = os.path.realpath(str(path))
    if "/site-packages/" in real:
        return real.rpartition("/site-packages/")[2]
    return real[len(ROOT) + 1 :] if real.startswith(ROOT + "/") else os.path.basename(real)


def name_of(file: str, *titles: str) -> str:
    return "::".join((file, *titles)).replace(ROOT + "/", "")


def name_of_unloaded(file: str) -> str:
    return name_of(file, "(does not load)")


def stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


class Selection:
    def __init__(self) -> None:
        with open(os.path.join(RECORDS, "selection.json"), encoding="utf-8") as file:
            chosen = load(file)
        self.kind: str = chosen["kind"]
        self.files: Set[str] = set(chosen["files"])
        self.names: Set[str] = set(chosen["names"])
        self.concerned_files = self.files | {name.partition("::")[0] for name in self.names}

    def keeps(self, name: str, written_in: str) -> bool:
        if self.kind == "only":
            return name in self.names or name.partition("::")[0] in self.files or written_in in self.files
        return name not in self.names


class Record:
    """One run of a runner. While it is open, any other runner was started by a test."""

    is_open = False

    @staticmethod
    def is_nested() -> bool:
        return Record.is_open or IN_TEST in os.environ

    def __init__(self) -> None:
        path = os.path.join(RECORDS, "python-" + os.urandom(8).hex() + ".jsonl")
        self.descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
        Record.is_open = True
        os.environ[IN_TEST] = "1"
        self.python_path = os.environ.get("PYTHONPATH", "")

    def hide_from_children(self) -> None:
        """Gives the programs that tests start the user's own PYTHONPATH."""
        own = [entry for entry in self.python_path.split(os.pathsep) if entry != HOOKS]
        if own:
            os.environ["PYTHONPATH"] = os.pathsep.join(own)
        else:
            os.environ.pop("PYTHONPATH", None)

    @silent
    def add(self, event: str, name: str = "", message: str = "") -> None:
        if len(message) > MAX_MESSAGE:
            message = message[: MAX_MESSAGE // 2] + message[-MAX_MESSAGE // 2 :]
        line = dumps({"event": event, "name": name, "message": message}, ensure_ascii=False) + "\n"
        write(self.descriptor, line.encode("utf-8", "replace"))

    @silent
    def close(self) -> None:
        Record.is_open = False
        os.environ.pop(IN_TEST, None)
        if self.python_path:
            os.environ["PYTHONPATH"] = self.python_path
        close(self.descriptor)
