"""The files of one run that cannot be derived: its plan, its bars and its records."""

import functools
import hashlib
import io
import json
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

import pandas as pd
import yaml
from pydantic import BaseModel, ValidationError

from cryptotune.data.dataset import Dataset, fingerprint
from cryptotune.data.samples import Samples
from cryptotune.errors import CryptotuneError, InputError
from cryptotune.names import coin_name
from cryptotune.store import DiskStore, Store
from cryptotune.study import Study, yaml_text
from cryptotune.trials.parent import NAME_FILE, VERDICT_FILE, Parent
from cryptotune.trials.plan import FORMAT_VERSION, CoinBars, Plan
from cryptotune.trials.record import Failure, Record
from cryptotune.trials.trial import ENGINE_VERSION

T = TypeVar("T", bound=BaseModel)


class RunFolder:
    """A damaged record or model counts as missing, so the next search trains that trial again."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.name = store.url.rstrip("/").rpartition("/")[2]
        self._frames: dict[str, pd.DataFrame] = {}
        self._records: dict[str, Record] = {}
        # Only a few are kept, so that memory does not grow with folds × bars.
        self.samples = functools.lru_cache(maxsize=4)(self._samples)

    @functools.cached_property
    def store(self) -> Store:
        """A link in a run from elsewhere would have other files read, replaced or deleted."""
        self._store.refuse_links()
        return self._store

    def parsed(self, path: str, kind: type[T]) -> T | None:
        """A JSON file of the run; None if it is missing or damaged."""
        try:
            return kind.model_validate_json(self.store.read(path))
        except (FileNotFoundError, ValidationError):
            return None

    def exists(self) -> bool:
        return self.store.exists("run.json")

    def plan(self) -> Plan:
        return self._parse_plan(self.store.read("run.json"))

    def _parse_plan(self, text: bytes) -> Plan:
        try:
            version = json.loads(text)["format_version"]
            if version <= FORMAT_VERSION:
                return Plan.model_validate_json(text)
        except (ValueError, KeyError, TypeError):
            raise CryptotuneError(
                f"{self.store.url}/run.json is damaged. Delete it and repeat the search that made "
                "the run: its finished trials are kept."
            ) from None
        raise InputError(
            f"The run '{self.name}' has format version {version}, and this cryptotune reads up to "
            f"version {FORMAT_VERSION}. Upgrade cryptotune."
        )

    def parent(self) -> Parent | None:
        """The run that this one refits; None if it is no refit."""
        if not self.store.exists(NAME_FILE):
            return None
        name = self.store.read(NAME_FILE).decode(errors="replace").strip()[:80]
        return self.parsed(VERDICT_FILE, Parent) or Parent(name=name)

    def mark_as_refit(self, source: str, parent: Parent) -> None:
        """`source` gave the settings. If that is a refit too, `parent` is an earlier run."""
        self.store.write(VERDICT_FILE, parent.model_dump_json(indent=1).encode())
        self.store.create(NAME_FILE, source.encode())

    def begin(self, plan: Plan, bars: Mapping[str, CoinBars]) -> Plan:
        """Create or extend the run and freeze its bars. Returns the plan that then holds."""
        held = plan

        def merge(old: bytes | None) -> bytes:
            nonlocal held
            was = self._parse_plan(old) if old else None
            held = plan.extending(was, self.name) if was else plan
            return old if old and held == was else held.model_dump_json(indent=1).encode()

        self.store.update("run.json", merge)
        for coin, chosen in bars.items():
            if self._read_frame(coin, held.data[coin].fingerprint) is None:
                self.store.write(_bars_path(coin), chosen.frame.to_parquet(index=False))
        if not self._has_study(held.study):
            study = yaml.safe_dump(held.study.written(), sort_keys=False, default_flow_style=None)
            self.store.write("study.yaml", study.encode())
        return held

    def _has_study(self, study: Study) -> bool:
        """Whether `study.yaml` says the same, even if it lacks settings that were added since."""
        with suppress(FileNotFoundError, ValueError, TypeError):
            stored = yaml_text.parse(self.store.read("study.yaml"), "study.yaml")
            return Study.model_validate(dict(stored)) == study
        return False

    def _read_frame(self, coin: str, expected: str) -> pd.DataFrame | None:
        try:
            file = io.BytesIO(self.store.read(_bars_path(coin)))
            frame = pd.read_parquet(file, pre_buffer=False, use_threads=False)
            return frame if fingerprint(frame) == expected else None
        except (OSError, ValueError, KeyError):
            return None

    def has_sound_bars(self, coin: str) -> bool:
        planned = self.plan().data.get(coin)
        return planned is not None and self._read_frame(coin, planned.fingerprint) is not None

    def frame(self, dataset: Dataset) -> pd.DataFrame:
        """The frozen bars of the dataset's coin, read once."""
        if dataset.coin not in self._frames:
            frame = self._read_frame(dataset.coin, dataset.fingerprint)
            if frame is None:
                raise CryptotuneError(
                    f"{self.store.url}/{_bars_path(dataset.coin)} is missing or damaged. "
                    "Repeat the search that made the run: it restores the file."
                )
            self._frames[dataset.coin] = frame
        return self._frames[dataset.coin]

    def frozen_bars(self, coin: str, plan: Plan) -> CoinBars:
        """The coin's bars as the run's first search chose them."""
        about = plan.data[coin]
        frame = self.frame(about.datasets[0])
        return CoinBars(frame, about.interval, about.market, about.left_out, about.file)

    def _samples(self, dataset: Dataset) -> Samples:
        return Samples(self.frame(dataset), dataset)

    def keys(self, folder: str = "trials") -> list[str]:
        """Of the records in `folder`, sound or not. None of them is read."""
        names = self.store.files(folder)
        return [name.removesuffix(".json") for name in names if name.endswith(".json")]

    def record(self, key: str) -> Record | None:
        """A sound record never changes, so it is read once."""
        if key not in self._records:
            record = self.parsed(f"trials/{key}.json", Record)
            if record and record.trial.key == key:
                self._records[key] = record
        return self._records.get(key)

    def records(self) -> dict[str, Record]:
        """Every sound record, by its trial's key."""
        found = self._read_all("trials", self.record)
        return {record.trial.key: record for record in found}

    def add(self, record: Record, model: bytes | None = None) -> None:
        """Store a record with its Keras file. The first sound record of a trial stays."""
        key = record.trial.key
        self._records.pop(key, None)
        if model:
            record = record.model_copy(update={"model_hash": file_hash(model)})
            self.store.write(_model_path(record), model)
        text = record.model_dump_json(exclude_defaults=True).encode()
        if not self.store.create(f"trials/{key}.json", text):
            first = self.record(key)
            if first is None:
                self.store.write(f"trials/{key}.json", text)
            elif model and first.model_hash != record.model_hash:
                self.store.delete(_model_path(record))

    def model(self, record: Record) -> bytes | None:
        """A rerun's Keras file, or else its copy under `models/`; None if neither is sound."""
        for path in (_model_path(record), f"{saved_model_stem(record)}.keras"):
            with suppress(FileNotFoundError):
                if file_hash(data := self.store.read(path)) == record.model_hash:
                    return data
        return None

    def discard(self, record: Record) -> None:
        """Forget a rerun whose Keras file is lost, if this engine can train it again."""
        if record.trial.engine == ENGINE_VERSION:
            self._records.pop(record.trial.key, None)
            self.store.delete(f"trials/{record.trial.key}.json")
            self.store.delete(_model_path(record))

    def add_failure(self, failure: Failure) -> None:
        self.store.write(f"failures/{failure.trial.key}.json", failure.model_dump_json().encode())

    def failures(self) -> dict[str, Failure]:
        """The trials that crashed in the latest search, by key."""
        found = self._read_all("failures", lambda key: self.parsed(f"failures/{key}.json", Failure))
        return {failure.trial.key: failure for failure in found}

    def clear(self, folder: str) -> None:
        for name in self.store.files(folder):
            self.store.delete(f"{folder}/{name}")

    def _read_all(self, folder: str, read: Callable[[str], T | None]) -> list[T]:
        with ThreadPoolExecutor(1 if isinstance(self.store, DiskStore) else 16) as pool:
            return [item for item in pool.map(read, self.keys(folder)) if item is not None]


def _bars_path(coin: str) -> str:
    return f"data/{coin_name(coin)}.parquet"


def _model_path(record: Record) -> str:
    return f"trials/{record.trial.key}.{record.model_hash}.keras"


def saved_model_stem(record: Record) -> str:
    """Where users find the best rerun of a coin and model, less the file's ending."""
    return f"models/{record.trial.dataset.coin}/{record.trial.model}"


def file_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
