"""The command `python -m fadapt.diagnose`, and what goes with it in Python."""

import sys
from types import ModuleType

from fadapt.cli.commands.diagnose import main

if __name__ == "__main__":
    main()  # before the imports below, so that `--help` does not wait for them
    sys.exit()

from fadapt.adaptation.diagnosis import UnexplainedLog, diagnose, load_log, record, save_log

__all__ = ["UnexplainedLog", "diagnose", "load_log", "main", "record", "save_log"]


class _Callable(ModuleType):
    """Once imported, this module takes the place of the function `fadapt.diagnose`."""

    __call__ = staticmethod(diagnose)


sys.modules[__name__].__class__ = _Callable
