"""A worker imports no view, so it knows only what the wiring modules have registered."""

import json
import subprocess
import sys
from pathlib import Path

# Starts Django with no wiring, imports every module, and then wires each package.
# It prints how much is registered before the wiring, and after it.
COUNT_REGISTRATIONS = """
import importlib, json, weakref, django
from django.db.models import signals
from allauth.account import signals as account_signals
from teamup.apps import WiredConfig
from tests.releases.promised_names import PACKAGES, every_module

WiredConfig.ready = lambda config: None
django.setup()
from governance.actions import registry as actions
from governance.audit import subjects
from governance.inbox import kinds
from teamup.ground import events
from teamup.ground.jobs import registry as jobs
from teamup.memory.recall import embedders

def our_signal_receivers():
    known = [*vars(signals).values(), *vars(account_signals).values()]
    for signal in known:
        for _, reference, _ in signal.receivers if isinstance(signal, django.dispatch.Signal) else ():
            receiver = reference() if isinstance(reference, weakref.ref) else reference
            if getattr(receiver, "__module__", "").startswith(PACKAGES):
                yield receiver

def registered():
    return {
        "jobs": len(jobs.handlers),
        "chores": len(jobs.chores),
        "receivers": sum(map(len, events._receivers.values())),
        "signal receivers": len(list(our_signal_receivers())),
        "actions": len(actions._built_in),
        "catalogs": len(actions.catalogs),
        "inbox kinds": len(kinds.details),
        "audit links": len(subjects.subject_kinds),
        "embedders": len(embedders),
    }

list(every_module())
after_importing = registered()
for package in PACKAGES:
    importlib.import_module(f"{package}.wiring").wire()
print(json.dumps([after_importing, registered()]))
"""


def test_only_the_wiring_modules_register_anything(monkeypatch):
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "tests.settings")
    done = subprocess.run(
        [sys.executable, "-c", COUNT_REGISTRATIONS],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    after_importing, after_wiring = json.loads(done.stdout)
    assert after_importing == dict.fromkeys(after_wiring, 0), "Register it in its package's wiring.py."
    assert 0 not in after_wiring.values()
