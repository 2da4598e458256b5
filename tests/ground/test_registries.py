"""A worker imports no view, so it knows only what `django.setup()` and its own module have registered."""

import json
import subprocess
import sys
from pathlib import Path

# Prints the modules that register something when they are imported after start-up.
FIND_LATE_REGISTRATIONS = """
import importlib, json, pathlib, django

django.setup()
from governance.actions import registry as actions
from governance.audit import subjects
from governance.inbox import kinds
from teamup.ground import events
from teamup.ground.jobs import registry as jobs, worker

def registered():
    receivers = [one for some in events._receivers.values() for one in some]
    registries = [jobs.handlers, jobs.chores, receivers, actions._built_in, actions.catalogs]
    return [len(registry) for registry in (*registries, kinds.details, subjects.subject_kinds)]

late = []
for package in ("teamup", "skills", "governance", "assembler"):
    for file in sorted(pathlib.Path(package).rglob("[!_]*.py")):
        module = ".".join(file.with_suffix("").parts)
        before = registered()
        importlib.import_module(module)
        if registered() != before:
            late.append(module)
print(json.dumps(late))
"""


def test_starting_django_loads_every_module_that_registers_something(monkeypatch):
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "tests.settings")
    done = subprocess.run(
        [sys.executable, "-c", FIND_LATE_REGISTRATIONS],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [], "List these in their app's registering_modules."
