"""Measuring, cutting and fencing text that goes to a model."""

import re
from functools import lru_cache

# Cautious for English, which has about four, and near the mark for code and other scripts.
BYTES_PER_TOKEN = 3
CUT_MARK = "\n[Cut to fit the model's context.]"


def count_tokens(text: str) -> int:
    return -(-len(text.encode()) // BYTES_PER_TOKEN)


@lru_cache(maxsize=64)
def most_tokens_of_setup(text: str) -> int:
    """For instructions and tools, which are the same in call after call."""
    return most_tokens(text)


def most_tokens(text: str) -> int:
    """For budgets. Digits, signs and other scripts split far more finely than English does."""
    pieces = len(re.findall(r"[A-Z]?[a-z]{1,5}|[A-Z]{1,2}|[!-/:-@\[-`{-~]{1,2}|[0-9\n]|  +", text))
    return max(pieces + len(text.encode()) - len(text), count_tokens(text))


def cut_to(text: str, tokens: int) -> str:
    if count_tokens(text) <= tokens:
        return text
    return (
        text.encode()[: max(tokens * BYTES_PER_TOKEN - len(CUT_MARK), 0)].decode(errors="ignore") + CUT_MARK
    )


def fenced(kind: str, text: str) -> str:
    """Nothing inside can close the fence or open another."""
    inside = re.sub(r"<(?=\s{0,20}/?\s{0,20}data\b)", "&lt;", text, flags=re.IGNORECASE)
    return f'<data kind="{kind}">\n{inside}\n</data>'


def fair_shares(sizes: list[int], budget: int) -> list[int]:
    """Small sizes are granted whole, and large ones share what is left."""
    shares = list(sizes)
    for done, place in enumerate(sorted(range(len(sizes)), key=sizes.__getitem__)):
        shares[place] = min(sizes[place], max(budget, 0) // (len(sizes) - done))
        budget -= shares[place]
    return shares
