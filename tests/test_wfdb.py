import numpy as np
import pytest
import wfdb

from ltddm import read
from ltddm.io import read_log


def write_record(folder, unit="mV", scale=1, invalid=()):
    signal = np.zeros((1000, 2))
    signal[[100, 300, 301, 302, 500, 700], 0] = [1, 0.8, 0.8, 0.8, 0.5, 0.2]
    signal[900, 1] = 1
    signal[list(invalid), 0] = np.nan
    options = {"fmt": ["16"] * 2, "adc_gain": [1000 / scale] * 2, "baseline": [0, 0]}
    wfdb.wrsamp("r", 100, [unit] * 2, ["I", "II"], signal * scale, write_dir=folder, **options)
    wfdb.wrann("r", "atr", np.array([50, 100, 300, 500, 600]), list("+NVN~"), write_dir=folder)
    return folder / "r.hea"


@pytest.fixture
def record(tmp_path):
    return write_record(tmp_path)


def test_annotations(record):
    for suffix in (".hea", ".atr", ".dat"):
        events = read(record.with_suffix(suffix))
        assert list(events.to_frame().start) == [1, 3, 5]
        assert (events.names, events.start, events.step, events.n_steps) == (["r"], 0, 0.01, 601)
    assert list(read_log(record, symbols="V~").on) == [3, 6]
    with pytest.raises(ValueError, match=r"none of the symbols 'L'.*'V'"):
        read_log(record, symbols="L")


@pytest.mark.parametrize("options", [{}, {"threshold": 0.4}])
def test_a_stretch_includes_its_start_and_not_its_end(record, options):
    assert list(read_log(record, start=3, **options).on) == [3, 5]
    events = read(record, start=1, end=5, **options)
    assert (list(events.to_frame().start), events.start, events.end) == ([1, 3], 1, 5)
    assert read(record, end=99, **options).end == 10
    assert read(record, end=0.2, **options).to_array().tolist() == [[0]] * 20
    with pytest.raises(ValueError, match="no samples"):
        read(record, start=11, **options)


def test_annotations_with_their_own_rate(record):
    wfdb.wrann(
        "r", "qrs", np.array([500, 2500, 7000]), list("NNN"), fs=1000, write_dir=record.parent
    )
    assert list(read_log(record, annotator="qrs", end=3).on) == [0.5, 2.5]
    assert read(record.with_suffix(".qrs")).step == 0.001


@pytest.mark.parametrize(("unit", "scale"), [("mV", 1), ("uV", 1000), ("V", 0.001)])
def test_peaks_are_strictly_above_a_threshold_in_millivolts(tmp_path, unit, scale):
    record = write_record(tmp_path, unit, scale)
    assert list(read_log(record, threshold=0.5).on) == [1, 3]
    for channel in ("II", 1, "1"):
        assert list(read_log(record, threshold=0.5, channel=channel).on) == [9]


def test_invalid_samples_are_reported(tmp_path):
    with pytest.warns(UserWarning, match="3 samples"):
        log = read_log(write_record(tmp_path, invalid=[200, 201, 202]), threshold=0.5)
    assert list(log.on) == [1, 3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 1, "channel": "V5"}, "no channel 'V5'.*'II'"),
        ({"channel": "I"}, "needs a threshold"),
        ({"threshold": 1, "symbols": "N"}, "cannot go with"),
        ({"threshold": float("nan")}, "finite"),
        ({"annotator": "xyz"}, "no annotations.*threshold"),
    ],
)
def test_bad_options(record, options, message):
    with pytest.raises(ValueError, match=message):
        read(record, **options)


@pytest.mark.parametrize(
    ("suffix", "options"), [(".atr", {}), (".dat", {"threshold": 1}), (".hea", {"threshold": 1})]
)
def test_a_file_cut_short_is_refused(record, suffix, options):
    file = record.with_suffix(suffix)
    file.write_bytes(file.read_bytes()[: 2 if suffix == ".hea" else 6])
    with pytest.raises(ValueError, match=r"cut short|damaged"):
        read(record, **options)


def test_missing_files(record):
    record.unlink()
    with pytest.raises(FileNotFoundError):
        read(record)
    with pytest.raises(ValueError, match=r"no sampling rate.*r\.hea"):
        read(record.with_suffix(".atr"))


