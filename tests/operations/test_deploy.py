"""The files under deploy/, as far as they run without Docker or systemd."""

import shutil
import ssl
import subprocess
import sys
from pathlib import Path

from teamup.installation import new_keys
from tests.conftest import lacking
from tests.support.api import Office
from tests.support.installation import free_port, signed_in_client
from tests.support.model import Trickle

ROOT = Path(__file__).parents[2]


def start_nginx(installation, port):
    """With the shipped configuration, and only its ports and files changed."""
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin") or lacking("nginx")
    folder, site = installation.folder, (ROOT / "deploy/nginx.conf").read_text()
    certify = "openssl req -x509 -nodes -newkey rsa:2048 -keyout key.pem -out fullchain.pem -subj /CN=sample"
    subprocess.run(
        [*certify.split(), "-addext", "subjectAltName=DNS:teamup.example.com"],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    for old, new in (
        ("/etc/ssl/teamup", folder),
        ("listen 80", f"listen 127.0.0.1:{free_port()}"),
        ("listen 443", f"listen 127.0.0.1:{port}"),
        ("127.0.0.1:8000;", f"127.0.0.1:{installation.port};"),
    ):
        site = site.replace(old, str(new))
    scratch = "".join(
        f"{kind}_temp_path {folder};" for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    )
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}} http {{ {scratch}\n{site} }}"
    )
    installation.processes.append(subprocess.Popen([program, "-e", "stderr", "-c", folder / "nginx.conf"]))
    return ssl.create_default_context(cafile=folder / "fullchain.pem")


def test_it_works_behind_nginx_with_tls_and_streams(install, model, resolver):
    port = free_port()
    public = f"https://teamup.example.com:{port}"
    installation = install(TEAMUP_PUBLIC_URL=public, TEAMUP_PROXY_COUNT="1", **new_keys())
    trust = start_nginx(installation, port)
    api = installation.serve().organization()
    resolver["teamup.example.com"] = [["127.0.0.1"]] * 100
    api.http, api.base = signed_in_client(api, verify=trust), f"{public}/api/v1/orgs/{api.slug}/"

    home = api.http.get(public)
    assert str(home.url).startswith(f"{public}/o/{api.slug}/")
    assert "max-age=31536000" in home.headers["Strict-Transport-Security"]
    assert [cookie.name for cookie in api.http.cookies.jar if not cookie.secure] == []
    assert api.http.get(f"{public}/static/js/app.js").status_code == 200

    office = Office(api, model)
    model.will(trickle := Trickle("The first half", ", and the rest."))
    run = api.run_of(office.card(office.seat(autonomy="autonomous")))
    token = {"Authorization": f"Bearer {api.token}"}
    with api.http.stream("GET", f"{api.base}runs/{run['id']}/events/", headers=token) as events:
        lines = events.iter_lines()
        # The model goes on only once its first words have come through.
        assert any("The first half" in line for line in lines)
        assert api.get("runs", run)["steps"] == 0
        trickle.release.set()
        assert "event: completed" in list(lines)
    assert api.expect("GET", "journal/?limit=1")["next"].startswith(api.base)


def test_check_deploy_is_clean(install):
    installation = install(TEAMUP_PUBLIC_URL="https://teamup.example.com", **new_keys())
    checked = subprocess.run(
        [sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level", "WARNING"],
        env=installation.environment,
        capture_output=True,
        text=True,
    )
    assert checked.returncode == 0, checked.stderr
