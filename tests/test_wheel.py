"""The wheel, installed in an environment that shares our dependencies but cannot see the clone."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from conftest import SETTINGS

ROOT = Path(__file__).parent.parent


def call(*arguments, cwd):
    outside = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(arguments, cwd=cwd, env=outside, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def files(folder):
    found = (file for file in folder.rglob("*") if file.is_file() and file.suffix != ".pyc")
    return {file.relative_to(folder) for file in found}


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder, pip = tmp_path_factory.mktemp("installed"), [sys.executable, "-m", "pip"]
    offline = ["--no-deps", "--no-index"]
    call(*pip, "wheel", *offline, "--no-build-isolation", ROOT, cwd=folder)
    venv.create(folder, symlinks=True)
    [wheel] = folder.glob("*.whl")
    call(*pip, "--python", folder / "bin/python", "install", *offline, wheel, cwd=folder)
    # Python does not read the .pth files of a folder added this way, so no editable install leaks.
    [packages] = folder.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return folder


def test_the_installed_copy_is_imported_and_has_every_file(environment, tmp_path):
    script = "import toxigen_assets; print(*toxigen_assets.__path__)"
    package = Path(call(environment / "bin/python", "-c", script, cwd=tmp_path).strip())
    assert package.is_relative_to(environment)
    assert (package / "py.typed").exists()
    assert files(ROOT / "toxigen_assets") <= files(package)
    for name in ("seeds", "slang_corpus", "data"):
        assert files(ROOT / name) == files(package / "starter/en" / name)


def test_init_and_run_work_from_it(environment, tmp_path, writer, detector):
    command, demo = environment / "bin/toxigen-assets", tmp_path / "demo"
    call(command, "init", demo, cwd=tmp_path)
    (demo / "toxigen.toml").write_text(
        SETTINGS.format(language="en", writer=writer, detector=detector)
    )
    assert "AUC" in call(command, "run", cwd=demo)
    assert (demo / "artifacts/report/report.html").exists()
