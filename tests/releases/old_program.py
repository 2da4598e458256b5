"""An operator's own code, as it was written against 0.1.0."""

import json


class Reporter:
    """A plugin that reads stored JSON by key."""

    reports = []

    def on_event(self, run, event):
        if event.kind == "call":
            self.reports.append({"called": event.data["name"], "is_proposed": "proposal" in event.data})

    def after_run(self, run, error):
        self.reports.append(
            {
                "asked_by": run.origin["asked_by"].partition(":")[0],
                "read_outside_text": run.origin["read_outside_text"],
                "steps": run.limits["steps"],
                "is_unstored": bool(run.options.get("is_unstored")),
                "unknown": run.options.get("unknown", "its default"),
                "is_json": json.loads(json.dumps(run.origin)) == {**run.origin},
                "last_words": run.conversation.items.order_by("number").last().data["text"],
            }
        )
