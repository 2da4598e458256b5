"""Tells open pages and streams what has changed, so that none of them has to ask."""
