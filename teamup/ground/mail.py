"""Mail goes out as a job, so a server that is down delays it and fails no page."""

import json

from django.conf import settings
from django.core.mail import send_mail

from teamup.ground.db.connections import release_connection
from teamup.ground.jobs.queue import enqueue
from teamup.ground.jobs.runner import Lease
from teamup.ground.secrets import decrypt, encrypt
from teamup.ground.text import one_line


def queue_mail(*, to: str, subject: str, body: str) -> None:
    if settings.TEAMUP_SENDS_MAIL:
        # Encrypted, because the body can hold a one-time link.
        enqueue("mail.send", message=encrypt(json.dumps([to, one_line(subject, 200), body])))


def send(lease: Lease, *, message: str) -> None:
    to, subject, body = json.loads(decrypt(message))
    release_connection()
    send_mail(subject, body, None, [to])
