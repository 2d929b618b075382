"""Two threads that import from one package at the same time."""

import builtins
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from botui.ui.imports import packages_before_their_modules


def test_a_module_can_be_imported_while_another_thread_loads_its_package(tmp_path, monkeypatch):
    package = tmp_path / "slow_package"
    package.mkdir()
    (package / "__init__.py").write_text("import time\ntime.sleep(0.3)\nfrom slow_package.part import ANSWER")
    (package / "part.py").write_text("import slow_package\nANSWER = 42")
    monkeypatch.syspath_prepend(tmp_path)
    plain_import = builtins.__import__
    with packages_before_their_modules(), ThreadPoolExecutor() as pool:
        loading = pool.submit(__import__, "slow_package")
        while "slow_package" not in sys.modules and not loading.done():
            time.sleep(0.001)
        from slow_package.part import ANSWER

    assert loading.result().ANSWER == ANSWER == 42
    assert builtins.__import__ is plain_import
