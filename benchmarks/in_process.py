"""Opens a running installation's database in this process, to fill it faster than the API could."""

import math
import os
from pathlib import Path

import django

from tests.support.installation import Installation

# For a server to run this very code, wherever TeamUp is installed from.
CHECKOUT = str(Path(__file__).parents[1])


def open_database(installation: Installation) -> None:
    os.environ.update(installation.environment, DJANGO_SETTINGS_MODULE="teamup.settings")
    django.setup()


def percentile(times: list[float], share: float = 0.95) -> float:
    return sorted(times)[math.ceil(len(times) * share) - 1]
