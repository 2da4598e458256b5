"""A plugin whose only effect is to put its process's clock ahead."""

from datetime import UTC, datetime, timedelta

import time_machine

from assembler.runs.plugins import Plugin


class ClockAhead(Plugin):
    pass


time_machine.travel(datetime.now(UTC) + timedelta(seconds=45)).start()
