"""The sample's billing system. It answers from the story and stores nothing, so every process agrees."""

from http import HTTPStatus
from typing import Any

from assembler.sample.refund_story import REQUESTS

Answer = tuple[HTTPStatus, dict[str, Any]]

_CHARGES = {
    f"/charges/{one.charge_id}": {
        "id": one.charge_id,
        "product": one.product,
        "cents": one.charged_cents,
        "status": "paid",
        "rider_id": one.rider_id,
    }
    for one in REQUESTS
}
_RIDERS = {
    f"/riders/{one.rider_id}": {"id": one.rider_id, "email": one.payer, "account": "active"}
    for one in REQUESTS
}


def read_record(path: str) -> Answer:
    record = _CHARGES.get(path) or _RIDERS.get(path)
    return (HTTPStatus.OK, record) if record else (HTTPStatus.NOT_FOUND, {"error": "No such record."})


def make_refund(charge_id: object) -> Answer:
    request = next((one for one in REQUESTS if one.charge_id == charge_id), None)
    if request is None:
        return HTTPStatus.NOT_FOUND, {"error": "No such charge."}
    if request.loses_answer:
        return HTTPStatus.GATEWAY_TIMEOUT, {"error": "The payment provider did not answer in time."}
    return HTTPStatus.CREATED, {"id": f"RF-{request.number}", "status": "refunded"}
