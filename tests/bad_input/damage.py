"""What can be wrong with a file of any kind, crossed with the kinds."""

import os
import random
import re
from functools import partial
from pathlib import Path

from tests.bad_input.samples import KINDS
from tests.bad_input.trial import FINE, REFUSED, Case

TOKENS = (
    *(b"-1", b"0", b"nan", b"inf", b"1e999", b"9" * 30, b"9" * 5000, b"true", b"[]", b"{}", b'""'),
    *(b"null", b"\\u0000", b"\\u001b[2J", b"~nobody_here/", b"x" * 300, b"{x}", b'"', b",", b"\n"),
)


def _rewrite(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


def _replace(make):
    return lambda path: (path.unlink(), make(path))


REFUSALS = {
    "empty": _rewrite(lambda _: b""),
    "one byte": _rewrite(lambda data: data[:1]),
    "noise": _rewrite(lambda _: random.Random(0).randbytes(3000)),
    "zeros": _rewrite(lambda _: bytes(100)),
    "web page": _rewrite(lambda _: b"<!DOCTYPE html><title>Sign in</title>\n"),
    "zip": _rewrite(lambda _: b"PK\x05\x06" + bytes(18)),
    "huge": lambda path: os.truncate(path, 1 << 40),  # a hole, which takes no room
    "nested arrays": _rewrite(lambda _: b"a = " + b"[" * 5000),
    "nested JSON": _rewrite(lambda _: b"[" * 5000),
    "nested keys": _rewrite(lambda _: b"a." * 20_000 + b"a = 1"),
    "folder": _replace(Path.mkdir),
    "pipe": _replace(os.mkfifo),
    "endless": _replace(lambda path: path.symlink_to("/dev/zero")),
    "broken link": _replace(lambda path: path.symlink_to("nowhere")),
    "circular link": _replace(lambda path: path.symlink_to(path.name)),
    "unreadable": lambda path: path.chmod(0),
}
WINDOWS = {
    "BOM": _rewrite(lambda data: b"\xef\xbb\xbf" + data),
    "CRLF": _rewrite(lambda data: data.replace(b"\n", b"\r\n")),
}
EITHER = {
    "half": _rewrite(lambda data: data[: len(data) // 2]),
    "UTF-16": _rewrite(lambda data: data.decode("latin-1").encode("utf-16")),
}
# Weights are bare numbers, and only the compiler can judge a shader's text.
ANY_CONTENT = ("noise", "web page", "zip", "nested arrays", "nested JSON", "nested keys")
ALLOWED = {
    "weights": (*ANY_CONTENT, "huge"),
    "shader": (*ANY_CONTENT, "empty", "one byte", "zeros"),
}


def damaged_files():
    for name, kind in KINDS.items():
        path, arguments = Path(kind.file), kind.command.split()
        says = {"weights": "apart", "image": "images", "ptd": r"\.ptd"}.get(
            name, re.escape(path.name)
        )
        yield Case(f"{name}: sound", arguments, FINE)
        for damage, apply in (REFUSALS | EITHER | (WINDOWS if kind.text else {})).items():
            statuses = FINE if damage in WINDOWS or kind.left_out else REFUSED
            if damage in (*EITHER, *ALLOWED.get(name, ())):
                statuses = FINE + REFUSED
            yield Case(f"{name}: {damage}", arguments, statuses, says, partial(apply, path))


def mutated_files(count):
    for name, kind in KINDS.items():
        for seed in range(count):
            apply = _rewrite(partial(mutate, random.Random(seed), kind.text))
            prepare = partial(apply, Path(kind.file))
            yield Case(f"{name}: seed {seed}", kind.command.split(), FINE + REFUSED, "", prepare)


def mutate(draw, text, data):
    """Text gets an awkward token in place of a word. Other data gets a few wrong bytes."""
    if text:
        words = rb'[\w.-]+|"[^"]*"' if draw.random() < 0.7 else rb"\S+"
        word = draw.choice(list(re.finditer(words, data)))
        token = draw.choice(TOKENS)
        if word[0].startswith(b'"') and draw.random() < 0.7:
            token = b'"%s"' % token
        return data[: word.start()] + token + data[word.end() :]
    changed = bytearray(data)
    for _ in range(draw.choice((1, 1, 2, 4))):
        changed[draw.randrange(len(data))] = draw.choice((0, 1, 127, 128, 255, draw.randrange(256)))
    return bytes(changed)
