"""Django finds an app's models here; each subject defines its own."""

from skills.library import models as library

__all__ = ["library"]
