"""A small reader of HL7 v2's pipe encoding. Nothing is split or unescaped until it is asked for.

A message with its own delimiters is first rewritten with the usual ones, so that all else here
is a plain function of a string.
"""

import re

from streams.feeds.refusals import MAX_SEGMENTS, RefusedError

_DELIMITERS = "|^~\\&"
_ESCAPE_CODES = "FSRET"
_ESCAPED = {ord(char): f"\\{code}\\" for char, code in zip(_DELIMITERS, _ESCAPE_CODES, strict=True)}
_ESCAPED |= {control: f"\\X{control:02X}\\" for control in range(32)}
_UNESCAPED = dict(zip(_ESCAPE_CODES, _DELIMITERS, strict=True)) | {".br": "\n", "H": "", "N": ""}
# Anything else between backslashes is data: senders leave lone ones in paths and notes.
_SEQUENCE = r"[FSRETHN]|\.br|X(?:[0-9A-Fa-f]{2})+"
_ESCAPE = re.compile(rf"\\({_SEQUENCE})\\")
_AFTER_LINE_FEED = re.compile(r"\n(?:EVN|PID|PV1|MRG|OBR|OBX)\|")
_NO_FIELDS = [""] * 46
_NO_COMPONENTS = [""] * 6

# Codes, times and identifiers are read only this far, so that a huge one cannot be slow.
LONGEST_FIELD = 2048

# MLLP's block marks, a byte-order mark, and padding.
FRAMING = "\x0b\x1c\ufeff\x00\r\n\t "

# What follows `MSH` in a usual header. Files that were joined may have no line end before it.
USUAL_HEADER = r"\|\^~\\&#?\|"

# MSH-18's names (HL7 table 0211) for Python's codecs. ASCII is left to the site's setting.
_CHARSETS = {f"8859/{part}".encode(): f"iso8859-{part}" for part in (*range(1, 10), 15)} | {
    b"UNICODE UTF-8": "utf-8",
    b"UNICODE": "utf-8",
    b"UTF-8": "utf-8",
    b"ISO-8859-1": "iso8859-1",
    b"GB 18030-2000": "gb18030",
    b"KS X 1001": "euc-kr",
    b"BIG-5": "big5",
}
_MSH_18 = re.compile(rb"MSH\|(?:[^|\r\n]*+\|){16}([^|~\r\n]*)")


def decode(raw: bytes, charset: str) -> str:
    """The text of a message, by its MSH-18 or else by `charset`.

    Bytes that do not fit become U+FFFD: a mangled surname must not cost a blood pressure.
    """
    if raw.isascii():
        return raw.decode()
    raw = raw.replace(b"\xef\xbb\xbf", b"")
    named = _MSH_18.search(raw, 0, 4096)
    return raw.decode(_CHARSETS.get(named[1].upper(), charset) if named else charset, "replace")


def segments(message: str) -> list[str]:
    """The segments of a message or a batch, without framing or empty lines."""
    message = message.strip(FRAMING)
    end = "\r" if "\r" in message else "\n"  # beside CR, LF is data
    if message.count(end) > 2 * MAX_SEGMENTS:
        raise _too_many_segments()
    if not message.startswith(_DELIMITERS, 3):
        message = _with_usual_delimiters(message)
    found = [segment for line in message.split(end) if (segment := line.lstrip(FRAMING))]
    if len(found) > MAX_SEGMENTS:
        raise _too_many_segments()
    return found


def hides_a_segment(segments: list[str]) -> bool:
    """Whether what was taken for data after an LF looks like a segment that matters."""
    return any("\n" in segment and _AFTER_LINE_FEED.search(segment) for segment in segments)


def fields(segment: str) -> list[str]:
    """A segment's fields, still escaped, by their HL7 numbers. Those it lacks are empty."""
    found = segment.split("|")
    if found[0] == "MSH":
        found.insert(1, "|")
    found += _NO_FIELDS
    return found


NO_SEGMENT = fields("")


def components(field: str) -> list[str]:
    """The text of each component of a field's first repeat. Those it lacks are empty."""
    return [first(part) for part in field.partition("~")[0].split("^")] + _NO_COMPONENTS


def first(field: str) -> str:
    """The text of a field's first repeat, component and subcomponent."""
    field = field[:LONGEST_FIELD]
    if "^" in field or "~" in field or "&" in field:
        field = field.partition("~")[0].partition("^")[0].partition("&")[0]
    return text(field)


def time(field: str) -> str:
    """The text of a time. Some senders write zeros for one that they do not have."""
    found = first(field)
    return found if found.strip("0") else ""


def text(escaped: str) -> str:
    """Unescape and trim one value. HL7's null is empty."""
    escaped = escaped.strip()
    if "\\" in escaped:
        return _ESCAPE.sub(_unescape, escaped)
    return "" if escaped == '""' else escaped


def escape(value: str) -> str:
    return value.translate(_ESCAPED)


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    return bytes.fromhex(code[1:]).decode("latin-1") if code[0] == "X" else _UNESCAPED[code]


def _with_usual_delimiters(message: str) -> str:
    separator = message[3:4]
    own = separator + message[4:8].split(separator or "|")[0]
    if len(own) < 3 or len(set(own)) < len(own) or any(c.isalnum() or c.isspace() for c in own):
        raise RefusedError("malformed", "MSH-1 and MSH-2 do not give distinct delimiters")
    rewritten = _ESCAPED | {ord(c): usual for c, usual in zip(own, _DELIMITERS, strict=False)}
    del rewritten[ord("\r")], rewritten[ord("\n")]
    if len(own) < 4:
        return message.translate(rewritten)
    mark = re.escape(own[3])
    literals = {code: escape(c) for code, c in zip(_ESCAPE_CODES, own, strict=False)}
    parts = re.split(f"{mark}({_SEQUENCE}){mark}", message)
    parts[::2] = [part.translate(rewritten) for part in parts[::2]]
    parts[1::2] = [literals.get(code, f"\\{code}\\") for code in parts[1::2]]
    return "".join(parts)


def _too_many_segments() -> RefusedError:
    return RefusedError("too_large", f"more than {MAX_SEGMENTS:,} segments")
