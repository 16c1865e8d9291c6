"""Set shollkit up in .venv/ with nothing but Python, then use it.

python scripts/dev.py demo [FOLDER]    run the sample study, and print where the report is
python scripts/dev.py test [PYTEST...] run the tests, those in a napari window and a browser included
python scripts/dev.py lint             run ruff, mypy, import-linter and the plugin manifest's check
python scripts/dev.py wheel            run the sample study from a built wheel with no extra, outside the checkout
"""

import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")

# What Qt and software OpenGL need on a bare Debian or Ubuntu.
WINDOW_PACKAGES = """
    xvfb xauth libegl1 libgl1 libgl1-mesa-dri libopengl0 libdbus-1-3 libfontconfig1 libxkbcommon-x11-0
    libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 libglib2.0-bin fonts-dejavu-core
"""


def call(*words: object) -> None:
    if status := subprocess.call([str(word) for word in words], cwd=ROOT):
        sys.exit(status)


def install(*requirements: str) -> None:
    """Install into .venv/, at the versions in constraints.txt."""
    if not shutil.which("python", path=PROGRAMS):
        venv.create(ENVIRONMENT, symlinks=os.name != "nt")
    if not shutil.which("uv", path=PROGRAMS):
        call(PROGRAMS / "python", "-m", "ensurepip")
        call(PROGRAMS / "python", "-m", "pip", "install", "--quiet", "uv")
    options = ("--quiet", "--compile-bytecode", "--python", ENVIRONMENT, "--constraint", "constraints.txt")
    call(PROGRAMS / "uv", "pip", "install", *options, *requirements)


def install_for_development() -> None:
    install("--editable", ".[gui,service,cluster]", "--group", "dev")


def install_system_packages() -> None:
    """A display and a browser for the tests."""
    has_browser = any(map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    release = Path("/etc/os-release")
    # Ubuntu's chromium is a snap, which does not run in a container.
    from_apt = not has_browser and release.exists() and "ID=debian" in release.read_text().splitlines()
    if shutil.which("apt-get"):
        wanted = WINDOW_PACKAGES.split() + (["chromium"] if from_apt else [])
        if missing := [package for package in wanted if not _is_installed(package)]:
            apt = [*(["sudo"] if os.geteuid() else []), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
            call(*apt, "update")
            call(*apt, "install", "--yes", "--no-install-recommends", *missing)
    if not has_browser and not from_apt:
        call(PROGRAMS / "playwright", "install", *(["--with-deps"] if shutil.which("apt-get") else []), "chromium")


def _is_installed(package: str) -> bool:
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}", package]
    return subprocess.run(query, capture_output=True, text=True, check=False).stdout.startswith("installed")


def demo(folder: str = "demo") -> None:
    install("--editable", ".")
    call(PROGRAMS / "shollkit", "demo", Path(folder).resolve())


def test(*pytest_arguments: str) -> None:
    install_for_development()
    install_system_packages()
    has_no_display = sys.platform == "linux" and not os.environ.get("DISPLAY")
    screen = ("xvfb-run", "--auto-servernum", "--server-args=-screen 0 1366x768x24") if has_no_display else ()
    call(*screen, PROGRAMS / "pytest", *pytest_arguments)


def lint() -> None:
    install_for_development()
    call(PROGRAMS / "ruff", "check")
    call(PROGRAMS / "ruff", "format", "--check")
    call(PROGRAMS / "mypy")
    call(PROGRAMS / "lint-imports")
    call(PROGRAMS / "npe2", "validate", "--imports", "napari.yaml")


def wheel() -> None:
    install("--editable", ".")
    with tempfile.TemporaryDirectory() as scratch:
        call(PROGRAMS / "uv", "build", "--quiet", "--out-dir", scratch)
        [built] = Path(scratch).glob("*.whl")
        tool = (PROGRAMS / "uv", "tool", "run", "--quiet", "--isolated", "--constraints", ROOT / "constraints.txt")
        call(*tool, "--python", sys.executable, "--directory", scratch, "--from", built, "shollkit", "demo", "demo")


if __name__ == "__main__":
    tasks = {"demo": demo, "test": test, "lint": lint, "wheel": wheel}
    if len(sys.argv) < 2 or sys.argv[1] not in tasks:
        sys.exit(__doc__)
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("shollkit needs Python 3.11 or later")
    tasks[sys.argv[1]](*sys.argv[2:])
