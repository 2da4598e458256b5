"""The ways a change can be refused. Pages, the API and the admin each present them in their own form."""


class Refused(Exception):
    status = 400
    code = "refused"
    headers: dict[str, str] = {}

    def __init__(self, message: str, *, code: str = "", fields: dict[str, list[str]] | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.code = code or self.code
        self.fields = fields or {}


class Invalid(Refused):
    code = "invalid"

    @classmethod
    def of(cls, fields: dict[str, list[str]]) -> "Invalid":
        return cls(" ".join(f"{name}: {' '.join(notes)}" for name, notes in fields.items()), fields=fields)

    @classmethod
    def field(cls, name: str, message: str) -> "Invalid":
        return cls.of({name: [message]})


class Forbidden(Refused):
    status = 403
    code = "forbidden"


class Missing(Refused):
    status = 404
    code = "not_found"

    def __init__(self, message: str = "Not found.") -> None:
        super().__init__(message)


class Conflict(Refused):
    status = 409
    code = "conflict"


class TooOften(Refused):
    status = 429
    code = "rate_limited"

    def __init__(self, message: str, *, seconds: int) -> None:
        super().__init__(message)
        self.headers = {"Retry-After": str(seconds)}
