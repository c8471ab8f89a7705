"""Waits until a program imports a test runner, and only then loads the hook for it.

All of this package is compiled under the name `<greenrail>`, which keeps it out of reports of coverage.
"""

import sys

MYPY = False
if MYPY:
    from typing import Any

HOOKS = {"_pytest.config": "pytest_hook", "unittest.suite": "unittest_hook", "tox": "tox_hook"}


def load(name: str) -> "Any":
    module = sys.modules.get(__name__ + "." + name)
    if module is None:
        module = sys.modules[__name__ + "." + name] = type(sys)(__name__ + "." + name)
        module.__package__ = __name__
        with open(__path__[0] + "/" + name + ".py", "rb") as file:
            exec(compile(file.read(), "<greenrail>", "exec"), vars(module))
    return module


class Finder:
    """Finds nothing itself. It adds a step to the loader that another finder chose."""

    def __init__(self) -> None:
        self.waiting = dict(HOOKS)

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        hook = self.waiting.pop(name, None)
        if hook is None:
            return None
        try:
            from importlib.util import find_spec

            spec = find_spec(name)
            if spec is not None:
                self.install_after_loading(spec.loader, name, hook)
            return spec
        except Exception:
            return None
        finally:
            self.waiting[name] = hook

    def install_after_loading(self, loader: "Any", name: str, hook: str) -> None:
        execute = loader.exec_module

        def exec_module(module: "Any") -> None:
            execute(module)
            if module.__name__ == name:
                try:
                    load("record")
                    load(hook).install(module)
                except Exception:
                    pass

        loader.exec_module = exec_module


sys.meta_path.insert(0, Finder())
