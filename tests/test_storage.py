"""The saved format: what is written comes back whole, or not at all."""

import hashlib
import io
import os
import struct
import subprocess
import sys

import numpy as np
import pytest

from ltddm import storage

SAVED = storage.Archive(
    "Model",
    {"names": ["Kühler", "\ud800"], "never": float("inf"), "rate": 0.1 + 0.2},
    {"rates": np.array([[np.pi, -0.0], [np.nan, 5e-324]]), "none": np.zeros((0, 3), np.int64)},
)


@pytest.fixture
def path(tmp_path):
    storage.write(tmp_path / "model", SAVED)
    return tmp_path / "model"


def test_everything_comes_back_bit_for_bit(path):
    found = storage.read(path)
    assert found[:2] == SAVED[:2]
    assert found.arrays.keys() == SAVED.arrays.keys()
    for name, array in found.arrays.items():
        saved = SAVED.arrays[name]
        assert (array.dtype, array.shape) == (saved.dtype, saved.shape)
        assert array.tobytes() == saved.tobytes()


def test_every_truncation_and_altered_byte_is_refused(path):
    whole, random = path.read_bytes(), np.random.default_rng(0)
    for k, flip in enumerate(random.integers(1, 256, len(whole))):
        for content in (whole[:k], whole[:k] + bytes([whole[k] ^ flip]) + whole[k + 1 :]):
            path.write_bytes(content)
            with pytest.raises(ValueError, match="damaged"):
                storage.read(path)
    path.write_bytes(whole + b"\n")
    with pytest.raises(ValueError, match="damaged"):
        storage.read(path)


def test_a_newer_format_says_so(path):
    whole = path.read_bytes()
    path.write_bytes(whole[:8] + struct.pack("<I", storage.VERSION + 1) + whole[12:])
    with pytest.raises(ValueError, match="newer release"):
        storage.read(path)


class Trap:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize("member", ["pickle", b"", b"[1]", b'{"kind": 1, "header": []}', None])
def test_a_right_checksum_on_other_contents_runs_no_code(path, member):
    trap, buffer = path.with_name("ran"), io.BytesIO(b"no zip")
    if member is not None:
        np.savez(buffer, json=[Trap(trap)] if member == "pickle" else np.frombuffer(member, "u1"))
    body = buffer.getvalue()
    path.write_bytes(path.read_bytes()[:12] + hashlib.sha256(body).digest() + body)
    with pytest.raises(ValueError, match="damaged"):
        storage.read(path)
    assert not trap.exists()


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(
    "death",
    [
        # The system ends the process in the middle of its write.
        "signal.signal(signal.SIGXFSZ, signal.SIG_DFL); resource.setrlimit(resource.RLIMIT_CORE, "
        "(0, 0)); resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))",
        "os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)",
    ],
    ids=["writing", "written"],
)
def test_a_process_killed_while_saving_leaves_the_old_file(path, death):
    old = path.read_bytes()
    script = (
        f"import os, resource, signal, sys; from ltddm.storage import *; {death}; "
        "write(sys.argv[1], Archive('Model', {}, {'a': np.ones(10**5)}))"
    )
    assert subprocess.run([sys.executable, "-c", script, path]).returncode < 0
    assert path.read_bytes() == old
    assert {file.stat().st_mode & 0o777 for file in path.parent.iterdir()} == {0o600}
    storage.write(path, SAVED)
    assert list(path.parent.iterdir()) == [path]


def test_a_save_leaves_alone_one_that_is_under_way(path, monkeypatch):
    def meanwhile(_):
        monkeypatch.undo()
        storage.write(path, SAVED)

    monkeypatch.setattr(os, "fsync", meanwhile)
    storage.write(path, SAVED._replace(kind="Other"))
    assert storage.read(path).kind == "Other"


def test_a_new_model_is_its_owners_alone_but_a_table_is_not(tmp_path):
    before = os.umask(0o022)
    storage.write(tmp_path / "model", SAVED)
    storage.replace(tmp_path / "table", b"a,b")
    os.umask(before)
    modes = {file.name: file.stat().st_mode & 0o777 for file in tmp_path.iterdir()}
    assert modes == {"model": 0o600, "table": 0o644}


def test_a_failed_save_names_its_file_and_leaves_nothing_behind(path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    old = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space") as error:
        storage.write(path, SAVED._replace(kind="Other"))
    assert error.value.filename == str(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (old, [path])


def test_saving_keeps_a_link_and_permissions(path):
    path.chmod(0o640)
    link = path.with_name("link")
    link.symlink_to(path)
    storage.write(link, SAVED._replace(kind="Other"))
    assert (storage.read(path).kind, path.stat().st_mode & 0o777) == ("Other", 0o640)


def test_the_longest_name_can_be_saved(tmp_path):
    storage.write(tmp_path / ("m" * 255), SAVED)
    assert storage.read(tmp_path / ("m" * 255)).kind == "Model"
