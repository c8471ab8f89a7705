"""Python imports this file as it starts. It has to parse in every version, so the real work is in other files."""

import os
import sys

_here = os.path.dirname(os.path.abspath(__file__))
_this = sys.modules[__name__]
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _here]

# Without greenrail, `PYTHONPATH=$PYTHONPATH:src` would have had an empty entry, which means the current folder.
if os.environ.get("GREENRAIL_HAD_NO_PYTHONPATH") and os.environ.get("PYTHONPATH") != _here:
    sys.path.append("")

if sys.version_info >= (3, 6) and os.environ.get("GREENRAIL_RECORDS"):
    try:
        with open(os.path.join(_here, "_greenrail", "__init__.py"), "rb") as _file:
            _code = compile(_file.read(), "<greenrail>", "exec")
        _package = sys.modules["_greenrail"] = type(sys)("_greenrail")
        _package.__path__ = [os.path.join(_here, "_greenrail")]
        exec(_code, vars(_package))
    except Exception:
        pass

# This file hides the installation's own `sitecustomize`, if there is one.
del sys.modules[__name__]
try:
    __import__("sitecustomize")
except ImportError as error:
    if "sitecustomize" not in str(error):
        raise
finally:
    sys.modules.setdefault("sitecustomize", _this)
