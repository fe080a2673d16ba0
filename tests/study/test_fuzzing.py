"""Whatever is typed gives a study that reads back the same, or an InputError."""

import os
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from cryptotune import InputError, bundled
from cryptotune.api.data import _moment
from cryptotune.data.bars import duration
from cryptotune.names import checked_name, coin_name
from cryptotune.study import Space, Study, load_study, parse_assignment

MANY = settings(max_examples=int(os.environ.get("CRYPTOTUNE_TEST_EXAMPLES", 100)))
NAMES = [*Study.model_fields, *Space.model_fields, "gru", "btc", "btc/gru", "low", "high", "type"]
KEYS = st.one_of(
    st.sampled_from([*Study.model_fields, *(f"space.{axis}" for axis in Space.model_fields)]),
    st.lists(st.sampled_from(NAMES), min_size=2, max_size=3).map(".".join),
)
ODD = ["~", ".inf", "1e400", "9" * 400, "0x_", "1:30", "2021-02-30", "0001-01-01T00:00+05:00"]
ODD += ["!!set {a}", "!!binary AA==", "!!int ''", "!!bool x", "!!timestamp x", "*a", "=", "<<"]
ODD += ['"a\\0.yaml"', '"\\ud800"', "a" * 300 + ".yaml", "!!omap [a: 1]", "9999w", "[]", "{}"]
SCALARS = st.sampled_from([*ODD, *NAMES, "0", "1", "-1", "0.5", "true", "1m"]) | st.text(max_size=6)
VALUES = st.recursive(
    SCALARS,
    lambda values: (
        st.lists(values, max_size=3).map(lambda items: f"[{', '.join(items)}]")
        | st.lists(st.tuples(SCALARS, values).map(": ".join), max_size=3).map(
            lambda items: f"{{{', '.join(items)}}}"
        )
    ),
    max_leaves=5,
)


def is_refused_or_reads_back(load):
    try:
        study = load()
    except InputError:
        return True
    return load_study(yaml.safe_load(yaml.safe_dump(study.written()))) == study


@MANY
@given(st.lists(st.tuples(KEYS, VALUES).map("=".join), min_size=1, max_size=2))
def test_any_assignment_is_taken_or_refused(texts):
    assert is_refused_or_reads_back(lambda: load_study(None, dict(map(parse_assignment, texts))))


@pytest.mark.parametrize("key", ["models", "seed", "split", "start", "space.units", "dates.btc"])
def test_each_odd_value_is_taken_or_refused(key):
    for text in (f"{key}={value}" for value in ODD):
        assert is_refused_or_reads_back(
            lambda text=text: load_study(None, dict([parse_assignment(text)]))
        )


@MANY
@given(st.integers(0, 2000), st.integers(0, 30), st.binary(max_size=3) | VALUES.map(str.encode))
def test_a_spoilt_study_file_is_taken_or_refused(tmp_path_factory, start, length, noise):
    text = (bundled.FOLDER / "search/kang2022.yaml").read_bytes()
    file = tmp_path_factory.getbasetemp() / "spoilt.yaml"
    file.write_bytes(text[:start] + noise + text[start + length :])
    assert is_refused_or_reads_back(lambda: load_study(file))


@given(st.datetimes(datetime(1901, 1, 1), datetime(2199, 1, 1)), st.integers(-56, 56))
def test_a_time_in_any_zone_means_the_same_moment(time, quarters):
    time = time.replace(microsecond=0, tzinfo=timezone(timedelta(minutes=15 * quarters)))
    study = load_study(None, dict([parse_assignment(f"start={time.isoformat()}")]))
    assert study.span_of("btc").start == time
    assert _moment(time.isoformat()) == (time - datetime(1970, 1, 1, tzinfo=UTC)) // time.resolution


@MANY
@given(st.from_regex(r"\d{4}-?[01]\d-?[0-3]\d([T ][0-2]\d(:\d\d)?(Z|[+-]\d\d)?)?", fullmatch=True))
@example("0001-01-01T00+05")
def test_what_looks_like_a_date_is_taken_or_refused(text):
    assert is_refused_or_reads_back(lambda: load_study({"end": text}))
    with suppress(InputError):
        assert isinstance(_moment(text), int)


@MANY
@given(st.integers(-1, 20_000), st.sampled_from([*"smhdwMy", "", "min"]))
def test_an_interval_keeps_its_length_or_is_refused(count, unit):
    seconds = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
    if unit in seconds and 0 < count < 10_000:
        length = duration(load_study({"interval": f"{count}{unit}"}).interval)
        assert length.total_seconds() == count * seconds[unit]
    else:
        with pytest.raises(InputError, match="interval"):
            load_study({"interval": f"{count}{unit}"})


@MANY
@given(st.text("a./\\\0 \n~:", max_size=5) | st.text(max_size=5))
def test_a_name_is_one_plain_part_of_a_path_or_is_refused(text):
    for check in (coin_name, lambda name: checked_name("run", name)):
        with suppress(InputError):
            name = check(text)
            assert name.strip(". ") == name != ""
            assert not set(name) & set("/\\\0\n:")
