from typing import Any

from django.conf import settings
from rest_framework.parsers import JSONParser

from teamup.ground.errors import Invalid, Refused
from teamup.ground.text import BadJSON, parse_json
from teamup.ground.web.failures import request_limit


class TooLarge(Refused):
    status = 413
    code = "too_large"


class CheckedJSONParser(JSONParser):
    def parse(self, stream: Any, media_type: str | None = None, parser_context: Any = None) -> Any:
        body = stream.read(settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1)
        if len(body) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            raise TooLarge(f"A request may be at most {request_limit()}.")
        try:
            data = parse_json(body)
        except BadJSON as error:
            raise (
                Invalid.field(error.path, error.problem) if error.path else Invalid(error.problem)
            ) from None
        if not isinstance(data, dict):
            raise Invalid("The body must be a JSON object.")
        return data
