"""Django finds an app's models here; each subject defines its own."""

from assembler.agents import models as agents
from assembler.budgets import models as budgets
from assembler.checks import models as checks
from assembler.conversations import models as conversations
from assembler.door import models as door
from assembler.learning import models as learning
from assembler.providers import models as providers
from assembler.runs import models as runs
from assembler.sample import models as sample

__all__ = ["agents", "budgets", "checks", "conversations", "door", "learning", "providers", "runs", "sample"]
