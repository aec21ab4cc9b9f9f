import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest


@pytest.fixture
def environment(tmp_path):
    """A new virtual environment that sees this one's libraries. Calling it runs its Python."""
    folder = tmp_path / "environment"
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    lines = [f"import site; site.addsitedir({path!r})\n" for path in site.getsitepackages()]
    (packages / "outer.pth").write_text("".join(lines))

    def python(*arguments):
        done = subprocess.run(
            [folder / "bin/python", *arguments], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def install(*packages):
        options = ["--quiet", "--no-index", "--no-build-isolation", "--no-deps"]
        pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", *options]
        subprocess.run([*pip, *packages], check=True)

    python.install = install
    return python


@pytest.fixture(scope="session")
def project():
    return Path(__file__).parents[2]
