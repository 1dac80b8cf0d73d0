import errno
import os
from pathlib import Path

import pytest

from conformance import files
from conformance.errors import UsageError


@pytest.mark.parametrize(
    ("trouble", "raised"),
    [
        (OSError(errno.ENOSPC, "No space left"), UsageError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_full_disk_or_an_interrupt_leaves_the_old_file_whole(
    tmp_path, monkeypatch, trouble, raised
):
    path = tmp_path / "kept.toml"
    path.write_text("old")

    def fail(descriptor):
        raise trouble

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised):
        files.write_text(path, "new")
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {"kept.toml": "old"}


def test_writing_keeps_a_link_and_the_files_mode(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o640)
    link.symlink_to(real)
    files.write_text(link, "new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o640,
    )


def test_an_oversized_or_undecodable_file_is_refused_by_name(tmp_path):
    path = tmp_path / "page.rst"
    path.write_bytes(b"fine\ncaf\xe9")
    with pytest.raises(UsageError, match=r"page\.rst:2: not UTF-8"):
        files.read_text(path)
    with pytest.raises(UsageError, match=r"page\.rst: larger than the limit"):
        files.read_text(path, limit=5)


def test_a_limit_costs_no_memory_and_ends_an_endless_stream(tmp_path):
    path = tmp_path / "small.json"
    path.write_text("{}")
    assert files.read_text(path, limit=2**60) == "{}"
    with pytest.raises(UsageError, match="larger than the limit"):
        files.read_text(Path("/dev/zero"), limit=3 * files.MEGABYTE)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_text_reads_alike_in_each_encoding_with_or_without_its_mark(tmp_path, encoding, mark):
    path = tmp_path / "page.rst"
    path.write_bytes(f"{mark}café ∂\r\n".encode(encoding))
    assert files.read_text(path) == "café ∂\n"
