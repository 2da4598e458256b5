"""Django finds an app's models here; each subject defines its own."""

from governance.inbox import models as inbox
from governance.proposals import models as proposals
from governance.reviews import models as reviews

__all__ = ["inbox", "proposals", "reviews"]
