"""What the manual's reader has: a folder of price files, exchanges, buckets and quick searches."""

import os
import zipfile
from pathlib import Path
from unittest.mock import patch

import boto3
import pandas as pd
import pytest

from cryptotune.api import outline, searching
from cryptotune.study import Study, load_study
from cryptotune.tuning.schedule import Schedule
from cryptotune.tuning.worker import Worker
from tests.builders import TINY, work_through
from tests.data.internet import DAY, NOW, Internet, bar
from tests.servers import moto_endpoint, using  # noqa: F401

CELL = {"optimizer": "adam", "activation": "tanh", "batch_size": 64, "lookback": 1}


class EveryCoin(Internet):
    """The stand-in exchanges, with each coin that the manual names."""

    def bitstamp(self, path, query):
        status, body = super().bitstamp(path, query)
        if path.endswith("/markets/"):
            eth = {"market_symbol": "ethusd", "description": "ETH / USD", "base_currency": "ETH"}
            body.append(body[0] | eth)
        return status, body

    def yahoo(self, path, query):
        return super().yahoo("/chart/XRP-USD" if "/chart/" in path else path, query)


@pytest.fixture
def exchanges(monkeypatch):
    internet = EveryCoin(monkeypatch)
    internet.listed = int(pd.Timestamp("2019-01-01").timestamp())
    return internet


@pytest.fixture
def buckets(moto_endpoint):  # noqa: F811
    """Also undoes what a page exports."""
    with using(moto_endpoint):
        for name in ("CRYPTOTUNE_STORE", "RAY_ADDRESS"):
            os.environ.pop(name, None)
        boto3.Session().client("s3").create_bucket(Bucket="my-bucket")
        yield


def _prices(step, count):
    """The exchanges' bars, up to a day ago."""
    end = NOW // DAY * DAY - DAY
    times = range(end - step * count, end, step)
    index = pd.to_datetime(times, unit="s", utc=True).rename("time")
    return pd.DataFrame(map(bar, times), index, ["open", "high", "low", "close", "volume"])


@pytest.fixture
def own_files(tmp_path, monkeypatch):
    """Enter a folder with the files that the pages name. Returns the variables that they name."""
    monkeypatch.chdir(tmp_path)
    minutes = _prices(60, 2000)
    for name in ("prices.csv", "today.csv"):
        minutes.to_csv(name)
    _prices(DAY, 1000).to_csv("XRP-USD.csv")
    _prices(DAY, 1000).to_csv("kurse.csv", sep=";", decimal=",", date_format="%d.%m.%Y")
    with zipfile.ZipFile("BTCUSDT-1m-2025-05-01.zip", "w") as archive:
        archive.writestr("BTCUSDT-1m-2025-05-01.csv", minutes.to_csv(header=False))
    Path("mine.yaml").write_text("coins: [xrp]\n")
    return {"frame": minutes}


@pytest.fixture
def quick_searches():
    """Plan each search as it is written. Then train a tiny cell of each model, in this process."""
    search = searching.search

    def quick(study=None, *, export=None, on_progress=None, address=None, **options):
        outline.dry_run(study, address=address, **options)
        settings = {key: options.pop(key) for key in [*options] if key in Study.model_fields}
        written = load_study(study, settings)
        small = {"models": [dict.fromkeys(written.models, TINY)], "space": CELL, "spaces": {}}
        small |= {"epochs": 1, "seeds": 2, "baselines": "naive"}
        if written.mode == "optuna":
            small |= {"trials": 1, "space": CELL | {"units": 6}}
        if written.coins:
            small |= {"coins": written.coins[:1]}
        return search(written, export=export, **options | small)

    def train(folder, plan, records, *resources, **options):
        work_through(Schedule(folder, plan, records, workers=1), Worker(folder.store.url))

    with patch.object(searching, "search", quick), patch.object(searching, "train_missing", train):
        yield
