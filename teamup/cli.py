"""The `teamup` command. It names what it runs by dotted string, so each command loads only what it needs."""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from teamup import installation


def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(_parser().parse_args(arguments))
    target, prepare = options.pop("target"), options.pop("prepare", None)
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "teamup.settings")
    # What is imported lives to the end, so collecting while it loads, or at exit, only takes time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    refused = resolve_name("teamup.ground.errors:Refused")
    try:
        if prepare:
            resolve_name(prepare)()
        resolve_name(target)(**options)
    except (ImproperlyConfigured, refused) as error:
        print(f"teamup: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def print_keys() -> None:
    for name, value in installation.new_keys().items():
        print(f"{name}={value}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="teamup", description="AI agents in seats on your teams.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(group: Any, name: str, summary: str, target: str, **defaults: str) -> Any:
        added = group.add_parser(name, help=summary, description=summary)
        added.set_defaults(target=target, **defaults)
        return added

    def group(name: str, summary: str) -> Any:
        return commands.add_parser(name, help=summary).add_subparsers(required=True, metavar="COMMAND")

    processes, migrated = "teamup.ground.processes", "teamup.ground.startup:migrate"
    for name, summary in (
        ("serve", "Migrate, then run the web server and a worker."),
        ("web", "Run the web server alone."),
    ):
        server = command(commands, name, summary, f"{processes}:{name}")
        server.add_argument("--host", default="127.0.0.1")
        server.add_argument("--port", type=int, default=8000)
    command(commands, "worker", "Run a worker alone.", f"{processes}:worker")
    command(commands, "migrate", "Bring the database up to date.", migrated)
    command(commands, "keys", "Print new keys for a production environment.", "teamup.cli:print_keys")

    operations, connected = "assembler.operations", "teamup.ground.startup:connect"
    command(
        commands,
        "doctor",
        "Check the installation, and name each fix.",
        f"{operations}.doctor:doctor",
        prepare="django:setup",
    )
    command(
        commands,
        "backup",
        "Write a backup, also while TeamUp runs.",
        f"{operations}.backups:backup",
        prepare=connected,
    ).add_argument("file")
    restore = command(
        commands,
        "restore",
        "Load a backup into an empty database.",
        f"{operations}.backups:restore",
        prepare=connected,
    )
    restore.add_argument("file")
    restore.add_argument(
        "--without-keys", action="store_true", help="Go on although the backup's keys are lost."
    )
    summary = "Move the embedded database to DATABASE_URL."
    command(
        commands, "move-to-postgresql", summary, f"{operations}.backups:move_to_postgresql", prepare=connected
    )
    secrets = group("secrets", "Stored secrets.")
    # They must not make a new installation in a mistyped folder, and report success there.
    existing = "teamup.ground.startup:require_migrated"
    for name, summary, function in (
        ("rotate-key", "Bring in a new encryption key.", "rotate_key"),
        ("reencrypt", "Move every secret to the first key.", "reencrypt"),
    ):
        command(secrets, name, summary, f"{operations}.reencrypting:{function}", prepare=existing)

    members = "teamup.members.commands"
    create = command(
        group("org", "Organizations."), "create", "Make one.", f"{members}:org_create", prepare=migrated
    )
    create.add_argument("slug")
    create.add_argument("--owner", required=True, metavar="EMAIL")
    create.add_argument("--name", default="")
    create.add_argument("--json", action="store_true", dest="as_json")

    summary = "Print a one-time link to set a password."
    user = group("user", "Accounts.")
    command(user, "link", summary, f"{members}:user_link", prepare=migrated).add_argument("email")
    command(
        user,
        "reset-two-factor",
        "Remove a lost second factor.",
        f"{members}:user_reset_two_factor",
        prepare=migrated,
    ).add_argument("email")

    check = command(
        group("skill", "Skills."), "check", "Read one as import would.", "skills.formats.commands:check"
    )
    check.add_argument("path", help="A SKILL.md, the folder that holds one, or a zip.")
    check.add_argument("--json", action="store_true", dest="as_json")

    journal = group("journal", "The journal.")
    verify = command(
        journal, "verify", "Check an export, with no database.", "teamup.ground.journal.verify:verify_file"
    )
    verify.add_argument("file")
    verify.add_argument("--key", required=True, action="append", dest="keys", metavar="PUBLIC_KEY")
    verify.add_argument("--checkpoints", metavar="FILE", help="Checkpoints that were kept elsewhere.")
    command(journal, "rotate-key", "Replace the signing key.", "teamup.ground.journal.rotation:rotate_key")
    return parser
