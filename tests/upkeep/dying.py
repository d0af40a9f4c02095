"""A refresh that is killed part way: `python -m tests.upkeep.dying CONFIG NOW MOMENT`.

MOMENT is `commit`, just before the state's; `cleanup`, the first change to a file after that; or a number, for that
change to a file of the state, and the commit at the latest. If the moment never comes, it dies after the refresh.
"""

import os
import signal
import sqlite3
import sys
from pathlib import Path

from monitor.config import load_config
from tests.upkeep.workers import running_worker

FILE_CHANGES = {"os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod", "os.link", "shutil.rmtree"}


def die(before):
    os.write(1, before.encode())
    os.kill(os.getpid(), signal.SIGKILL)


class Killer:
    def __init__(self, moment, state):
        self.moment, self.state = moment, state
        self.armed = self.written = self.committed = False
        self.changes = 0

    def on_audit_event(self, event, arguments):
        opens_to_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if self.armed and (opens_to_write or event in FILE_CHANGES) and str(arguments[0]).startswith(self.state):
            self.changes += 1
            if self.committed or self.moment == str(self.changes):
                die(event)

    def on_statement(self, sql):
        self.written |= self.armed and sql.lstrip().upper().startswith(("INSERT", "UPDATE", "DELETE", "REPLACE"))
        if self.written and sql.upper().startswith("COMMIT"):
            if self.moment != "cleanup":
                die("commit")
            self.committed = True


def main(path, now, moment):
    config, connect = load_config(Path(path)), sqlite3.connect
    killer = Killer(moment, config.state)

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(killer.on_statement)
        return connection

    sqlite3.connect = sqlite3.dbapi2.connect = traced
    sys.addaudithook(killer.on_audit_event)
    with running_worker(config, "m", lambda: int(now)) as worker:
        killer.armed = True
        worker.refresh()
        die("exit")


if __name__ == "__main__":
    main(*sys.argv[1:])
