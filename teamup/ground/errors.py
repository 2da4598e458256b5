"""The ways a change can be refused. Pages, the API and the admin each present them in their own form."""


class Refused(Exception):
    """`message` is for a program or a model, and names fields as they are posted. A page shows `for_people`."""

    status = 400
    code = "refused"
    headers: dict[str, str] = {}

    def __init__(self, message: str, *, code: str = "", fields: dict[str, list[str]] | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.code = code or self.code
        self.fields = fields or {}
        # Whether a field's notes make sense without saying which field they are about.
        self.notes_stand_alone = False

    @property
    def for_people(self) -> str:
        return " ".join(map(self.about_field, self.fields)) or self.message

    def about_field(self, name: str) -> str:
        """The field's notes, for a person who does not see them beside that field."""
        notes = " ".join(self.fields[name])
        return notes if self.notes_stand_alone else f"{_label_of(name)}: {notes}"


class Invalid(Refused):
    code = "invalid"

    @classmethod
    def of(cls, fields: dict[str, list[str]]) -> "Invalid":
        """For a validator's notes, such as "This field is required.", which don't say what they are about."""
        return cls(" ".join(f"{name}: {' '.join(notes)}" for name, notes in fields.items()), fields=fields)

    @classmethod
    def field(cls, name: str, message: str) -> "Invalid":
        """Write the message so that it can be read without the field's name."""
        refusal = cls.of({name: [message]})
        # A part of a field, such as one of an action's arguments, is one of many that look alike.
        refusal.notes_stand_alone = "." not in name
        return refusal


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


def _label_of(name: str) -> str:
    """Turns "agent.is_enabled" into "Enabled", and "arguments.titles.0" into "Titles"."""
    last = next((part for part in reversed(name.split(".")) if not part.isdecimal()), name)
    return last.removeprefix("is_").replace("_", " ").strip().capitalize()
