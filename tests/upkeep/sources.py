"""Sources that a test can add to, edit and empty. Each knows its rows, as a DataFrame with times in microseconds."""

import sqlite3
from contextlib import closing

import pandas as pd

TIMES = ("ts", "known")


class Source:
    """Rows come in batches, and their column `batch` says which. Only `columns` are written."""

    def __init__(self, columns):
        self.columns, self.rows, self.expired = columns, pd.DataFrame(), pd.DataFrame()
        self._batches = 0

    def add(self, rows):
        """Returns the number of the new batch."""
        self._batches += 1
        self.rows = pd.concat([self.rows, rows.assign(batch=self._batches)], ignore_index=True)
        self._write(self._batches, rows)
        return self._batches

    def delete(self, which):
        self.replace(self.rows[~which])

    def expire(self, which):
        """To the source this is a deletion like any other."""
        self.expired = pd.concat([self.expired, self.rows[which]], ignore_index=True)
        self.delete(which)

    def replace(self, rows):
        """Rewrites only the batches that differ."""
        before, after = dict(iter(self.rows.groupby("batch"))), dict(iter(rows.groupby("batch")))
        for batch in sorted(before.keys() | after.keys()):
            if batch not in after:
                self._drop(batch)
            elif not after[batch].equals(before.get(batch)):
                self._write(batch, after[batch])
        self.rows = rows

    def with_expired(self):
        rows = pd.concat([self.expired, self.rows], ignore_index=True)
        return rows.assign(gone=rows.index < len(self.expired))

    def _typed(self, rows):
        rows = rows[self.columns]
        times = {
            name: pd.to_datetime(rows[name].astype("Int64"), unit="us", utc=True) for name in TIMES if name in rows
        }
        return rows.assign(**times).astype({"label": "Int64"} if "label" in rows else {})

    def _spelt(self, rows):
        rows = self._typed(rows)
        return rows.assign(**{name: rows[name].dt.strftime("%Y-%m-%dT%H:%M:%S.%fZ") for name in TIMES if name in rows})


class Files(Source):
    """A folder with a file for each batch."""

    def __init__(self, folder, columns, extension):
        super().__init__(columns)
        self.folder, self.extension, self.settings = folder, extension, {"path": folder.name}
        folder.mkdir()

    def path(self, batch):
        return self.folder / f"{batch:04}.{self.extension}"

    def _write(self, batch, rows):
        draft = self.folder.with_name("draft")
        if self.extension == "csv":
            self._spelt(rows).to_csv(draft, index=False)
        else:
            self._typed(rows).to_parquet(draft, index=False)
        draft.rename(self.path(batch))

    def _drop(self, batch):
        self.path(batch).unlink()


class Table(Source):
    """A table in a SQLite file."""

    def __init__(self, file, name, columns):
        super().__init__(columns)
        self.file, self.name, self.settings = file, name, {"url": f"sqlite:///{file.name}", "table": name}
        with self._connection() as database:
            database.execute(f"CREATE TABLE {name} ({', '.join(columns)}, batch)")

    def _connection(self):
        database = sqlite3.connect(self.file)
        database.execute("PRAGMA synchronous = OFF")
        return closing(database)

    def _write(self, batch, rows):
        self._drop(batch)
        with self._connection() as database:
            self._spelt(rows).assign(batch=batch).to_sql(self.name, database, if_exists="append", index=False)

    def _drop(self, batch):
        with self._connection() as database, database:
            database.execute(f"DELETE FROM {self.name} WHERE batch = ?", [int(batch)])
