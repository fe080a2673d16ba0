from datetime import UTC, datetime

import pytest
import yaml

from cryptotune import InputError, bundled
from cryptotune.study import load_study, parse_assignment

PRESETS = sorted(path.stem for path in (bundled.FOLDER / "search").glob("*.yaml"))


def with_set(*assignments, study=None):
    return load_study(study, dict(map(parse_assignment, assignments)))


def test_the_default_grid_has_80_cells_for_each_of_four_models():
    study = load_study()
    assert study.models == ("cnn_gru", "lstm", "bilstm", "gru")
    assert {study.cells_of("xrp", model) for model in study.models} == {80}
    assert study == load_study("default")


@pytest.mark.parametrize("preset", PRESETS)
def test_a_written_study_reads_back_equal(preset, tmp_path):
    study = load_study(preset)
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(study.written()))
    assert load_study(tmp_path / "study.yaml") == study


def test_set_changes_one_axis_and_keeps_the_rest_of_the_preset():
    space = with_set("space={batch_size: [16, 64]}", study="hansun2022").space
    assert (space.batch_size, space.optimizer, space.lookback) == ((16, 64), ("adam",), (1,))


def test_values_are_taken_as_people_write_them():
    study = with_set(
        "Space.Optimizer=[Adam, RMSprop, ADAM]",
        "space.learning_rate=1e-3",
        "coins=XRP",
        "interval=60m",
        "baselines=ARIMA",
    )
    assert study.space.optimizer == ("adam", "rmsprop")
    assert study.space.learning_rate == (0.001,)
    assert (study.coins, study.interval, study.baselines) == (("xrp",), "1h", ("naive", "arima"))


def test_dates_replace_the_default_length_and_end_includes_its_day():
    span = with_set("start=2021-03-24", "end=2021-03-30").span_of("btc")
    assert (span.last, span.start, span.end) == (
        None,
        datetime(2021, 3, 24, tzinfo=UTC),
        datetime(2021, 3, 31, tzinfo=UTC),
    )


def test_a_time_with_an_offset_becomes_utc():
    assert with_set("start=2021-03-24T01:00:00-04:00").start == "2021-03-24T05:00:00Z"


def test_a_coins_dates_hold_until_the_study_has_its_own():
    assert load_study("kang2022").span_of("eth").start.date().isoformat() == "2021-09-27"
    assert with_set("coins=sol", study="kang2022").span_of("sol").last == 10_080
    span = with_set("start=2025-05-25", study="kang2022").span_of("eth")
    assert (span.start.year, span.end) == (2025, None)


def test_optuna_prunes_by_default_and_the_grid_does_not():
    assert [with_set(f"mode={mode}").prune for mode in ("grid", "optuna")] == [False, True]
    assert not with_set("mode=optuna", "prune=false").prune


def test_an_axis_counts_only_for_models_that_have_its_layer():
    study = with_set("space.kernel_size=[1, 3]", "space.merge_mode=[sum, mul, ave]")
    cells = {model: study.cells_of("xrp", model) for model in study.models}
    assert cells == {"cnn_gru": 160, "lstm": 80, "bilstm": 240, "gru": 80}


def test_the_narrowest_override_of_a_space_wins():
    study = with_set("spaces.gru.lookback=[2]", "spaces.eth/gru.lookback=[3]")
    pairs = [("eth", "lstm"), ("xrp", "gru"), ("eth", "gru")]
    assert [study.space_of(*pair).lookback for pair in pairs] == [(4,), (2,), (3,)]


def test_a_layer_list_beside_the_study_becomes_a_model(tmp_path):
    (tmp_path / "Mine.yaml").write_text("- {type: lstm, units: 7}\n- {type: dense, units: 1}\n")
    (tmp_path / "study.yaml").write_text("models: [gru, Mine.yaml]\n")
    study = load_study(tmp_path / "study.yaml")
    assert study.models == ("gru", "mine")
    assert study.architectures["mine"][0].units == 7


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("epoch=3", "Did you mean 'epochs'"),
        ("batch_size=3", "Did you mean 'space.batch_size'"),
        ("space.batchsize=[3]", "Did you mean 'space.batch_size'"),
        ("space.optimizer=[adamm]", "Did you mean 'adam'"),
        ("models=[gur]", "Unknown model 'gur'. Did you mean 'gru'"),
        ("models=[arima]", "is a baseline"),
        ("spaces.lsmt.lookback=[2]", "Did you mean 'lstm'"),
        ("features=[volumne]", "Did you mean 'volume'"),
        ("space.batch_size=16,32", r"in brackets: \[16,32\]"),
        ("models=[{m: [{type: gru, unit: 3}]}]", "Did you mean .*units"),
        ("epochs=0", "epochs cannot be 0"),
        ("epochs=true", "a number is needed"),
        ("epochs", "KEY=VALUE"),
        ("space.activation=[]", "at least one value"),
        ("space.learning_rate=[.nan]", "learning_rate cannot be nan"),
        ("space.learning_rate={low: 1e-4, high: 1e-2}", "a grid needs a list"),
        ("space.lookback={low: 9, high: 2}", "low must be below high"),
        ("space.lookback=[100000]", "its limit is 1,024"),
        ("space={lookback: [1024], batch_size: [4096]}", "limit of 100,000,000 values"),
        ("split=[5, 0, 1]", "each share must be above 0"),
        ("start=03/04/2024", "like 2021-03-30"),
        ("end=9999-12-31", "years 1900 to 2200"),
        ("space.units=true", "a number is needed"),
        ("start=2024-13-01", "month"),
        ("coins=[../etc]", "cannot be a coin name"),
        ("models=[{m: [{type: dense, units: 1}]}]", "needs a gru, lstm or simple_rnn"),
        ("models=[{m: [{type: gru, units: 3}]}]", "the last layer must be"),
        ("models=[{m: [{type: lsmt, units: 3}]}]", "Did you mean 'lstm'"),
        ("models=[{m: [{type: gru, units: 3, size: 3}]}]", "Unknown setting"),
    ],
)
def test_a_bad_setting_is_refused_with_its_remedy(assignment, message):
    with pytest.raises(InputError, match=message):
        with_set(assignment)


def test_a_billion_cells_are_refused_without_listing_them():
    thousand = list(range(1, 1001))
    with pytest.raises(InputError, match="the limit is 100,000"):
        load_study(
            {"space": {"batch_size": range(1, 11), "learning_rate": thousand, "units": thousand}}
        )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("epochs: 3\nEpochs: 4\n", "line 2: 'Epochs' is given twice"),
        ("epochs: [3\n", "is not valid YAML"),
        ("", "must hold settings"),
        ("coins: [btc]\ndates: {bct: {start: 2021-01-01}}", "Unknown coin 'bct'"),
        ("- epochs\n", "must hold settings"),
        ("seed: !!python/object/apply:os.getpid []\n", "is not valid YAML"),
        ("a: &a [*a]\n", "limit of 100,000 values"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60)),
            "limit of 100,000 values",
        ),
    ],
)
def test_a_bad_study_file_is_refused(text, message, tmp_path):
    (tmp_path / "study.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_study(tmp_path / "study.yaml")
