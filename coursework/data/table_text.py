"""From the bytes of a table's file to its text."""

import codecs
import contextlib
import re

from coursework.errors import InvalidArgument, UnreadableFile

_AS_CSV = "save it as CSV (in Excel: File ▸ Save As ▸ CSV UTF-8)"
_OTHER_FORMATS = {
    rb"PK\x03\x04": f"a workbook (.xlsx, .ods, .numbers) or a zip file; unpack it, or {_AS_CSV}",
    rb"\xd0\xcf\x11\xe0": f"an Excel workbook (.xls); {_AS_CSV}",
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "a compressed file; unpack it first",
    rb"PAR1[\x00-\x1f]": "a Parquet file; export it as CSV",
    rb"SQLite format": "an SQLite database; export one of its tables as CSV",
    rb"%PDF-": "a PDF file; export the table as CSV from the program that made it",
}
_OTHER_TEXTS = {
    r"<(!doctype|html|\?xml|table)\b": "a web page or XML; download or export the CSV file itself",
    r'(\[\s*)?\{\s*"[^"\n]*"\s*:': "JSON; export it as CSV",
    r"\{\\rtf": "rich text; save it as plain text",
}
# UTF-32's mark begins with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_LEGACY = ("cp1252", "cp1250", "cp1251", "mac_roman", "cp932", "gbk", "cp949", "cp950")
# Almost any bytes decode as Windows-1252. Another encoding gives itself away by runs of accents,
# or by signs and capitals in the middle of words.
_NOT_WESTERN = re.compile(
    r"[^\x00-\x7f\xa0]{4}|(?<![A-Za-z])[À-ÿ]{2,3}(?![A-Za-z])|[a-zß-ÿ][À-ÞŠŒŽ]"
    r"|[Ÿƒ†‡ˆ˜¤¦¨¬¯¸‚]|[¡-©«¬®-³¶¹-¿™][a-zß-ÿ](?<=[A-Za-zÀ-ÿ]..)|[£¥¹³¼¾][a-zß-ÿ]{2}|Ã[^\x00-\x7fA-Z]"
)


class Undecodable(UnreadableFile):
    """The encoding is in doubt. `before` is the text up to the first doubtful character."""

    before = ""


def _stated_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows as a zero beside each digit and separator.
    even, odd = data[:1000:2].count(0), data[1:1000:2].count(0)
    if max(even, odd) > len(data[:1000]) / 8 and min(even, odd) < max(even, odd) / 8:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _doubt(data: bytes, position: int, encoding: str, problem: str) -> Undecodable:
    error = Undecodable(problem)
    error.before = data[:position].decode(encoding, "replace")
    return error


def _readings(data: bytes, position: int) -> str:
    """The doubtful cell in each encoding that fits the file, for its owner to recognise."""
    start = re.split(rb'[,;\t\r\n"]', data[max(0, position - 200) : position])[-1]
    cell = start + re.split(rb'[,;\t\r\n"]', data[position : position + 200])[0]
    readings: dict[str, str] = {}
    for encoding in _LEGACY:
        with contextlib.suppress(UnicodeDecodeError):
            data.decode(encoding)
            readings.setdefault(cell.decode(encoding, "ignore")[:30], encoding)
    return ", ".join(f'encoding="{encoding}" for {text!r}' for text, encoding in readings.items())


def _legacy_text(data: bytes, position: int) -> str:
    """For a file that stops being UTF-8 at `position`."""
    if not data[:position].isascii() and len(data[:position].decode()) < position - 1:
        problem = "the file is UTF-8 up to here, and then is not; retype that cell"
        raise _doubt(data, position, "utf-8", f"{problem}, or pass encoding=")
    text = data.decode("cp1252", "replace")
    if odd := _NOT_WESTERN.search(text) or re.search("\ufffd", text):
        first = odd.start() + odd[0].index(next(c for c in odd[0] if not c.isascii()))
        problem = "the file is not UTF-8, and does not say which encoding it has. Save it as UTF-8"
        raise _doubt(data, first, "cp1252", f"{problem}, or pass {_readings(data, first)}")
    return text


def to_text(data: bytes, name: str, encoding: str | None, notes: list[str]) -> str:
    """The text, with every line ending in a plain newline."""
    for start, kind in _OTHER_FORMATS.items():
        if re.match(start, data):
            raise UnreadableFile(f"{name} is {kind}")
    stated = encoding or _stated_encoding(data)
    if stated is None and len(re.findall(rb"[\x01-\x08\x0e-\x19]", data[:2000])) > 3:
        raise UnreadableFile(f"{name} is not text, so it is no CSV or TSV file; {_AS_CSV}")
    try:
        text = data.decode(stated or "utf-8")
    except LookupError:
        raise InvalidArgument(f'there is no encoding {encoding!r}; try "cp1252"') from None
    except UnicodeDecodeError as error:
        if stated is not None:
            problem = f"this is not {stated}; the file is damaged, or needs another encoding="
            raise _doubt(data, error.start, stated, problem) from None
        text = _legacy_text(data, error.start)
        notes.append("Read as Windows-1252. If its accents look wrong, pass encoding=.")
    # DOS programs end a file with Ctrl-Z.
    text = text.lstrip("\ufeff").rstrip("\x1a\x00").replace("\r\n", "\n").replace("\r", "\n")
    for pattern, kind in _OTHER_TEXTS.items():
        if re.match(rf"\s*(?:{pattern})", text, re.IGNORECASE):
            raise UnreadableFile(f"{name} is {kind}")
    return text
