import pytest


@pytest.mark.parametrize("study", ["absent", "absent/study.toml"])
def test_a_missing_study_is_bad_input(command, tmp_path, study):
    finished = command("gui", tmp_path / study)
    assert (finished.returncode, "no such folder" in finished.stderr) == (2, True)
