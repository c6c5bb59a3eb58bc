"""Text files as editors save them."""

from pathlib import Path

import pytest

from board.errors import InvalidInput
from fleet.text_files import MAX_BYTES, decode, read_text

WORDS = [
    *("é", "café", "Müller", "£5", "5 €", "don\u2019t", "“quoted”", "20°C", "Größe", "wait…"),
    *("ação, informações e opções", "déjà vu, crème brûlée", "ÉTÉ", "“é” — “à”", "plain"),
]
LAYOUTS = ["{}", "Fix {}\n", 'jobs = 2\nverify = "echo {}"\n', "x = 1\n" * 40_000 + "# {}\n"]


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_one_accent_is_read_correctly_in_a_short_or_a_long_file(codec):
    for text in (layout.format(word) for layout in LAYOUTS for word in WORDS):
        assert decode(text.replace("\n", "\r\n").encode(codec)) == text


def test_empty_damaged_and_colored_files_are_still_text():
    assert decode(b"") == ""
    assert decode("ab".encode("utf-16") + b"c") == "ab\ufffd"
    assert decode(b"one \x81 two") == "one \ufffd two"
    assert decode(b"\x1b[31mred\x1b[0m") == "\x1b[31mred\x1b[0m"


def test_a_file_past_the_limit_is_refused_and_so_is_an_endless_one(tmp_path):
    file = tmp_path / "a"
    file.write_bytes(b"x" * MAX_BYTES)
    assert len(read_text(file)) == MAX_BYTES
    file.write_bytes(b"x" * (MAX_BYTES + 1))
    for path in (file, Path("/dev/zero")):
        with pytest.raises(InvalidInput, match="too large: the limit is 20 MB"):
            read_text(path)
