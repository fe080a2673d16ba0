"""Faults are planted in random walks, so the right answer is known. Real series have none."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import signal

from cryptotune.data.bars import COLUMNS, Bars, from_micros, micros
from cryptotune.data.features import joined
from cryptotune.data.hours import TradingHours, after_long_gaps
from cryptotune.data.jumps import seam
from cryptotune.data.lookahead import implausible_lead
from cryptotune.data.reading import read_bars
from cryptotune.data.screening import Faults, after_break, screened
from tests.builders import frame_of

SCALES = {"1m": ("min", 1e-3), "1d": ("D", 0.03)}


def walk(bars=1000, interval="1d", seed=0, change=lambda returns: returns):
    freq, sigma = SCALES[interval]
    returns = change(np.random.default_rng(seed).normal(0, sigma, bars))
    return frame_of(100 * np.exp(returns.cumsum()), freq=freq)


def faults(frame, interval="1d"):
    found = Faults.of("coin", frame, interval)
    return found.ticks.tolist(), found.filled.tolist(), found.breaks.tolist()


@pytest.fixture(scope="module")
def real(real_prices):
    folders = ("daily", "hourly", "minute")
    files = [file for folder in folders for file in (real_prices / folder).glob("*.[cf]*")]
    return {file.name: read_bars(file, notify=str) for file in files}


@pytest.mark.parametrize("interval", SCALES)
@pytest.mark.parametrize("factor", [100, 0.1])
@pytest.mark.parametrize(
    "rows", [[500], [0], [999], [500, 501, 502], [500, 502], list(range(5, 995, 5))]
)
def test_bad_ticks_are_found_wherever_they_are(interval, factor, rows):
    frame = walk(interval=interval)
    frame.loc[rows, "close"] *= factor
    assert faults(frame, interval) == (rows, [], [])


@pytest.mark.parametrize("factor", [100, 1.2])
def test_bad_ticks_at_random_leave_no_jump_in_any_sample(factor):
    for seed in range(10):
        frame = walk(10_000, "1m", seed)
        rows = np.random.default_rng(seed + 99).choice(range(1, 9999), 400, replace=False)
        frame.loc[rows, "close"] *= factor
        clean, _ = screened("coin", frame, "1m")
        assert np.log(clean["close"]).diff().abs()[~after_break(clean)].max() < 0.01


def test_smaller_ticks_are_found_where_they_keep_coming():
    frame, rows = walk(), list(range(10, 1000, 25))
    frame.loc[rows, "close"] *= 1.35
    found = faults(frame)[0]
    assert set(found) <= set(rows) and len(found) >= 36


def test_one_or_two_bars_have_no_faults():
    assert faults(frame_of([1.0]))[:2] == faults(frame_of([1.0, 100.0]), "1m")[:2] == ([], [])


def test_days_that_were_drawn_out_to_minutes_are_found():
    frame = walk(10_081, "1m")
    frame["close"] = frame["close"].where(frame.index % 1440 == 0).interpolate()
    assert faults(frame, "1m")[1] == [row for row in range(10_081) if row % 1440]


def test_a_small_bad_tick_is_found_among_calm_minutes():
    frame = walk(interval="1m")
    frame.loc[300, "close"] *= 1.05
    assert faults(frame, "1m") == ([300], [], [])


@pytest.mark.parametrize("factor", [1000, 0.1])
def test_a_redenomination_is_a_break_even_beside_a_bad_tick(factor):
    frame = walk()
    frame.loc[600:, "close"] *= factor
    frame.loc[[100, 603], "close"] *= 100
    assert faults(frame) == ([100, 603], [], [600])
    clean, _ = screened("coin", frame, "1d")
    assert clean["timestamp"][after_break(clean)].tolist() == [frame["timestamp"][600]]


@pytest.mark.parametrize(
    "moves",
    [[0.47, 0.06, 0.035], [0.5, 0.4, 0.1, 0.1, 0.5], [0.05, 0.02, 3, 0.4], [0.5], [2.8, 0.54], [4]],
)
def test_collapses_and_pumps_stay(moves):
    def change(returns):
        returns[500 : 500 + len(moves)] = np.log(moves)
        return returns

    assert faults(walk(change=change)) == ([], [], [])


@pytest.mark.parametrize("decimals", [0, 1, 2, 12])
@pytest.mark.parametrize("momentum", [0, 0.3])
def test_prices_on_a_grid_of_ticks_are_not_taken_for_faults(decimals, momentum):
    for seed in range(10):
        frame = walk(10_000, "1m", seed, lambda r: signal.lfilter([1], [1, -momentum], r))
        assert faults(frame.round({"close": decimals}), "1m") == ([], [], [])


@pytest.mark.parametrize("share", [0.05, 0.8])
@pytest.mark.parametrize("logs", [False, True])
def test_interpolated_closes_are_found(share, logs):
    frame = walk(5000)
    filled = np.random.default_rng(1).random(5000) < share
    filled[[0, -1]] = False
    known = frame["close"].mask(filled)
    frame["close"] = np.exp(np.log(known).interpolate()) if logs else known.interpolate()
    assert len(set(faults(frame)[1]) ^ set(np.flatnonzero(filled))) <= 5


def test_one_interpolated_stretch_is_found_and_nothing_else():
    frame = walk(5000, "1m")
    frame.loc[2000:2019, "close"] = np.nan
    frame["close"] = frame["close"].interpolate().round(4)
    assert faults(frame, "1m") == ([], list(range(2000, 2020)), [])


@pytest.mark.parametrize("tick", [0.01, 0.005, 0.0025])
def test_rounded_interpolation_leaves_no_pattern_either_way(tick):
    frame = walk(20_000, "1m")
    filled = np.random.default_rng(1).random(20_000) < 0.3
    frame["close"] = (frame["close"].mask(filled).interpolate().bfill() / tick).round() * tick
    clean, _ = screened("coin", frame, "1m")
    assert frame["close"].diff().autocorr() > 0.15
    assert abs(clean["close"].diff().autocorr()) < 0.04


def test_another_coins_bad_tick_gives_way_to_its_last_good_bar():
    own, other = walk(), walk(seed=1)
    other.loc[500, "close"] *= 100
    frame = joined("coin", Bars(own, "1d"), {"btc": Bars(other.drop(range(501, 509)), "1d")})
    clean, found = screened("coin", frame, "1d")
    assert len(clean) == 1000 and (clean["btc.close"][499:509] == other["close"][499]).all()
    assert [(one.coin, len(one.ticks)) for one in found] == [("coin", 0), ("btc", 1)]


def test_no_real_series_loses_a_bar_or_has_a_seam(real):
    assert len(real) == 11
    for name, bars in real.items():
        frame = bars.frame
        assert screened("coin", frame, bars.interval)[0].equals(frame), name
        wildest = np.argsort(-np.abs(np.diff(np.log(frame["close"]))))[:20] + 1
        for row in wildest:
            assert not seam(frame[:row], frame[row : row + 1], bars.interval), (name, row)


def test_no_real_coin_is_taken_for_anothers_future(real):
    features = (*COLUMNS, *(f"other.{column}" for column in COLUMNS))
    groups = [[n for n in real if n.endswith(end)] for end in ("USD.csv", "feather")]
    for one, other in (pair for group in groups for pair in itertools.permutations(group, 2)):
        own, theirs = real[one], real[other]
        frame = own.frame[own.frame["timestamp"].isin(theirs.frame["timestamp"])][-10_080:]
        frame = joined("coin", Bars(frame.reset_index(drop=True), own.interval), {"other": theirs})
        assert not implausible_lead("coin", frame, own.interval, features, 4), (one, other)


@pytest.mark.parametrize(
    ("shift", "rows"), [(1, slice(None)), (3, slice(None)), (60, slice(None)), (1, slice(0, 300))]
)
def test_an_input_that_is_stamped_early_is_found_with_its_shift(shift, rows):
    shared = np.random.default_rng(2).normal(0, 0.06, 3000)
    own, seen = walk(3000, change=lambda r: r + shared), shared.copy()
    seen[rows] = np.roll(shared, -shift)[rows]
    frame = own.assign(**{"btc.close": walk(3000, seed=1, change=lambda r: r + seen)["close"]})
    lead = implausible_lead("coin", frame, "1d", ("close", "btc.close"), 100)
    assert (lead.input, lead.bars) == ("btc.close", shift)
    assert lead.last <= own["timestamp"][rows].iloc[-1] + pd.Timedelta(days=128)


def test_a_weakly_correlated_coin_is_found_when_it_fits_the_next_bar_better_than_its_own():
    shared = np.random.default_rng(2).normal(0, 0.02, 1501)
    own = walk(1500, change=lambda r: r + shared[:-1])
    for moves, found in ((shared[:-1], False), (shared[1:], True)):
        other = walk(1500, seed=1, change=lambda r, moves=moves: r + moves)
        frame = own.assign(**{"btc.close": other["close"]})
        assert bool(implausible_lead("coin", frame, "1d", ("btc.close",), 4)) == found


def test_closes_on_a_spline_give_their_own_future_away():
    frame = walk(3000)
    frame["close"] = frame["close"].where(frame.index % 5 == 4).interpolate("cubic")
    lead = implausible_lead("coin", frame.dropna(subset="close"), "1d", ("close",), 4)
    assert "smoothed" in lead.likely_cause


@pytest.mark.parametrize(
    ("factor", "days_later", "refused"),
    [(1, 1, False), (0.6, 1, False), (0.03, 1, True), (30, 30, True), (5, 700, False)],
)
def test_a_seam_is_judged_by_the_volatility_and_the_time_between(factor, days_later, refused):
    frame = walk()
    old, new = frame[:500], frame[500:].copy()
    new["close"] *= factor
    new["timestamp"] += pd.Timedelta(days=days_later - 1)
    assert bool(seam(old, new, "1d")) == bool(seam(new, old, "1d")) == refused


def test_only_a_gap_that_is_no_regular_closure_is_long():
    hours = pd.Series(pd.date_range("2024-01-01", periods=24 * 7 * 20, freq="h", tz="UTC"))
    hours = hours[(hours.dt.day_of_week < 5) & hours.dt.hour.between(9, 16)]
    hours = hours[~hours.between("2024-03-05", "2024-03-08") & (hours != "2024-02-01 12:00Z")]
    times = micros(hours)
    assert hours.iloc[after_long_gaps(times, "1h", times)].tolist() == [
        pd.Timestamp("2024-03-08 09:00Z")
    ]
    monday = from_micros(TradingHours.of(times, "1h").next_bar(int(times[-1])))
    assert monday == pd.Timestamp("2024-05-20 09:00Z")
