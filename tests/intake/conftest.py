import pytest
from aiosmtpd.controller import Controller

from tests.conftest import lacking
from tests.effects.test_ready_made import Mailbox
from tests.support.api import encoded
from tests.support.cast import work
from tests.support.dovecot import PASSWORD, PROGRAM, run_dovecot
from tests.support.installation import free_port


@pytest.fixture
def stage(owner, office):
    def stage(content, name="ours.csv", **fields):
        data = content if isinstance(content, bytes) else content.encode()
        return owner.add("imports", **{"team": office.team["id"]} | fields, name=name, content=encoded(data))

    return stage


@pytest.fixture
def bring(owner, stage):
    """Imports a file by the API, and gives the outcome of each row."""

    def bring(content, name="ours.csv", **fields):
        staged = owner.do("imports", stage(content, name, **fields), "start")
        work()
        assert owner.get("imports", staged)["status"] == "done"
        rows = sorted(owner.all(f"imports/{staged['id']}/rows"), key=lambda row: row["line"])
        return [row["outcome"] for row in rows]

    return bring


@pytest.fixture
def dovecot():
    if not PROGRAM:
        lacking("Dovecot: apt-get install dovecot-imapd")
    with run_dovecot() as server:
        yield server


@pytest.fixture
def connect(owner, office, dovecot):
    defaults = {
        "team": office.team["id"],
        "name": "Help",
        "url": dovecot.url,
        "username": "help",
        "password": PASSWORD,
    }
    return lambda **fields: owner.add("mailboxes", **defaults | fields)


@pytest.fixture
def outbox(owner):
    box = Mailbox()
    server = Controller(box, "127.0.0.1", free_port())
    server.start()
    owner.add(
        "connectors",
        name="mail",
        kind="email",
        url=f"smtp://127.0.0.1:{server.port}",
        sender="help@acme.example",
    )
    yield box.taken
    server.stop()
