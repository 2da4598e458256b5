"""The run behind a call, for the actions that only a run can make."""

from assembler.runs.models import Run, with_source
from governance.actions.registry import Call
from teamup.ground.errors import Invalid


def run_of(call: Call) -> Run:
    run = Run.objects.filter(with_source(call.source)).first()
    if run is None:
        raise Invalid("Only an agent in a run can wait for an answer.")
    return run
