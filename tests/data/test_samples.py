import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from cryptotune import InputError
from cryptotune.data.bars import Bars
from cryptotune.data.dataset import Dataset
from cryptotune.data.features import joined
from cryptotune.data.samples import Samples
from tests.builders import frame_of, simulated

MINUTE = pd.Timedelta("1min")


def samples_of(frame, validation=None, test=None, **fields):
    """With the parts beginning at those rows; by default all of `frame` trains."""
    after = frame["timestamp"].iloc[-1] + MINUTE
    defaults = {
        "fingerprint": "",
        "coin": "coin",
        "interval": "1m",
        "features": [("coin", "close")],
        "target": "return",
        "protocol": "holdout",
        "gaps": "skip",
        "warmup": 3,
        "horizon": 1,
        "fold": 1,
        "validation_start": frame["timestamp"].iloc[validation] if validation else after,
        "test_start": frame["timestamp"].iloc[test] if test else after,
        "end": after,
    }
    return Samples(frame, Dataset(**defaults | fields))


def test_closes_1_to_10_at_lookback_3_give_7_samples_timed_by_their_targets():
    frame = frame_of(range(1, 11))
    samples = samples_of(frame, target="price")
    assert samples.actual(samples.train).tolist() == [4, 5, 6, 7, 8, 9, 10]
    first = samples.train[0]
    np.testing.assert_allclose(samples.inputs[first - 2 : first + 1, 0], [0, 1 / 9, 2 / 9])
    assert samples.target_times(samples.train).tolist() == frame["timestamp"][3:].tolist()


@pytest.mark.parametrize("target", ["return", "price"])
def test_a_perfect_output_gives_back_the_actual_price(target):
    samples = samples_of(simulated(200), 100, 150, target=target, horizon=2)
    prices = samples.prices(samples.test, samples.targets(samples.test))
    np.testing.assert_allclose(prices, samples.actual(samples.test), rtol=1e-7)


def test_the_return_targets_inputs_follow_their_definitions():
    frame = simulated(100)
    features = [("coin", column) for column in ("close", "high", "volume")]
    bar, logs = frame.iloc[60], np.log1p(frame["volume"][31:61])
    expected = [
        np.log(bar["close"] / frame["close"][59]),
        np.log(bar["high"] / bar["close"]),
        logs[60] - np.median(logs),
    ]
    np.testing.assert_allclose(samples_of(frame, features=features).values[60], expected)


@given(
    missing=st.sets(st.integers(1, 118), max_size=12),
    warmup=st.integers(1, 5),
    horizon=st.integers(1, 4),
    target=st.sampled_from(["return", "price"]),
)
def test_skipping_keeps_exactly_the_samples_that_span_no_gap_and_no_split(
    missing, warmup, horizon, target
):
    minutes = [minute for minute in range(120) if minute not in missing]
    frame = simulated(120).iloc[minutes].reset_index(drop=True)
    samples = samples_of(frame, 50, 80, warmup=warmup, horizon=horizon, target=target)
    back = warmup if target == "return" else warmup - 1
    parts = {(0, 50): samples.train, (50, 80): samples.validation, (80, 999): samples.test}
    for (first, stop), origins in parts.items():
        assert origins.tolist() == [
            row
            for row, minute in enumerate(minutes)
            if set(range(minute - back, minute + horizon + 1)) <= set(minutes)
            and first <= row + 1
            and row + horizon < stop
        ]


def test_joining_treats_the_neighbours_of_a_gap_as_adjacent():
    frame = frame_of(range(1, 11)).drop([4, 5]).reset_index(drop=True)
    samples = samples_of(frame, target="price", gaps="join")
    assert samples.actual(samples.train).tolist() == [4, 7, 8, 9, 10]


def test_filling_carries_the_last_bar_forward_and_never_scores_it():
    frame = frame_of(range(1, 13)).drop([8, 9]).reset_index(drop=True)
    samples = samples_of(frame, 5, 6, target="price", gaps="fill")
    assert samples.close.tolist() == [1, 2, 3, 4, 5, 6, 7, 8, 8, 8, 11, 12]
    assert samples.actual(samples.test).tolist() == [7, 8, 11, 12]


def test_the_paper_protocol_scales_by_all_bars_and_validates_on_the_test_part():
    frame = frame_of(range(1, 21))
    holdout = samples_of(frame, 10, 15, target="price")
    paper = samples_of(frame, 15, 15, target="price", protocol="paper")
    assert (holdout.scaling.target_scale, paper.scaling.target_scale) == pytest.approx((9, 19))
    assert paper.validation.tolist() == paper.test.tolist() == holdout.test.tolist()


def test_scaling_is_scikit_learns_and_leaves_a_constant_column_alone():
    frame = simulated(300).assign(volume=7.0)
    features = [("coin", column) for column in ("close", "high", "volume")]
    prices = samples_of(frame, 200, 250, target="price", features=features)
    expected = MinMaxScaler().fit(prices.values[:200]).transform(prices.values)
    np.testing.assert_allclose(prices.inputs, expected, rtol=1e-6)
    returns = samples_of(frame, 200, 250, features=features)
    expected = StandardScaler().fit(returns.values[:200]).scale_
    np.testing.assert_allclose(returns.scaling.scales, expected)
    assert returns.scaling.scales[2] == 1


def test_volatility_weighs_only_the_returns_so_far():
    frame = simulated(60)
    squares = np.diff(np.log(frame["close"][:41])) ** 2
    expected = np.average(squares, weights=0.94 ** np.arange(39, -1, -1)) ** 0.5
    assert samples_of(frame).volatility[40] == pytest.approx(expected)


@pytest.mark.parametrize("flicker", [0, 1e-8])
def test_volatility_keeps_a_tenth_of_its_variance_through_a_halt(flicker):
    returns = np.resize([1e-3, -1e-3], 3000)
    returns[2000:] *= flicker / 1e-3
    samples = samples_of(frame_of(np.exp(returns.cumsum())))
    assert samples.volatility[[1999, -1]] ** 2 == pytest.approx([1e-6, 1e-7])


def test_another_coin_is_joined_by_its_latest_bar_never_a_later_one():
    own, other = frame_of([1, 2, 3, 4, 5]), frame_of([10, 20, 30, 40, 50, 60]).drop([0, 3])
    frame = joined("xrp", Bars(own, "1m"), {"btc": Bars(other, "1m")})
    np.testing.assert_array_equal(frame["btc.close"], [np.nan, 20, 30, 30, 50])


def test_another_coin_that_stops_before_the_test_part_is_refused():
    own, other = simulated(700), simulated(600)
    with pytest.raises(InputError, match="btc, which has bars for only 0%"):
        joined("xrp", Bars(own, "1m"), {"btc": Bars(other, "1m")})
