"""What a search is about to do, and how long that will take."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from cryptotune import baselines
from cryptotune.api.durations import age, spoken
from cryptotune.api.estimate import START_SECONDS, estimate
from cryptotune.api.planning import Data, OnFetch, Prepared, prepare
from cryptotune.data.bars import counted, iso, missing_before
from cryptotune.data.dataset import Dataset
from cryptotune.data.reading import ReadOptions
from cryptotune.data.samples import Samples
from cryptotune.messages import Caution, Notify, warn
from cryptotune.proposers import standings
from cryptotune.proposers.contest import Records
from cryptotune.store import StoreLike, open_store
from cryptotune.study import Study, StudyLike, load_study
from cryptotune.tuning.resources import planned_resources

_GAP_RULES = {
    "skip": "no sample spans one",
    "join": "their neighbours count as adjacent",
    "fill": "the last bar is carried through them, and never scored",
}


@dataclass(frozen=True, repr=False)
class Outline:
    """A search's plan. `str()` gives all of it."""

    name: str
    done: int
    to_do: int
    """At most: a trial that stops early is not trained again on a later rung."""
    workers: int
    seconds: tuple[float, float]
    """The estimate's two ends."""
    lines: tuple[tuple[str, bool], ...]
    """Each with whether every search prints it."""

    @property
    def brief_lines(self) -> list[str]:
        return [line for line, always in self.lines if always]

    def cost(self, price_per_hour: float) -> tuple[float, float]:
        """For all the workers' machines together."""
        return self.seconds[0] / 3600 * price_per_hour, self.seconds[1] / 3600 * price_per_hour

    def __repr__(self) -> str:
        return "\n".join(line for line, _ in self.lines)


def dry_run(
    study: StudyLike = None,
    *,
    data: Data | None = None,
    read: ReadOptions | None = None,
    store: StoreLike = None,
    name: str | None = None,
    refresh: bool = False,
    workers: int | None = None,
    device: str = "auto",
    address: str | None = None,
    notify: Notify = warn,
    on_fetch: OnFetch = lambda label, share: None,
    **settings: Any,
) -> Outline:
    """The plan that `search` would follow with these arguments. It trains and changes no run."""
    loaded, opened, options = load_study(study, settings), open_store(store), read or ReadOptions()
    prepared = prepare(
        loaded,
        opened,
        name=name,
        data=data,
        read=options,
        refresh=refresh,
        notify=notify,
        on_fetch=on_fetch,
    )
    baselines.require(prepared.plan.study.baselines)
    return outline_of(prepared, prepared.folder.records(), workers, device, address)


def outline_of(
    prepared: Prepared, records: Records, workers: int | None, device: str, address: str | None
) -> Outline:
    plan, study = prepared.plan, prepared.plan.study
    samples = {
        dataset: Samples(prepared.bars[coin].frame, dataset)
        for coin, about in plan.coins.items()
        for dataset in about.datasets
    }
    contests = [one for one in standings(plan, records) if one.contest.is_counted]
    done, to_do = sum(one.done for one in contests), sum(one.to_do for one in contests)
    lines = [(f"Run {prepared.folder.name}", True)]
    for coin in plan.coins:
        lines += _coin_lines(prepared, coin, samples)
    for model in study.models:
        cells = sorted({study.cells_of(coin, model) for coin in plan.coins})
        size = counted(cells[-1], "cell") if len(cells) == 1 else f"up to {cells[-1]:,} cells"
        how = f"{study.mode}{', pruned' * study.prune}"
        lines.append((f"  {model}: {size} ({how}), then {counted(study.seeds, 'rerun')}", False))
    lines.append((f"  Baselines: {', '.join(study.baselines)}", False))
    if study.mode == "grid" and study.trials != Study.model_fields["trials"].default:
        lines.append(("  A grid tries every cell: trials counts only with --mode optuna.", True))
    if study.protocol == "paper":
        lines.append(
            ("  protocol: paper picks on the test part. Its figures are optimistic.", True)
        )
    counts = (
        f"  {'Up to ' * (study.prune and to_do > 0)}{counted(to_do, 'trial')} to do, {done:,} done."
    )
    if not to_do:
        return Outline(prepared.folder.name, done, 0, 0, (0, 0), (*lines, (counts, True)))

    resources = planned_resources(to_do, workers, device, address)
    time = estimate(contests, samples, resources.workers)
    limit = 60 * (study.max_minutes or float("inf"))
    # The limit is an aim: starting up, one trial of each model and the reruns always happen.
    low, high = min(time.low, 0.6 * limit), min(time.high, limit + START_SECONDS[1])
    each = "" if resources.counted else " for one worker; more share that"
    lines.append((f"{counts} It will use {resources}.", True))
    lines.append((f"  Estimated time: {spoken(low)} to {spoken(high)}{each}.", True))
    basis = "this run's records" if time.measured else "a typical CPU core"
    stopping = "" if study.patience is None else " Early stopping widens the range."
    lines.append((f"  The estimate takes its pace from {basis}.{stopping}", False))
    if time.high > limit:
        lines.append(("  max_minutes may stop the search early. Repeating it goes on.", True))
    return Outline(prepared.folder.name, done, to_do, resources.workers, (low, high), tuple(lines))


def _coin_lines(
    prepared: Prepared, coin: str, samples: dict[Dataset, Samples]
) -> Iterator[tuple[str, bool]]:
    study, bars, about = prepared.plan.study, prepared.bars[coin], prepared.plan.data[coin]
    if about.simulated:
        yield f"  {coin} (simulated): {about}.", True
    else:
        yield f"  {coin}: {about}. The last {age(about.last, about.interval)}.", True
    for caution in prepared.plan.cautions(coin):
        yield Caution(f"    {caution}"), True
    if bars.left_out and not prepared.plan.is_cut_by_default(coin):
        by_last = about.rows + (about.faulty or 0) == study.last
        why = f"before the last {study.last:,}" if by_last else "outside the dates"
        remedy = " --set last=null takes them." * by_last
        yield f"    Left out: {counted(bars.left_out, 'bar')} {why}.{remedy}", True
    missing = missing_before(bars.frame["timestamp"], about.interval)
    if gaps := int((missing > 0).sum()):
        rules = list(dict.fromkeys(dataset.gaps for dataset in about.datasets))
        rule = "; in other folds ".join(_GAP_RULES[name] for name in rules)
        forced = study.gaps == "auto" and "join" in rules
        why = ", unless the gap is long, since skipping would lose too many samples" * forced
        size = f"{counted(gaps, 'gap')} ({counted(int(missing.sum()), 'bar')})"
        yield f"    {size}: {rule}{why}.", forced
    for dataset in about.datasets:
        part = samples[dataset]
        parts = [f"train on {len(part.train):,} samples"]
        if study.protocol != "paper":
            parts.append(
                f"validate on {len(part.validation):,} from {iso(dataset.validation_start)}"
            )
        parts.append(f"test on {len(part.test):,} from {iso(dataset.test_start)}")
        label = f"Fold {dataset.fold}" if study.folds > 1 else "Split"
        yield f"    {label}: {', '.join(parts)}.", False
