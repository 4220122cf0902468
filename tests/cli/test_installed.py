"""The package as users get it: from a wheel or a git URL, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import uv

ROOT = Path(__file__).parents[2]


def run(*command, cwd, **variables):
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """The checkout as it stands, in a repository of its own, and its dependencies without those for development."""
    folder, program = tmp_path_factory.mktemp("installed"), uv.find_uv_bin()
    for name in ("shared", "services"):
        shutil.copytree(ROOT / name, folder / "clone" / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "uv.lock", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder / "clone")
    run("git", "init", "-q", cwd=folder / "clone")
    run("git", "add", ".", cwd=folder / "clone")
    run(
        "git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-qm", "all", cwd=folder / "clone"
    )
    run(program, "build", "--wheel", "--out-dir", folder, cwd=folder / "clone")
    sync = "sync", "--frozen", "--no-dev", "--no-install-project", "--python", sys.executable
    run(program, *sync, cwd=folder / "clone", UV_PROJECT_ENVIRONMENT=str(folder / "venv"))
    return folder, {"wheel": next(folder.glob("*.whl")), "git": f"git+{(folder / 'clone').as_uri()}"}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_trains_and_checks(sources, source, manifest, quick_recipe, live_clip, attack_clip, tmp_path):
    folder, addresses = sources
    install = "pip", "install", "--python", folder / "venv", "--reinstall-package", "livegate", addresses[source]
    run(uv.find_uv_bin(), *install, cwd=tmp_path)
    livegate = folder / "venv/bin/livegate"
    run(livegate, "train", manifest, "--out", "model", "--recipe", quick_recipe, cwd=tmp_path)
    lines = run(livegate, "check", live_clip, attack_clip, "--model", "model", "--json", cwd=tmp_path).splitlines()
    assert [json.loads(line)["verdict"] for line in lines] == ["live", "spoof"]
    assert "backbone" in json.loads(run(livegate, "check", live_clip, "--json", cwd=tmp_path))["cues"]
