"""Replaces the signing key. Imported before Django is set up."""

import base64
import os

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from teamup import installation
from teamup.ground.journal import format


def rotate_key() -> None:
    folder = installation.home()
    old = Ed25519PrivateKey.from_private_bytes(
        base64.urlsafe_b64decode(installation.load_keys(folder, generate=False)["TEAMUP_SIGNING_KEY"])
    )
    keys = {
        "TEAMUP_SIGNING_KEY": installation.new_keys()["TEAMUP_SIGNING_KEY"],
        installation.RETIRED_KEYS: ",".join(
            [format.key_text(old.public_key()), *installation.retired_public_keys(folder)]
        ),
    }
    if os.environ.get("TEAMUP_SIGNING_KEY"):
        print("# Set these in the environment of every TeamUp process, and restart them.")
        print("\n".join(f"{name}={value}" for name, value in keys.items()))
    else:
        installation.store_keys(folder, keys)
        print("The signing key is replaced, and its public half is kept. Restart TeamUp to use the new one.")
