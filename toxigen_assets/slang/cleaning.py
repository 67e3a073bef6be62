"""One comment, made safe to keep. Every pattern here runs in time linear in the text."""

import html
import re
import unicodedata

import regex

from toxigen_assets.slang.phones import without_phones

_ENTITY = re.compile(r"&(?:amp;)*(#?\w{1,31};)")
_INVISIBLE = regex.compile(r"(?V1)[\p{Default_Ignorable_Code_Point}\p{Cc}\p{Cs}--\s]")
_PILED_ACCENTS = regex.compile(r"(?<=\p{M}{4})\p{M}+")  # NFC sorts a pile in quadratic time

# NFKC would also fold full-width ASCII, but it turns ㅋㅋ into jamo that nobody types.
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_LONE_JAMO = {ord(unicodedata.normalize("NFKC", chr(code))): code for code in range(0x3131, 0x3164)}
_AS_TYPED = _FULL_WIDTH | _LONE_JAMO

_ADDRESS = re.compile(
    r"""
      (?:https?:|(?<![a-z])www\.(?=\w))\S*                          # link
    | (?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)+                   # email
    | (?<![\w.+-])[\w.+-]++\ ?[\[(]at[\])]\ ?[\w-]++                # email, spelled out
      (?:(?:\.|\ ?[\[(]dot[\])]\ ?)[\w-]++)+
    | (?<![a-z0-9])(?:
        (?:[a-z0-9-]{1,63}+\.){1,5}                                 # link without a scheme
        (?:[a-z]{2,12}/\S*|(?:com|net|org|edu|gov|io|gg|kr|uk)(?![a-z0-9]))
      | (?:RT\ ?)?(?:@\w++(?:[.-]\w++)*)+:?                         # handle, unlike "b@d"
      | /?u/[\w-]{3,}                                               # Reddit handle
      )
    | @[a-z]*+[\d_]\w*                                              # handle stuck to a word
    | <[@\#][!&]?\w++(?:\|[^<>]*+)?>                                # Discord or Slack mention
    | (?<![\w.])[\w.]{2,32}+\#\d{4,5}(?!\d)                         # gamer tag
    | (?<![\d.])(?=[\d.]{0,9}\d{3})(?:[12]?\d?\d\.){3}(?!000)[12]?\d?\d(?!\.?\d)  # IP address
    | >>\d+                                                         # reply id
    """,
    re.IGNORECASE | re.VERBOSE,
)
_TAG = re.compile(
    r"</?(?:a|b|i|u|s|p|br|em|strong|span|div|img|code|pre|blockquote|ul|ol|li)"
    r"(?: [\w-]++=[^<>]*+| ?/)?>",
    re.IGNORECASE,
)
_MARKDOWN_ESCAPE = re.compile(r"(?<=[\w/@])\\(?=[_.#@+-])|\\(?=_\w)")


def clean(text: str) -> str:
    """One line in NFC, without tags, links, handles, reply ids, emails or phone numbers."""
    text = _ENTITY.sub(lambda entity: html.unescape("&" + entity[1]), text)
    text = unicodedata.normalize("NFC", _PILED_ACCENTS.sub("", _INVISIBLE.sub("", text)))
    text = unicodedata.normalize("NFC", text.translate(_AS_TYPED))
    text = _MARKDOWN_ESCAPE.sub("", _TAG.sub(" ", text))
    text = " ".join(_ADDRESS.sub(" ", text).split())
    return " ".join(without_phones(text).split())
