"""Operands from result files."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from perfgate import formats
from perfgate.assertions.evaluation import Data, pick_metric
from perfgate.assertions.formula import Formula, Operand
from perfgate.assertions.names import Catalogue
from perfgate.common.inputs import load
from perfgate.common.text import is_hash, portable, some
from perfgate.errors import PerfgateError, suggest
from perfgate.formats import own_csv
from perfgate.formats.source import Source
from perfgate.model.samples import ResultSet, Sample

HEAD = "head"
_MEDIANS = "The results keep no single values, so medians stand in for means."


class Records:
    """Result files by revision. Those of one revision add runs to each other."""

    def __init__(self, files: Sequence[str], lookup: Callable[[str], str | None] = lambda _: None) -> None:
        """Each is FILE or REV=FILE. `lookup` gives the commit that a tag or branch stands for."""
        self.warnings: list[str] = []
        self._lookup = lookup
        self._sets: dict[str, list[ResultSet]] = {}
        self._catalogues: dict[str, Catalogue] = {}
        self._data: dict[tuple[str, str, str], Data] = {}
        last_unlabelled, seen = None, set()
        for written in files:
            label, path = _labelled(written)
            if (label, path.resolve()) in seen:
                raise PerfgateError(f"{path} is given twice, which would count its runs twice. Give it once.")
            seen.add((label, path.resolve()))
            parts = list(self._read(path))
            if label and len(parts) > 1:
                raise PerfgateError(
                    f"{path} holds several commits, so it cannot be {label}. Drop '{label}='."
                )
            for part in parts:
                self._sets.setdefault(label or part.commit or HEAD, []).append(part)
                if not label:
                    last_unlabelled = part.commit or HEAD
        self._head = last_unlabelled
        if HEAD in self._sets:
            self._head = HEAD
        elif len(self._sets) == 1:
            self._head = next(iter(self._sets))

    def bind(self, formula: Formula) -> dict[Operand, Data]:
        return {operand: self._find(formula, operand) for operand in formula.operands}

    def _read(self, path: Path) -> Iterator[ResultSet]:
        # A pipe can be read only once.
        piped = None if path.is_dir() or path.is_file() else load(path)
        results = formats.read(path) if piped is None else formats.parse(piped, str(path))
        if path.is_dir() or results.format.lower() != "csv":
            self.warnings += results.warnings
            yield results
            return
        source = Source(piped, str(path)) if piped else Source.of(path)
        rows = list(own_csv.rows(source))
        has_runs = any(row.run for row in rows)
        if not has_runs:
            self.warnings.append(
                f"{source.origin} has no 'run' column, so each row counts as a run of its own."
            )
        commits: dict[str, ResultSet] = {}
        runs: dict[tuple[object, ...], list[float]] = {}
        for row in rows:
            if row.commit not in commits:
                commits[row.commit] = ResultSet(format=results.format, commit=row.commit or None)
            metrics = commits[row.commit].benchmarks.setdefault(row.benchmark, {})
            sample = metrics.setdefault(row.metric, Sample(unit=row.unit, runs=[]))
            run = runs.setdefault(
                (row.commit, row.benchmark, row.metric, row.run if has_runs else row.line), []
            )
            if not run:
                sample.runs.append(run)
            run.append(row.value)
        yield from commits.values()

    def _revision(self, formula: Formula, operand: Operand) -> str:
        wanted = operand.at
        if wanted in self._sets:
            return wanted
        if wanted == HEAD and self._head:
            return self._head
        others = [each for each in self._sets if each != self._head]
        if wanted == "base" and len(others) == 1 and self._head:
            return others[0]
        commit = wanted if is_hash(wanted) else self._lookup(wanted) or ""
        found = [
            label
            for label, parts in self._sets.items()
            for known in {label, *(part.commit or "" for part in parts)}
            if commit and is_hash(known) and (known.startswith(commit) or commit.startswith(known))
        ]
        if len(set(found)) == 1:
            return found[0]
        advice = suggest(wanted, self._sets) if len(self._sets) < 10 else f"They hold {some(self._sets)}."
        raise formula.error(
            f"the results hold no single revision '{wanted}'. {advice} Or add --results {wanted}=FILE.",
            operand.position,
        )

    def _find(self, formula: Formula, operand: Operand) -> Data:
        revision = self._revision(formula, operand)
        parts = self._sets[revision]
        if revision not in self._catalogues:
            names = (name for part in parts for name in (*part.benchmarks, *part.failed, *part.skipped))
            self._catalogues[revision] = Catalogue(names)
        shown = revision if len(self._sets) > 1 else None
        name, wanted = self._catalogues[revision].resolve(formula, operand, f" at {shown}" if shown else "")
        found = [part.benchmarks[name] for part in parts if name in part.benchmarks]
        failures = [part.failed[name] for part in parts if name in part.failed]
        if failures or not found:
            cause = (failures or [part.skipped[name] for part in parts if name in part.skipped])[0]
            raise formula.error(f"{name} has no result ({cause[:200]}). Run it again.", operand.position)
        offered = list(dict.fromkeys(metric for each in found for metric in each))
        metric = pick_metric(formula, operand, name, wanted, offered)
        samples = [each[metric] for each in found if metric in each]
        if len(units := {sample.unit for sample in samples}) > 1:
            raise PerfgateError(f"The files give {name} in several units ({some(sorted(units))}). Use one.")
        runs: list[Sequence[float]] = [run for sample in samples for run in sample.runs]
        data = Data(name, shown, metric, samples[0].unit, runs, all(sample.exact for sample in samples))
        data.summary = samples[0].summary
        if data.summary and data.summary.statistic == "median" and _MEDIANS not in self.warnings:
            self.warnings.append(_MEDIANS)
        return self._data.setdefault((revision, name, metric), data)


def _labelled(written: str) -> tuple[str | None, Path]:
    label, _, rest = written.partition("=")
    if not (label and rest) or Path(written).exists():
        return None, Path(written)
    return portable(label), Path(rest).expanduser()
