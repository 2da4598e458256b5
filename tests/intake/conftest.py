import pytest

from tests.support.api import encoded
from tests.support.cast import work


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
