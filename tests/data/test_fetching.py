from datetime import UTC, datetime

import pandas as pd
import pytest
import requests

from cryptotune.api.data import fetch_bars, import_bars, stored_bars
from cryptotune.cli import main
from cryptotune.data.selection import Span, load, obtain
from cryptotune.errors import CryptotuneError, InputError
from tests.data.internet import DAY, NOW, bar

pytestmark = pytest.mark.usefixtures("internet")
MINUTE = NOW // 60 * 60


def ago(minutes):
    return datetime.fromtimestamp(MINUTE - 60 * minutes, UTC)


def export(first, last, factor=1):
    """The minutes from `first` to `last` minutes ago, as a file of the same market has them."""
    times = [ago(minutes) for minutes in range(first, last - 1, -1)]
    rows = [bar(int(time.timestamp())) for time in times]
    return factor * pd.DataFrame(rows, times, ["open", "high", "low", "close", "volume"])


def fail_from(page, error):
    def fault(number):
        if number >= page:
            raise error

    return fault


def test_an_empty_store_gets_the_last_week_from_bitstamp_and_says_so(store, said):
    bars = obtain(store, "XRP", Span(last=10_080), notify=said.append).bars
    assert (len(bars.frame), bars.interval, bars.market) == (10_080, "1m", "bitstamp:XRP/USD")
    assert bars.frame["timestamp"].iloc[-1] == ago(1)
    assert "Fetching the last week" in said[0]


def test_stored_bars_need_no_request_unless_refreshed(store, internet):
    fetch_bars("xrp", store=store, start=ago(1500))
    internet.now += 600
    internet.pages.clear()
    assert len(obtain(store, "xrp", Span()).bars.frame) == 1500
    assert internet.pages == []
    assert len(obtain(store, "xrp", Span(), refresh=True).bars.frame) == 1510
    assert [int(page["start"]) for page in internet.pages] == [MINUTE - 60]


def test_a_bar_that_has_just_closed_is_kept(store, internet):
    internet.now = MINUTE
    fetch_bars("xrp", store=store, start=ago(5))
    assert load(store, "xrp", Span()).bars.frame["timestamp"].iloc[-1] == ago(1)


def test_the_end_is_exclusive(store):
    stored = fetch_bars(
        "xrp", store=store, start="2024-01-01", end="2024-01-03", interval="60m"
    ).stored
    assert (stored.interval, stored.rows, stored.last) == ("1h", 48, "2024-01-02T23:00:00Z")


@pytest.mark.parametrize("error", [KeyboardInterrupt(), requests.ConnectionError()])
def test_an_interrupted_fetch_keeps_its_pages_and_is_continued(store, internet, error):
    internet.fault = fail_from(4, error)
    with pytest.raises((KeyboardInterrupt, CryptotuneError)):
        fetch_bars("xrp", store=store, start=ago(4500))
    assert stored_bars(store=store)[0].rows == 3000
    internet.fault, internet.pages = lambda page: None, []
    stored = fetch_bars("xrp", store=store, start=ago(4500)).stored
    assert (stored.rows, stored.gaps, len(internet.pages)) == (4500, 0, 2)


