from assembler.providers.models import ModelConnection


class RunFailed(Exception):
    """Ends a run. The code is stable, and the message is our own."""

    def __init__(self, code: str, message: str, connection: ModelConnection | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        # Set if it would fail any run on this connection.
        self.connection = connection


class Postpone(Exception):
    """The run's job is rescheduled, so that no worker sleeps."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
