"""What may be a name. Names end up in paths, addresses and keys."""

import re

from plait.domain.errors import InputError

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@-]{0,99}")
_FILE = re.compile(r"[^/\\\x00-\x1f\ud800-\udfff]+")


def check_name(name: str, what: str) -> str:
    if not _NAME.fullmatch(name):
        raise InputError(f"{name[:100]!r} cannot name a {what} on a server. Use up to 100 letters, digits and . _ @ -")
    return name


def check_file_name(name: str) -> str:
    if not _FILE.fullmatch(name) or name in (".", "..") or len(name.encode()) > 200:
        raise InputError(f"{name[:200]!r} is not a file's name. Give one of up to 200 bytes, without a folder.")
    return name
