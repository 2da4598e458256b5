"""Live pages, against real processes."""

import psutil

from tests.support.api import Office, eventually
from tests.support.cluster import cluster
from tests.support.installation import free_port, signed_in_client
from tests.support.tabs import OpenTabs, Tab


def board_tab(installation, office):
    url = f"{installation.url}/o/{office.api.slug}/teams/{office.team['id']}/board/"
    return Tab(signed_in_client(office.api), url)


def test_streams_hold_no_thread_or_connection_and_outlive_redis(servers, model):
    with cluster(TEAMUP_DATABASE_CONNECTIONS="3") as installation:
        office = Office(installation.organization(), model)
        first = board_tab(installation, office)
        with OpenTabs(first.copy() for _ in range(60)) as opened:
            eventually(opened.are_listening)
            assert psutil.Process(installation.server.pid).num_threads() < 30

            def all_show(title):
                office.card(title=title)
                eventually(lambda: all(tab.shows("live-board", title) for tab in opened.tabs))

            all_show("Through Redis")
            # With two web processes, only Redis or the journal can tell the first.
            installation.redis.crash()
            other_port = free_port()
            installation.spawn("web", "--port", str(other_port))
            office.api.base = office.api.base.replace(str(installation.port), str(other_port))
            eventually(lambda: port_is_open(other_port))
            all_show("Through the journal")
            assert opened.count("connections") == 60

            installation.server.terminate()
            assert installation.server.wait(60) == 0
        assert "Traceback" not in installation.log.read_text()


def port_is_open(port):
    return any(one.laddr.port == port and one.status == "LISTEN" for one in psutil.net_connections())
