import pandas as pd
import pytest

from shollkit.errors import InputError
from shollkit.settings.design import Design
from shollkit.stats.checks import check_sheet
from shollkit.wording import as_sentence


def test_a_way_out_names_the_settings_and_quotes_no_toml():
    sheet = pd.DataFrame({"animal": ["1", "2"] * 2, "genotype": ["WT", "WT", "KO", "KO"]})
    with pytest.raises(InputError) as caught:
        check_sheet(sheet, Design(group=("genotype",)))
    sentence = as_sentence(str(caught.value))
    assert "(under Settings, set “animal” to genotype, animal)" in sentence
    assert "(under Settings, set “within” to genotype)" in sentence


def test_an_option_becomes_a_setting_and_a_files_name_stays():
    assert as_sentence("a--b.tif: give it with --pixel-size") == "a--b.tif: give it with the setting “pixel size”."
