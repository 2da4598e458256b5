"""Text from a file that a person saved, in whatever encoding their editor chose."""

import codecs
import re

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


def decode(data: bytes) -> tuple[str, str]:
    """The text and its encoding. Raises UnicodeDecodeError, which has the place."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding), encoding
    # UTF-16 without a mark shows as a zero byte beside each ASCII character.
    for pattern, encoding in ((rb"([^\0]\0){3}", "utf-16-le"), (rb"(\0[^\0]){3}", "utf-16-be")):
        if re.match(pattern, data):
            return data.decode(encoding), encoding
    try:
        return data.decode(), "utf-8"
    except UnicodeDecodeError:
        # Damaged or cut-off UTF-8 is refused: read as Windows-1252, all its accents would turn to junk.
        # But a few pairs in Windows-1252, such as ß“, are UTF-8 by chance.
        valid = data.decode(errors="ignore")
        if len(re.findall(r"[^\0-\x7f]", valid)) > len(data) - len(valid.encode()) or re.search(
            "[À-ÿ]", valid
        ):
            raise
        return data.decode("cp1252"), "cp1252"


def unix_lines(text: str) -> str:
    return re.sub(r"\r+\n|\r", "\n", text)


def text_or_none(data: bytes) -> str | None:
    """None for a file that is not text."""
    try:
        text = decode(data)[0]
    except UnicodeDecodeError:
        return None
    return None if "\0" in text or data.startswith(b"%PDF") else text
