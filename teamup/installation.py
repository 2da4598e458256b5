"""What an installation keeps outside its database: the data folder, its address and its keys."""

import base64
import json
import os
import secrets
import sqlite3
import tempfile
import threading
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock, Timeout

KEY_VARIABLES = ("TEAMUP_SECRET_KEY", "TEAMUP_ENCRYPTION_KEYS", "TEAMUP_SIGNING_KEY")


RETIRED_KEYS = "TEAMUP_RETIRED_PUBLIC_KEYS"
_KEYS_LOST = """{path} is missing, and the database has a journal that its keys signed. No new keys were made.
  - Put that file back, or set the same keys in the environment.
  - If TEAMUP_HOME is mistyped, correct it.
  - If the keys are lost for good, run `teamup keys` and set its output in the environment. Every stored secret
    must then be entered again. The journal so far verifies only if you add its public key, which any earlier
    export has, to TEAMUP_RETIRED_PUBLIC_KEYS."""
# Where this process itself serves, if it does.
_own_address = ""
_held_locks: list[FileLock] = []


def home() -> Path:
    folder = Path(os.environ.get("TEAMUP_HOME") or "~/.teamup").expanduser().absolute()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ImproperlyConfigured(
            f"The data folder {folder} is not writable ({error.strerror}). Set TEAMUP_HOME to one that is."
        ) from None
    return folder


def public_url(folder: Path) -> str:
    """The address for links: the configured one, or else the one that was last served."""
    remembered = folder / "address"
    url = os.environ.get("TEAMUP_PUBLIC_URL", "").strip().rstrip("/")
    if not url and _own_address:
        return _own_address
    if not url:
        return remembered.read_text().strip() if remembered.exists() else "http://127.0.0.1:8000"
    parts = split_url("TEAMUP_PUBLIC_URL", url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path or parts.query:
        raise ImproperlyConfigured(
            f"TEAMUP_PUBLIC_URL is {url!r}. Give a scheme and a host only, such as https://teamup.example.com."
        )
    return url


def split_url(variable: str, url: str) -> SplitResult:
    """The refusal does not quote it, since it can hold a password."""
    try:
        parts = urlsplit(url)
        _ = parts.port
    except ValueError:
        raise ImproperlyConfigured(
            f"{variable} has a bad host or port. Percent-encode any #, / or ? in a password."
        ) from None
    return parts


def serve_at(url: str) -> None:
    """Call it before the settings are loaded."""
    global _own_address
    _own_address = url


def remember_address(folder: Path) -> None:
    """For the links of other commands. Of several servers, it is that of the oldest one that still runs."""
    lock = FileLock(folder / "address.lock", thread_local=False)

    def write(*, blocking: bool) -> None:
        lock.acquire(blocking=blocking, poll_interval=0.5)
        # The lock is held for as long as this process lives.
        _held_locks.append(lock)
        with suppress(OSError):
            (folder / "address").write_text(_own_address)

    try:
        write(blocking=False)
    except Timeout:
        threading.Thread(target=write, kwargs={"blocking": True}, name="address", daemon=True).start()


def whole_number(variable: str, default: int, *, least: int = 1) -> int:
    text = os.environ.get(variable, "").strip() or str(default)
    if not text.isdecimal() or int(text) < least:
        raise ImproperlyConfigured(f"{variable} is {text!r}. Set it to a whole number, {least} or more.")
    return int(text)


def listed(variable: str) -> list[str]:
    return [entry.strip() for entry in os.environ.get(variable, "").split(",") if entry.strip()]


def new_keys() -> dict[str, str]:
    # Django's deployment check wants 50 characters in its own key.
    sizes = zip(KEY_VARIABLES, (48, 32, 32), strict=True)
    return {name: base64.urlsafe_b64encode(secrets.token_bytes(size)).decode() for name, size in sizes}


def load_keys(folder: Path, *, generate: bool) -> dict[str, str]:
    """Keys from the environment, and those that it lacks from the data folder."""
    keys = {name: os.environ[name] for name in KEY_VARIABLES if os.environ.get(name)}
    missing = [name for name in KEY_VARIABLES if name not in keys]
    path = folder / "keys.json"
    if missing and not path.exists():
        if not generate:
            raise ImproperlyConfigured(
                f"Missing: {', '.join(missing)}. Run `teamup keys` once, and set its output "
                "in the environment of every TeamUp process."
            )
        if set(missing) != {"TEAMUP_SECRET_KEY"} and has_signed_entries(folder):
            raise ImproperlyConfigured(_KEYS_LOST.format(path=path))
        _write_once(path, json.dumps(new_keys(), indent=2))
    if missing:
        keys = _read_keys(path) | keys
    for name in KEY_VARIABLES[1:]:
        if not all(_is_key(key) for key in keys[name].split(",")):
            raise ImproperlyConfigured(f"{name} is not 32 bytes in URL-safe base64. `teamup keys` makes one.")
    return keys


def has_signed_entries(folder: Path) -> bool:
    """Without Django, whose settings need the keys."""
    question = "SELECT 1 FROM teamup_journalentry LIMIT 1"
    if url := os.environ.get("DATABASE_URL"):
        return _postgresql_has_a_row(url, question)
    file = folder / "teamup.sqlite3"
    if not file.exists():
        return False
    with suppress(sqlite3.Error), closing(sqlite3.connect(file)) as database:
        return database.execute(question).fetchone() is not None
    return False


def _postgresql_has_a_row(url: str, question: str) -> bool:
    import psycopg

    try:
        with psycopg.connect(url, connect_timeout=10) as session:
            session.execute("SET LOCAL teamup.tenant = 'operator'")
            return session.execute(question).fetchone() is not None
    except psycopg.OperationalError as error:
        # Keys that were made now would be taken for the database's own once it is back.
        cause = str(error).partition("\n")[0]
        raise ImproperlyConfigured(
            f"The database can't be opened: {cause}. Start it, or correct DATABASE_URL or TEAMUP_HOME."
        ) from None
    except psycopg.Error:
        return False


def retired_public_keys(folder: Path) -> list[str]:
    """Of signing keys that were replaced. They are kept out of the database, which must not vouch for itself."""
    path = folder / "keys.json"
    stored = _read_keys(path).get(RETIRED_KEYS, "") if path.exists() else ""
    keys = list(dict.fromkeys([*listed(RETIRED_KEYS), *filter(None, stored.split(","))]))
    if not all(map(_is_key, keys)):
        raise ImproperlyConfigured(
            f"{RETIRED_KEYS} is not a list of public keys. `teamup journal rotate-key` prints it."
        )
    return keys


def store_keys(folder: Path, keys: dict[str, str]) -> None:
    path = folder / "keys.json"
    draft = path.with_suffix(".new")
    draft.unlink(missing_ok=True)
    _write_once(draft, json.dumps(_read_keys(path) | keys, indent=2))
    draft.replace(path)


def _read_keys(path: Path) -> dict[str, str]:
    try:
        stored = json.loads(path.read_text())
        return {name: str(stored[name]) for name in (*KEY_VARIABLES, *stored)}
    except (OSError, ValueError, KeyError, TypeError):
        raise ImproperlyConfigured(f"The keys in {path} can't be read. Restore it from a backup.") from None


def _is_key(text: str) -> bool:
    try:
        return len(base64.urlsafe_b64decode(text.strip())) == 32
    except ValueError:
        return False


def _write_once(path: Path, text: str) -> None:
    # Linking a finished file means that two processes starting together agree on one set of keys.
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        draft.write(text)
        draft.flush()
        os.fsync(draft.fileno())
        try:
            os.link(draft.name, path)
        except FileExistsError:
            return
