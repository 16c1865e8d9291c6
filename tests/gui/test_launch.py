import subprocess
import sys

from shollkit.study.sample import sample_folder

# The command as it is, but for an event loop that ends once the study is open.
LAUNCH = """
import sys, napari, napari.settings
from qtpy.QtTest import QTest
from shollkit.cli.main import main

def look_and_leave():
    viewer = napari.current_viewer()
    dock = viewer.window.dock_widgets["Study (shollkit)"]
    while dock.session.jobs.running:
        QTest.qWait(20)
    print(len(viewer.window.dock_widgets), dock.in_front, dock.summary.text())
    viewer.close()

napari.settings._SETTINGS = napari.settings.NapariSettings(config_path=None)
napari.run = look_and_leave
main()
"""


def test_it_opens_the_docks_on_a_study():
    finished = subprocess.run(
        [sys.executable, "-c", LAUNCH, "gui", sample_folder()], capture_output=True, encoding="utf-8", check=False
    )
    assert (finished.returncode, finished.stdout.strip()) == (0, "6 True 2 groups, 10 animals, 55 files")
