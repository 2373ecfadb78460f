"""History on its way in and out: imports, exports, and the shared store."""

from pathlib import Path

from msgspec import Struct

from perfgate.common import documents
from perfgate.common.text import count
from perfgate.errors import PerfgateError
from perfgate.git import GitError, Repository
from perfgate.git.remote import Remote
from perfgate.harnesses import harness_named
from perfgate.history import files, ordering, records
from perfgate.model.config import Config
from perfgate.model.history import Observation, Observations
from perfgate.store import sharing
from perfgate.store.history import IMPORTS, RUNS, Forgotten, HistoryStore, Record, path_of
from perfgate.store.refs import Edits, Folder

_IN_ONE_FILE = 100_000


class Imported(Struct, kw_only=True):
    version: int = 1
    format: str
    benchmarks: int
    commits: int
    added: int
    known: int
    """Observations that the store had already."""
    files: list[str]
    warnings: list[str]


def import_file(repo: Repository, config: Config, path: Path, suite: str | None) -> Imported:
    """All of a file or none of it. What the store has already is not added again."""
    store = HistoryStore(repo, config.store)
    present = set(map(documents.encode, observations(repo, config)))
    kind, imported, warnings = files.read(path)
    # A harness's own results lack the name that the config gives their suite.
    own_suites = [
        name for name, each in config.benchmarks.items() if harness_named(each.harness).history_format == kind
    ]
    if suite is None and len(own_suites) == 1:
        suite = own_suites[0]
    if suite:
        for each in imported:
            each.benchmark = f"{suite}/{each.benchmark}"
    if undated := _assign_times(imported, ordering.Ancestry(repo)):
        warnings.append(
            f"{count(undated, 'point')} had no time and no commit of this branch. "
            "They stay in the file's order, before all others."
        )
    new = [each for each in imported if documents.encode(each) not in present]
    parts = [
        Observations(source=kind, observations=new[first : first + _IN_ONE_FILE])
        for first in range(0, len(new), _IN_ONE_FILE)
    ]
    store.ref.update(store.adding(*parts), f"Import {count(len(new), 'observation')} from {kind}")
    return Imported(
        format=kind,
        benchmarks=len({each.benchmark for each in imported}),
        commits=len({each.commit for each in imported}),
        added=len(new),
        known=len(imported) - len(new),
        files=list(map(path_of, parts)),
        warnings=warnings,
    )


def _assign_times(imported: list[Observation], ancestry: ordering.Ancestry) -> int:
    """Give each a time, as the store keeps no order. Returns how many commits had none to be found."""
    for each in imported:
        each.commit = ancestry.full_name(each.commit)
    places, undated = ordering.places(imported, ancestry), set()
    for each in imported:
        if each.time is None:
            each.time = ancestry.times.get(each.commit, float(places[each.commit]))
            if each.commit not in ancestry.times:
                undated.add(each.commit)
    return len(undated)


def observations(repo: Repository, config: Config) -> list[Observation]:
    """All that the store holds, with raw samples."""
    stored = HistoryStore(repo, config.store).open()
    found = [each for part in stored.read(IMPORTS, Observations) for each in part.observations]
    runs = [(run.when, list(records.observations(run))) for run in stored.read(RUNS, Record)]
    return found + [each for _, own in sorted(runs, key=lambda run: run[0]) for each in own]


def forget(repo: Repository, config: Config, path: str) -> None:
    store = HistoryStore(repo, config.store)
    if path not in store.ref.folder().entries():
        raise PerfgateError(f"The history has no file {path}. `git ls-tree -r {store.ref.ref}` lists them.")
    store.add(Forgotten(path=path), f"Forget {path}")


def pull(repo: Repository, config: Config, remote: str) -> int:
    """Returns the number of files that came."""
    store = HistoryStore(repo, config.store)
    before = len(store.ref.folder().entries())
    try:
        sharing.pull(Remote(repo, remote), store.ref)
    except GitError as error:
        raise PerfgateError(f"{store.ref.ref} could not be fetched from {remote}. {error}") from None
    return len(store.ref.folder().entries()) - before


def push(repo: Repository, config: Config, remote: str, with_runs: bool) -> int:
    """Add this clone's imports, labels and models to the shared history. Returns the number of files."""
    store, sent = HistoryStore(repo, config.store), 0
    entries = {
        path: entry for path, entry in store.open().entries.items() if with_runs or not path.startswith(RUNS)
    }

    def change(folder: Folder) -> Edits:
        nonlocal sent
        edits = {path: entries[path] for path in entries.keys() - folder.entries().keys()}
        sent = len(edits)
        return edits

    try:
        sharing.push(Remote(repo, remote), store.ref, change, "Share a clone's history")
    except GitError as error:
        raise PerfgateError(
            f"{store.ref.ref} could not be pushed to {remote}. Nothing is lost. {error}"
        ) from None
    return sent
