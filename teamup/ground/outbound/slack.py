def slack_text(text: str) -> str:
    """Shown as written: it can't call a whole channel, or disguise a link."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