def test_real_records(data):
    beats = read(data / "mitdb/100.hea")
    assert (len(beats.to_frame()), beats.step) == (2273, 1 / 360)
    assert len(read_log(data / "mitdb/119.atr", symbols="V").on) == 444
    peaks = read_log(data / "mitdb/100.dat", threshold=0.5, channel="MLII", end=60).on
    assert np.allclose(peaks, beats.between(0, 60).to_frame().start, atol=0.02)
    assert len(read_log(data / "nsrdb_60s/16773.hea", threshold=0.5).on) == 157
    assert len(read_log(data / "nsrdb/16773.hea", end=60).on) == 75


@pytest.mark.parametrize(("unit", "encoding"), [("µV", "utf-8"), ("μV", "utf-8"), ("µV", "cp1252")])
def test_microvolts_may_be_written_with_a_mu(tmp_path, unit, encoding):
    record = write_record(tmp_path, "uV", 1000)
    record.write_text(record.read_text().replace("uV", unit), encoding)
    assert list(read_log(record, threshold=0.5).on) == [1, 3]


def test_every_sample_of_a_frame_counts(tmp_path):
    signal = np.zeros(400, "<i2")
    signal[[101, 103, 302]] = 200
    signal.tofile(tmp_path / "f.dat")
    (tmp_path / "f.hea").write_text("f 1 25 100\nf.dat 16x4 200 16 0 0 0 0 ECG\n")
    assert list(read_log(tmp_path / "f.hea", threshold=0.5).on) == [1.01, 1.03, 3.02]
    assert list(read_log(tmp_path / "f.hea", threshold=0.5, start=1.02, end=3).on) == [1.03]


def test_segments_must_share_their_units(tmp_path):
    def segments(*units):
        for name, unit in zip("ab", units, strict=True):
            np.array([0, 200, 0, 0], "<i2").tofile(tmp_path / f"{name}.dat")
            line = f"{name}.dat 16 200/{unit} 16 0 0 0 0 ECG"
            (tmp_path / f"{name}.hea").write_text(f"{name} 1 4 4\n{line}\n")
        (tmp_path / "m.hea").write_text("m/2 1 4 8\na 4\nb 4\n")
        return tmp_path / "m.hea"

    assert list(read_log(segments("mV", "mV"), threshold=0.5).on) == [0.25, 1.25]
    with pytest.raises(ValueError, match="differ in units"):
        read(segments("mV", "uV"), threshold=0.5)

    record = segments("uV", "uV")  # now with a gap, and a layout whose unit counts for nothing
    (tmp_path / "layout.hea").write_text("layout 1 4 0\n~ 0 200/mV 16 0 0 0 0 ECG\n")
    record.write_text("m/4 1 4 12\nlayout 0\na 4\n~ 4\nb 4\n")
    with pytest.warns(UserWarning, match="4 samples"):
        assert list(read_log(record, threshold=0.0005).on) == [0.25, 2.25]
    assert list(read_log(record, threshold=0.5, end=1).on) == []


def test_a_comment_at_the_first_sample_is_passed_over(record):
    notes = {"aux_note": ["## by a nurse", ""], "write_dir": record.parent}
    wfdb.wrann("r", "atr", np.array([0, 100]), ['"', "N"], **notes)
    assert list(read_log(record).on) == [1]


def test_a_bad_date_in_the_header_does_no_harm(record):
    record.write_text(record.read_text().replace("1000\n", "1000 10:00:00 2006\n", 1))
    assert list(read_log(record).on) == [1, 3, 5]


@pytest.mark.parametrize("name", ["take [1]", "what? *", "50% #2", "night.2"])
def test_a_record_and_its_folder_may_be_renamed(record, name):
    (folder := record.parent / name).mkdir()
    record.with_suffix(".dat").rename(folder / "r.dat")
    record.with_suffix(".atr").rename(folder / f"{name}.atr")
    record = record.rename(folder / f"{name}.hea")
    assert list(read_log(record).on) == [1, 3, 5]
    assert list(read_log(record, threshold=0.5).on) == [1, 3]
