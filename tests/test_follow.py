import os
from contextlib import closing

import pytest

from ltddm.io import follow


@pytest.fixture
def log(tmp_path):
    (path := tmp_path / "log").write_bytes(b"one\ntw")
    return path


@pytest.fixture
def news(log, monkeypatch):
    """A function that gives all that has come since its last call."""
    monkeypatch.setattr(follow, "TICK", 0.001)
    with closing(follow.follow(log)) as arrivals:
        yield lambda: b"".join(data for data, _ in iter(arrivals.__next__, (b"", "none")))


def test_a_writer_may_go_on_in_the_renamed_file(log, news):
    assert news() == b"one\n"
    with log.open("ab", buffering=0) as writer:
        log.rename(log.with_suffix(".1"))
        assert news() == b""
        log.write_bytes(b"new\nne")
        assert [news() for _ in range(20)] == [b"new\n"] + [b""] * 19
        writer.write(b"o\n")
    with log.open("ab") as writer:
        writer.write(b"wer\n")
    assert news() == b"two\nnewer\n"


def test_a_rotated_file_is_let_go_in_the_end(log, news, monkeypatch):
    monkeypatch.setattr(follow, "LINGER", 0)
    news()
    with log.open("ab", buffering=0) as writer:
        log.unlink()
        log.write_bytes(b"new\n")
        assert news() == b"new\n"
        writer.write(b"o\n")
    assert news() == b""


@pytest.mark.parametrize("refill", [b"4\n", b"3\n4\n5\n", b"a longer line than before\n"])
def test_a_file_may_be_emptied_and_refilled_at_once(log, news, refill):
    news()
    log.write_bytes(refill)
    assert news() == refill


def test_a_writer_may_keep_its_place_in_an_emptied_file(log, news):
    with log.open("wb", buffering=0) as writer:
        writer.write(b"first\n")
        news()
        os.truncate(log, 0)
        writer.write(b"second\n")
    assert news() == b"second\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_long_file_comes_whole(log, news, monkeypatch, encoding):
    monkeypatch.setattr(follow, "CHUNK", 64)
    log.write_bytes(content := "".join(f"é,{i}\r\n" for i in range(2000)).encode(encoding))
    assert news() == content


def test_a_named_pipe_outlives_its_writers(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with closing(follow.follow(pipe)) as arrivals:
        assert next(arrivals) == (b"", "unknown")
        for line in (b"a\n", b"b\n"):
            pipe.write_bytes(line)
            assert next(arrivals) == (line, "unknown")
