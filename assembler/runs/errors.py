class RunFailed(Exception):
    """Ends a run. The code is stable, and the message is our own."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
