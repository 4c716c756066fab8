"""Detection of numbers and dates that are stored as text, in any locale's spelling."""

import itertools
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

_NUMBER = r"[.,]?\d(?:[\d.,'’ _٫٬]*\d)?[.,]?(?:e[-+]?\d+)?"  # noqa: RUF001
_CURRENCY = (
    r"(?:[a-z]{0,2}¤|usd|eur|gbp|chf|jpy|cny|rmb|cad|aud|nzd|sek|nok|dkk|pln|czk|huf|inr|brl|mxn"
    r"|rub|zar|krw|try|hkd|sgd|rs|rp|rm|kr|zł|kč|ft|lei|fr|руб|грн|円|元|원)\.?"  # noqa: RUF001
)
_AMOUNT = re.compile(
    rf"[-+(]? ?(?:{_CURRENCY} ?|%)?[-+(]?{_NUMBER}(?: ?(?:{_CURRENCY}|[%‰]))?[-)]?"
    rf"(?: ?{_CURRENCY})?"
)
_QUANTITY = re.compile(
    rf"[-+]?(?:{_CURRENCY} ?)?{_NUMBER} ?[^\d\s+<>-]{{1,6}}|r ?\d[\d ]*[.,]\d\d|\d\d?:\d\d"
    r"|\d{4} ?-?[qw]\d\d?|[^\W\d_]{3,}\.? (?:19|20)\d\d"
)
_BAND = re.compile(r"[<>≤≥]=? ?\d+|\d+ ?\+|\d+ ?- ?\d+")
_YEAR = r"(?:1[6-9]|2[01])\d\d"
_MONTH_NAME = r"[^\W\d_][^\d\s.,/-]{2,}\.?"
_MONTH_STEM = "jan|feb|mar(?=ch|\\b)|apr|may\\b|jun(?=e|\\b)|jul|aug|sep|oct|nov|dec"
_DATE = re.compile(
    "|".join(
        [
            r"\d{1,4} ?([-/.]) ?\d{1,2} ?\1 ?\d{1,4}\.?(?:[t ,].*)?",
            rf"{_YEAR}[-/](?:0[1-9]|1[0-2])|(?:0?[1-9]|1[0-2])/{_YEAR}",
            r"\d{8}t\d{4}.*|\d{1,2}:\d\d:\d\d.*",
            r"\d{4} ?[年년] ?\d{1,2} ?[月월].*",
            rf"(?:\D+ )?\d{{1,2}}(?:\.|st|nd|rd|th|er)?[ /.-]?(?:de )?{_MONTH_NAME},?[ /.-]?"
            rf"(?:de )?{_YEAR}(?:\D.*)?",
            rf"\d{{1,2}}[ /-]{_MONTH_NAME}[ /-]\d\d",
            rf"(?:{_MONTH_STEM})[^\W\d]*\.?(?:[ /-]{_YEAR}|-\d\d|-\d\d?-{_YEAR})",
            rf"\D+\d\d? \d\d:\d\d:\d\d \D*{_YEAR}|\d\d? \D+ \d\d?, {_YEAR}",
            rf"(?:\D+ )?{_MONTH_NAME} \d{{1,2}}(?:st|nd|rd|th)?,? {_YEAR}(?:\D.*)?",
            rf"{_YEAR}\.?[ /-]{_MONTH_NAME}[ /-]\d{{1,2}}\.?",
        ]
    )
)
_BLANK = re.compile(r"[-.?_ ]*|#?n/?a|nan|null|\\n")
_MAX_SAMPLE = 2000
_MIN_DISTINCT = 20
"""This many distinct numbers are measurements, whatever unit or other text accompanies them."""


def classify_text(counts: Mapping[Any, int]) -> str | None:
    """Return "numbers" or "dates" if the values, given with their counts, are mostly those.

    Placeholders for blanks are ignored. Bands such as "<25" and "25-29" are neither.
    """
    sample = itertools.islice(counts.items(), 0, None, len(counts) // _MAX_SAMPLE + 1)
    texts = [(_normalize(value), count) for value, count in sample]
    texts = [(text, count) for text, count in texts if not _BLANK.fullmatch(text)]
    others = [text for text, _ in texts if not text.isdigit()]
    if others and len(texts) < _MIN_DISTINCT and all(map(_is_band, others)):
        return None
    total = sum(count for _, count in texts)
    for kind, pattern in (("dates", _DATE), ("numbers", _AMOUNT)):
        matches = [count for text, count in texts if pattern.fullmatch(text)]
        if 2 * sum(matches) > total or _is_majority(len(matches), len(texts)):
            return kind
    quantity_count = sum(bool(_QUANTITY.fullmatch(text)) for text, _ in texts)
    return "numbers" if _is_majority(quantity_count, len(texts)) else None


def _is_band(text: str) -> bool:
    return bool(_BAND.fullmatch(text)) and not _DATE.fullmatch(text)


def _is_majority(count: int, distinct_count: int) -> bool:
    return count >= _MIN_DISTINCT and count > 0.9 * distinct_count


def _normalize(value: Any) -> str:
    """Fold the case, the width, and the many kinds of spaces, dashes and currency signs."""
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    text = unicodedata.normalize("NFKC", text).casefold().replace("\N{MINUS SIGN}", "-")
    replacements = {"Sc": "¤", "Pd": "-", "Cf": ""}
    return "".join(replacements.get(unicodedata.category(each), each) for each in text).strip()
