"""URLs as they may be shown. Output ends up in logs, and any user part or field can be a secret."""

import re

HIDDEN = "***"
_SCHEME = r"[a-zA-Z][\w+]+:[/\\]+"  # `Path` leaves one slash of the two, and on Windows turns it round.
_PARTS = re.compile(rf"(\s*{_SCHEME})?(.*@)?([^?#]*)(?:([?#])(.*))?", re.DOTALL)
# A word with a scheme, whose user part may hold spaces; or one whose scheme was forgotten. Closing marks stay outside.
_IN_TEXT = re.compile(
    rf"(?<![\w+]){_SCHEME}(?:(?:(?!: ).)*@)?\S*[^\s:'\")]"
    r"|(?<![^\s'\"(])(?=[^\s:]*:[^\s\\]*@|[^\s?]*\?\S*=)\S*[^\s:'\")]"
)


def is_url(text: str) -> bool:
    return bool(re.match(r"\s*[a-zA-Z][\w+]+://", text))


def redacted(url: str) -> str:
    """Without its user part, the values of its fields, or its fragment. It need not be well formed."""
    parts = _PARTS.fullmatch(url)
    assert parts
    scheme, user, place, mark, fields = parts.groups("")
    if re.search("[?#=]", user):  # Either the password has these, or the @ is in a field: nothing is sure to be public.
        return scheme + HIDDEN
    place = re.sub(r"=[^&]*((?:&[^&=]*(?=&|$))*)", f"={HIDDEN}", place)  # Some cameras take their fields in the path.
    names = [re.match(r"[\w.\[\]-]*=(?=[^=])|", field) for field in fields.split("#")[0].split("&")]
    fields = "&".join((name[0] if name else "") + HIDDEN for name in names) if mark == "?" else HIDDEN * bool(mark)
    return scheme + f"{HIDDEN}@" * bool(user) + place + mark + fields


def redact_urls(text: str) -> str:
    return _IN_TEXT.sub(lambda url: redacted(url[0]), text)
