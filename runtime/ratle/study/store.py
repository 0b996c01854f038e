"""Finished runs, in an SQLite file, so that a kill at any moment loses only the runs under way."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ratle.study import StudyError
from ratle.study.runs import Run, Score

FILE = "runs.sqlite"


class Store:
    """Scores by key and seed. A key is a hash of all that decides them, so none ever goes stale."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.execute("CREATE TABLE IF NOT EXISTS runs (key, seed, scores, PRIMARY KEY (key, seed))")

    def add(self, runs: Iterable[Run]) -> None:
        rows = [(key, seed, json.dumps(scores)) for key, seed, scores in runs]
        with self._database:
            self._database.executemany("INSERT OR IGNORE INTO runs VALUES (?, ?, ?)", rows)

    def seeds(self, key: str) -> set[int]:
        return {seed for (seed,) in self._database.execute("SELECT seed FROM runs WHERE key = ?", [key])}

    def scores(self, key: str, seeds: Iterable[int]) -> dict[int, list[Score]]:
        rows = dict(self._database.execute("SELECT seed, scores FROM runs WHERE key = ?", [key]))
        return {seed: [Score(*score) for score in json.loads(rows[seed])] for seed in seeds}


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """The store in a study's folder, which is made if need be. A folder of other things is refused."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / FILE).exists() and any(folder.iterdir()):
            raise StudyError(f"{folder} holds something other than a study; choose another folder")
    except OSError as error:
        raise StudyError(f"can't keep results in {folder}: {error.strerror}") from None
    try:
        with closing(sqlite3.connect(folder / FILE, timeout=60)) as database:
            yield Store(database)
    except sqlite3.Error as error:
        raise StudyError(f"can't keep results in {folder / FILE}: {error}") from None
