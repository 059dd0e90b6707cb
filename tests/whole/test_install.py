"""Plait as a newcomer gets it: installed outside the checkout, with no extra."""

import os
import re
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

pytestmark = pytest.mark.whole

ROOT, UV = Path(__file__).parents[2], Path(sys.executable).with_name("uv")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    run(UV, "venv", "--python", sys.executable, folder := tmp_path_factory.mktemp("environment"))
    return folder


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_demo_and_the_review_page_work(environment, origin, tmp_path):
    if origin == "wheel":
        run(UV, "build", "--wheel", "--out-dir", tmp_path, ROOT)
    package = next(tmp_path.glob("*.whl")) if origin == "wheel" else f"plait @ git+{ROOT.as_uri()}"
    constraints = "-c", ROOT / "constraints.txt"
    run(UV, "pip", "install", "--python", environment, "--reinstall-package", "plait", *constraints, package)
    plait = environment / "bin" / "plait"
    assert "1,500 rows" in run(plait, "demo", cwd=tmp_path)
    run(plait, "report", "-p", "plait-demo", cwd=tmp_path)
    review = [plait, "review", "-p", "plait-demo", "--no-browser"]
    with subprocess.Popen(review, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(found[0] for line in server.stdout if (found := re.search(r"http://127\S+", line)))
            with urllib.request.urlopen(address) as page:
                assert "<title>Plait" in page.read().decode()
        finally:
            server.terminate()


def test_with_no_network_and_no_model_the_message_says_how_to_supply_one(tmp_path):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    command = [sys.executable, "-m", "plait", "demo"]
    done = subprocess.run(command, cwd=tmp_path, env=offline, capture_output=True, text=True, check=False)
    assert done.returncode == 2 and "--encoder FOLDER" in done.stderr and "Traceback" not in done.stderr
