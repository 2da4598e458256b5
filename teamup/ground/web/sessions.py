"""Django's database sessions, read by a prepared query, since every page reads one."""

from datetime import datetime
from typing import Any

from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils import timezone

from teamup.ground.db.prepared import prepared


@prepared
def _session_data(session_key: str, now: datetime) -> QuerySet[Session, str]:
    sessions = Session.objects.filter(session_key=session_key, expire_date__gt=now)
    return sessions.values_list("session_data", flat=True)


# The class's name salts the signature of stored sessions. Another name would sign everyone out.
class SessionStore(db.SessionStore):
    def load(self) -> dict[str, Any]:
        if found := _session_data.all(self.session_key or "", timezone.now()):
            return self.decode(found[0])
        # Django forgets the key of a session that is gone.
        return super().load()
