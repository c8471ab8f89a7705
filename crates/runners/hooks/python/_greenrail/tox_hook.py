"""tox gives its commands a new environment. This puts back what the hooks need."""

import os
import subprocess
from typing import Any, Dict

from .record import HOOKS, IN_TEST


def install(_module: Any) -> None:
    start = subprocess.Popen.__init__

    def start_with_hooks(process: Any, *args: Any, **options: Any) -> None:
        if options.get("env") is not None and IN_TEST not in os.environ:
            options["env"] = with_hooks(options["env"])
        start(process, *args, **options)

    setattr(subprocess.Popen, "__init__", start_with_hooks)


def with_hooks(given: Dict[str, str]) -> Dict[str, str]:
    variables = dict(given)
    variables.update((name, os.environ[name]) for name in ("GREENRAIL_RECORDS", "GREENRAIL_ROOT") if name in os.environ)
    paths = variables.get("PYTHONPATH")
    variables["PYTHONPATH"] = HOOKS + os.pathsep + paths if paths else HOOKS
    return variables
