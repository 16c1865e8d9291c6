import pytest

from shollkit.service.workspace import Workspace, without_old_results


@pytest.mark.parametrize("top", ["", "my study/"])
@pytest.mark.parametrize(
    ("dropped", "kept"),
    [
        (["results/.shollkit/cache/a.json", "results/profiles.csv"], []),
        (["old/run 1/.shollkit/written", "old/run 1/report.html"], ["old/notes.txt"]),
        (["results/run.json", "results/figures/a.png"], ["results2/a.swc"]),
        ([".shollkit/cache/a.json"], ["review/a.json", "results/from Fiji.csv"]),
    ],
)
def test_only_what_a_run_wrote_is_left_out(top, dropped, kept):
    inputs = [top + name for name in ("study.toml", "WT/a.swc", *kept)]
    assert list(without_old_results(dict.fromkeys(inputs + [top + name for name in dropped], 1))) == inputs


def test_the_download_never_puts_results_over_a_users_own_files(tmp_path):
    for name in ("inputs/s/study.toml", "inputs/s/Results/profiles.csv", "results/profiles.csv", "log.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert set(Workspace(tmp_path).files_to_download(with_inputs=True)) == {
        "s/study.toml",
        "s/Results/profiles.csv",
        "s/shollkit-results/profiles.csv",
    }
