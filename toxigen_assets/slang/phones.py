"""Telling phone numbers from the scores, prices and coordinates that chat is full of."""

import re
from functools import lru_cache

import phonenumbers
from phonenumbers import PhoneNumberType

# Between them, these have nearly every length and grouping in use.
_REGIONS = re.findall(
    r"\w\w", "US GB IN CN KR JP DE FR ES IT PT PL NL NO RU TR BR MX AU ID PH SG HK NG PK"
)
_PERSONAL = (PhoneNumberType.MOBILE, PhoneNumberType.FIXED_LINE_OR_MOBILE)
_ENOUGH_DIGITS = re.compile(r"\d(?:[ ()./–-]{0,3}\d){6}")
_PLAIN_SHAPES = re.compile(
    r"""
    (?<!\d)(?<!\d\.)(?:
      \(?0\d++(?:[ ().–-]{1,3}\d\d++){0,9}+                         # after a trunk prefix
    | (?:\+?1[ .–-]?)?\(?(?:\d{3}[ ).–-]{1,3}|[2-9]\d\d)\d{3}[ .–-]{0,3}\d{4}  # North American
    )(?!\d)
    """,
    re.VERBOSE,
)
_LOCAL = re.compile(r"(?<![\d-])[2-9]\d\d-(?!\d\d00)\d{4}(?![\d-])")  # unlike "500-1000"
_RUN = re.compile(r"(?<![\d$#])(?<!\d[.,])(?:\(?\+ ?|\()?\d++(?:[ ()./–-]{1,3}+\d++)*+")
_DATE = re.compile(r"(\d\d?[./-]\d\d?[./-]\d\d(\d\d)?|\d{4}[./-]\d\d?[./-]\d\d?)(?![\d./-])")
_PAIRS_OF_SCORES = re.compile(r"\d\d?[-/]\d\d?( \d\d?[-/]\d\d?)+")
_THOUSANDS = re.compile(r"[1-9]\d?([ .]\d{3})+")
_CUE = re.compile(
    r"\b(call|ring|text|dial|reach|contact|number|phone|tel|mobile|cell|fax|sms|whatsapp|wechat"
    r"|viber|me (on|at))\b|번호|전화|연락|문자",
    re.IGNORECASE,
)
_CUE_DISTANCE = 30
_MOST_GROUPS = 7


def without_phones(text: str) -> str:
    if not _ENOUGH_DIGITS.search(text):  # as for nearly every comment
        return text
    return _LOCAL.sub(" ", _RUN.sub(_without_phone, text))


def _without_phone(run: re.Match[str]) -> str:
    if _DATE.match(run[0]) or _PAIRS_OF_SCORES.fullmatch(run[0]) or _THOUSANDS.fullmatch(run[0]):
        return run[0]
    around = run.string[max(0, run.start() - _CUE_DISTANCE) : run.end() + _CUE_DISTANCE]
    cued = bool(_CUE.search(around))
    # Another number may follow the phone's, as in "... 0123 24 hours a day".
    ends = [group.end() for group in re.finditer(r"\d+", run[0])][:_MOST_GROUPS]
    for end in reversed(ends if run[0].lstrip("(")[0] == "+" else ends[-2:]):
        if _is_phone(run[0][:end], cued):
            return " " + _PLAIN_SHAPES.sub(_without_shape, run[0][end:])
    return _PLAIN_SHAPES.sub(_without_shape, run[0])


def _without_shape(found: re.Match[str]) -> str:
    groups = re.findall(r"\d+", found[0])
    is_amount = _are_round(groups) and not groups[0].startswith("0")
    return found[0] if is_amount or len("".join(groups)) < 9 else " "


def _are_round(groups: list[str]) -> bool:
    return all(group.endswith(("00", "50")) for group in groups)


@lru_cache(maxsize=4096)
def _is_phone(written: str, cued: bool) -> bool:
    groups = re.findall(r"\d+", written)
    digits = "".join(groups)
    if not 8 <= len(digits) <= 15 or ("+" not in written and _are_round(groups[1:] or groups)):
        return False
    if "+" in written:
        number = _parsed(f"+{digits}", None)
        # Bonuses such as "+20 30 40 50 60" are of a possible length, and rarely valid.
        in_pairs = max(map(len, groups)) <= 2
        check = phonenumbers.is_valid_number if in_pairs else phonenumbers.is_possible_number
        return number is not None and check(number)
    # Almost any digits are a number somewhere, so it takes a cue or a telling layout.
    if not cued and (len(groups) < 3 or max(map(len, groups)) < 4):
        return False
    for region in _REGIONS:
        if (number := _parsed(digits, region)) and phonenumbers.is_valid_number(number):
            usual = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.INTERNATIONAL)
            is_personal = phonenumbers.number_type(number) in _PERSONAL
            if cued or (is_personal and re.findall(r"\d+", usual)[1:] == groups):
                return True
    return False


def _parsed(digits: str, region: str | None) -> phonenumbers.PhoneNumber | None:
    try:
        return phonenumbers.parse(digits, region)
    except phonenumbers.NumberParseException:
        return None