def test_an_interrupted_backfill_leaves_no_hole_when_repeated(store, internet):
    fetch_bars("xrp", store=store, start=ago(100))
    internet.fault = fail_from(3, KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        fetch_bars("xrp", store=store, start=ago(4000))
    internet.fault = lambda page: None
    assert len(obtain(store, "xrp", Span(start=ago(4000))).bars.frame) == 4000


@pytest.mark.parametrize("source", ["bitstamp", "binance", "mexc"])
def test_an_outage_longer_than_a_page_is_not_the_end(store, internet, source):
    internet.outage = range(MINUTE - 60 * 4000, MINUTE - 60 * 400)
    stored = fetch_bars("xrp", store=store, source=source, start=ago(5000)).stored
    assert (stored.rows, stored.missing) == (1400, 3600)
    assert fetch_bars("xrp", store=store, source=source, start=ago(5000)).stored == stored


@pytest.mark.parametrize("source", ["bitstamp", "yahoo"])
def test_a_start_before_the_listing_gives_what_there_is_and_says_so(store, internet, said, source):
    internet.listed = NOW // DAY * DAY - 30 * DAY
    saved = fetch_bars(
        "xrp", store=store, source=source, interval="1d", start="2014-09-17", notify=said.append
    )
    assert saved.stored.rows == 30
    assert f"no bars before {saved.stored.first}" in said[-1]


@pytest.mark.parametrize(("minutes", "kept"), [(800, 720), (5000, 720), (800, 707)])
def test_a_source_that_ignores_the_start_fails_with_its_real_range(store, internet, minutes, kept):
    internet.kraken_bars = kept
    with pytest.raises(CryptotuneError, match=f"only from {ago(kept - 1):%Y-%m-%dT%H:%M}"):
        fetch_bars("xrp", store=store, source="kraken", start=ago(minutes))
    assert store.files() == []


def test_without_a_start_a_short_history_is_taken_with_a_notice(store, said):
    assert fetch_bars("xrp", store=store, source="kraken", notify=said.append).stored.rows == 719
    assert "only from" in said[0]


def test_gates_default_fetch_takes_the_bars_that_it_keeps(store, said):
    stored = fetch_bars("xrp", store=store, source="gate", notify=said.append).stored
    assert 9_990 <= stored.rows <= 10_000
    assert (stored.gaps, stored.last) == (0, f"{ago(1):%Y-%m-%dT%H:%M:%SZ}")
    assert f"only from {stored.first}" in said[0]


def test_a_start_that_gate_no_longer_keeps_fails_with_one_that_works(store, internet):
    with pytest.raises(CryptotuneError, match="only from") as refusal:
        fetch_bars("xrp", store=store, source="gate", start=ago(10_001))
    offered = str(refusal.value).partition("only from ")[2].split()[0]
    internet.now += 60
    assert fetch_bars("xrp", store=store, source="gate", start=offered).stored.first == offered


@pytest.mark.parametrize(
    ("coin", "source", "message"),
    [
        ("arb", "yahoo", "yahoo:ARB11841-USD is 'Arbitrum USD'."),
        ("arb", "yahoo:ARB-USD", "yahoo:ARB-USD is 'ARbit USD'."),
        ("xrp", "gate", "gate:XRP/USDT is 'Ripple'."),
        ("xrp", "binance", "binance:XRP/USDT is 'XRPUSDT'."),
    ],
)
def test_each_fetch_gives_the_sources_own_name_for_the_coin(store, said, coin, source, message):
    for _ in range(2):
        fetch_bars(coin, store=store, source=source, start=ago(2500), notify=said.append)
    assert said == [message, message]


def test_a_regional_block_on_the_list_of_markets_is_not_retried(store, internet, said):
    internet.binance = lambda path, query: (451, {"code": 0, "msg": "A restricted location"})
    with pytest.raises(CryptotuneError, match="regional block"):
        fetch_bars("xrp", store=store, source="binance", notify=said.append)
    assert said == []


def test_yahoos_minutes_are_paged_and_end_thirty_days_back(store):
    with pytest.raises(CryptotuneError, match=f"only from {ago(30 * 1440):%Y-%m-%d}"):
        fetch_bars("xrp", store=store, source="yahoo", start=ago(40 * 1440))
    stored = fetch_bars("xrp", store=store, source="yahoo", start=ago(9 * 1440)).stored
    assert (stored.rows, stored.gaps) == (9 * 1440, 0)


def test_yahoos_half_hours_are_whole_where_two_pages_meet(store):
    fetch_bars("xrp", store=store, source="yahoo", interval="30m", start=ago(31 * 1440 + 25))
    frame = load(store, "xrp", Span()).bars.frame
    halves = [(bar(int(t.timestamp())), bar(int(t.timestamp()) + 900)) for t in frame["timestamp"]]
    assert frame["close"].tolist() == [second[3] for _, second in halves]
    assert frame["volume"].tolist() == [first[4] + second[4] for first, second in halves]


@pytest.mark.parametrize(
    "reply",
    [
        (401, {"finance": {"result": None, "error": {"description": "Invalid Crumb"}}}),
        (500, {"chart": {"result": None, "error": {"description": "Internal Server Error"}}}),
    ],
)
def test_an_error_from_yahoo_in_json_is_retried_and_leaves_no_hole(store, internet, reply):
    internet.fault = lambda page: reply if page <= 2 else None
    stored = fetch_bars(
        "xrp", store=store, source="yahoo", interval="1h", start=ago(300_000)
    ).stored
    assert stored.rows == 5000


def test_offline_a_start_beyond_yahoos_reach_is_not_taken_for_an_answer(store, internet):
    internet.online = False
    with pytest.raises(CryptotuneError, match="Cannot reach"):
        fetch_bars("xrp", store=store, source="yahoo", interval="15m")


def test_binance_is_asked_for_spot_markets_only(store, internet):
    fetch_bars("xrp", store=store, source="binance", start=ago(5))
    assert internet.hosts == {"api.binance.com"}


def test_bitstamps_three_day_weeks_are_refused_and_a_search_builds_real_ones(store):
    with pytest.raises(InputError, match="no 1w bars"):
        fetch_bars("xrp", store=store, interval="1w")
    weeks = obtain(store, "xrp", Span("1w", last=20)).bars.frame["timestamp"]
    assert weeks.dt.day_name().tolist() == ["Monday"] * 20


@pytest.mark.parametrize("other", ["binance", "bitstamp:XRP/EUR"])
def test_another_market_is_refused_unless_it_replaces_the_stored_one(store, other):
    fetch_bars("xrp", store=store, start=ago(50))
    with pytest.raises(InputError, match=r"bitstamp:XRP/USD.*--replace"):
        fetch_bars("xrp", store=store, source=other)
    stored = fetch_bars("xrp", store=store, source=other, start=ago(20), replace=True).stored
    assert (stored.rows, stored.market.startswith(other)) == (20, True)
    assert fetch_bars("xrp", store=store).stored.market == stored.market


def test_imported_bars_are_continued_by_a_market_that_agrees_with_them(store):
    import_bars(export(100, 50), "xrp", store=store)
    stored = fetch_bars("xrp", store=store).stored
    assert (stored.rows, stored.market) == (100, "bitstamp:XRP/USD")


def test_imported_bars_are_not_mixed_with_a_market_that_differs(store):
    before = import_bars(export(100, 50, factor=1.01), "xrp", store=store).stored
    with pytest.raises(InputError, match="another market"):
        fetch_bars("xrp", store=store, start=ago(10))
    assert stored_bars(store=store) == [before]


def test_dates_that_the_store_lacks_are_fetched_from_the_stored_market(store):
    fetch_bars("xrp", store=store, source="binance", start=ago(10))
    bars = obtain(store, "xrp", Span(start=ago(300), end=ago(200))).bars
    assert (len(bars.frame), bars.market) == (100, "binance:XRP/USDT")


def test_imported_bars_that_cover_the_dates_in_part_are_used_as_they_are(store, internet, said):
    import_bars(export(100, 50), "xrp", store=store)
    span = Span(start=ago(200), end=ago(60))
    assert len(obtain(store, "xrp", span, source="yahoo", notify=said.append).bars.frame) == 40
    assert internet.hosts == set()
    assert "only in part" in said[0]


def test_dates_that_are_covered_exactly_cause_no_notice(store, said):
    import_bars(export(100, 50), "xrp", store=store)
    obtain(store, "xrp", Span(start=ago(100), end=ago(49)), notify=said.append)
    assert said == []
    obtain(store, "xrp", Span(start=ago(100), end=ago(48)), notify=said.append)
    assert len(said) == 1


@pytest.mark.parametrize("online", [True, False])
def test_a_mistyped_coin_gets_the_nearest_stored_one(store, internet, online):
    import_bars(export(100, 50), "xrp", store=store)
    internet.online = online
    with pytest.raises(CryptotuneError, match="Did you mean the stored coin 'xrp'"):
        obtain(store, "xpr", Span())


def test_simulated_names_are_never_fetched(store, internet):
    with pytest.raises(InputError, match="simulated"):
        fetch_bars("SIM-walk", store=store)
    with pytest.raises(InputError):
        obtain(store, "sim-walk", Span())
    assert internet.hosts == set()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"source": "bitstmap"}, "Did you mean 'bitstamp'"),
        ({"start": "03/04/2024"}, "is no date"),
        ({"start": "2024-02-01", "end": "2024-01-01"}, "before the end"),
        ({"start": "2090-01-01"}, "in the past"),
        ({"interval": "7m"}, "Choose an --interval"),
    ],
)
def test_a_bad_request_is_explained(store, given, message):
    with pytest.raises(InputError, match=message):
        fetch_bars("xrp", store=store, **given)


def test_the_command_fetches_each_coin_with_progress_on_stderr(store, capsys):
    start = f"{ago(2500):%Y-%m-%dT%H:%M}"
    with pytest.raises(SystemExit) as done:
        main(
            [
                "data",
                "fetch",
                "--coin",
                "xrp",
                "--coin",
                "btc",
                "--start",
                start,
                "--store",
                store.url,
            ]
        )
    output = capsys.readouterr()
    assert not done.value.code
    assert output.out.count("Added 2,500 bars") == 2
    assert "Fetching btc 1m from bitstamp:BTC/USD: 100%" in output.err
