import os
import subprocess
import sys

import pytest

from herkos.interpreter import launcher_despite
from tests.support.run import HERKOS

SHOW = "import os, sys; print(os.environ[sys.argv[1]], file=sys.stderr)"


@pytest.mark.parametrize(
    ("variable", "module", "needs_launcher"),
    [
        ("PYTHONHOME", "server", True),
        ("PYTHONPATH", "types", True),
        ("PYTHONPATH", "sitecustomize", True),
        ("PYTHONPATH", "herkos", True),
        ("PYTHONPATH", "broker", False),
        ("PYTHONPATH", "msgspec", False),
    ],
)
def test_a_variable_reaches_the_server_and_not_the_broker(
    tmp_path, variable, module, needs_launcher
):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / f"{module}.py").write_text("import os; os._exit(9)")
    env = {variable: str(tmp_path / "lib")}
    launcher = launcher_despite(env, str(tmp_path))
    assert bool(launcher) == needs_launcher
    words = [*(launcher or [HERKOS]), "serve", "--", sys.executable, "-I", "-c", SHOW, variable]
    done = subprocess.run(words, env=os.environ | env, input="", capture_output=True, text=True)
    assert done.returncode == 0
    assert env[variable] in done.stderr.splitlines()
