"""Loaded into a real worker as a run plugin. It kills the process at the boundary that the test names."""

import os
import signal
import sys

from django.db.backends.signals import connection_created

from assembler.runs.plugins import Plugin

STATEMENTS = {
    "before the start": 'INSERT INTO "governance_dispatch"',
    "before the finish": 'UPDATE "governance_dispatch"',
}


class Tripwire(Plugin):
    def __init__(self):
        self.boundary, self.port = os.environ["KILL_AT"], int(os.environ["RECEIVER_PORT"])
        sys.addaudithook(self.watch_sockets)
        connection_created.connect(self.watch, weak=False)

    def watch_sockets(self, event, arguments):
        if self.boundary == "after the start" and event == "socket.connect" and arguments[1][1] == self.port:
            os.kill(os.getpid(), signal.SIGKILL)

    def watch(self, connection, **details):
        connection.execute_wrappers.append(self.watch_statements)

    def watch_statements(self, execute, sql, *rest):
        if sql.startswith(STATEMENTS.get(self.boundary, "never")):
            os.kill(os.getpid(), signal.SIGKILL)
        return execute(sql, *rest)


class Poison(Plugin):
    """Kills every worker that starts the run of one card."""

    def before_run(self, run):
        if run.title == "Poison":
            os.kill(os.getpid(), signal.SIGKILL)
