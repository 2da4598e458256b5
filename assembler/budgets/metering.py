"""A model call outside any run, counted like the rest."""

from dataclasses import replace

from django.db import transaction

from assembler.budgets import ledger
from assembler.budgets.ledger import Spender
from assembler.budgets.models import Charge
from assembler.providers.calling import call_model
from assembler.providers.exchange import Message, Reply, Request
from assembler.providers.failures import ProviderFailure
from assembler.providers.models import ModelConnection
from teamup.ground.actors import Actor
from teamup.ground.models import Role

TEST_SECONDS = 60


def metered_call(
    spender: Spender, connection: ModelConnection, request: Request, *, seconds: float | None = None
) -> tuple[Reply, Charge | None]:
    """Raises a Conflict if a budget has no room, and ProviderFailure if the call fails."""
    with transaction.atomic():
        longest = request.max_output_tokens or connection.max_output_tokens
        reservation = ledger.reserve(
            spender, connection, input_tokens=request.tokens, output_tokens=longest
        ).reservation
    try:
        reply = call_model(
            connection, replace(request, max_output_tokens=reservation.output_tokens), seconds=seconds
        )
    except ProviderFailure as failure:
        with transaction.atomic():
            ledger.charge_call(reservation, connection, failure)
        raise
    with transaction.atomic():
        return reply, ledger.charge_call(reservation, connection, reply)


def try_connection(*, actor: Actor, connection: ModelConnection) -> Reply:
    """One real, small call. Listing models would prove neither the key nor the credit."""
    actor.require(Role.ADMIN)
    request = Request("", [Message("user", "Reply with the word: ready")], max_output_tokens=16)

    try:
        reply, _ = metered_call(Spender("test"), connection, request, seconds=TEST_SECONDS)
    except ProviderFailure as failure:
        # Only the first, so that testing again and again does not pause its runs.
        if failure.is_of_the_connection and not connection.failures:
            connection.note_failure(failure.code)
        raise
    connection.note_success()
    return reply
