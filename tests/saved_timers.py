"""Networks that between them hold every kind of timer of release 0.2, and the data that they saw.

Run by that release, this file wrote tests/fixtures/timers-2.zip and the scores in it.
"""

import json
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from ltddm import LTDDM, Events, __version__

ARCHIVE = Path(__file__).parent / "fixtures" / "timers-2.zip"
MONDAY = pd.Timestamp("2025-02-03", tz="Europe/Paris")


def log(**times):
    return Events.from_times({name: apart(own) for name, own in times.items()}, 1)


def apart(times):
    times = np.unique(np.round(times))
    return times[np.diff(times, prepend=-9) > 1]


def dated(**seconds):
    times = {name: MONDAY + pd.to_timedelta(apart(own), "s") for name, own in seconds.items()}
    return Events.from_times(times, "1s")


def wander(rng, count, spread, kept=0.97):
    """Factors that drift about 1."""
    logs = np.zeros(count)
    for i in range(1, count):
        logs[i] = kept * logs[i - 1] + rng.normal(0, spread)
    return np.exp(logs)


def runs(rng, count):
    lengths = np.c_[rng.randint(100, 600, count), rng.randint(30, 300, count)]
    return lengths.cumsum().reshape(-1, 2)


def belt(rng):
    sent = (200 + rng.exponential(800, 300)).cumsum()
    return log(sent=sent, arrived=sent + rng.normal(3000, 20, 300))


def drifting_delay(rng):
    asked = (400 + rng.geometric(1 / 300, 300)).cumsum()
    return log(asked=asked, done=asked + np.linspace(50, 300, 300) + rng.randint(-2, 3, 300))


def server(rng):
    asked, done = (2 + rng.geometric(1 / 50, 600)).cumsum(), [0]
    for time in asked:
        done.append(max(time, done[-1]) + 1 + rng.geometric(1 / 30))
    return log(asked=asked, done=done[1:])


def service(rng):
    a = runs(rng, 600)
    used = np.cumsum(np.searchsorted(a.ravel(), np.arange(a.max()), "right") % 2)
    due = np.searchsorted(used, np.cumsum(rng.normal(1500, 3, used[-1] // 1510)))
    return Events.from_spans({"a": a, "service": np.c_[due, due + 1]}, 1)


def drums(rng):
    chances = rng.choice([0.03, 0.7], (3, 16), p=[0.6, 0.4])
    hits = [100 * np.flatnonzero(rng.rand(110, 16) < own) for own in chances]
    return log(**{f"d{k}": own + rng.randint(-4, 5, len(own)) for k, own in enumerate(hits)})


def riffs(rng):
    """Each riff is repeated for a while, at a tempo of its own."""
    times, now = {"low": [], "high": []}, 0
    for _ in range(14):
        bar, riff = rng.uniform(600, 1100), {name: rng.rand(3) for name in times}
        kept = {name: rng.choice([0.5, 1]) for name in times}
        for _ in range(18):
            for name, places in riff.items():
                times[name] += list(now + bar * places[rng.rand(3) < kept[name]])
            now += bar
    return log(**times)


def ticks(rng):
    beats = 300 * np.arange(500) + rng.normal(0, 2, 500)
    return log(tick=np.r_[beats[rng.rand(500) < 0.7], rng.uniform(0, 150_000, 60)])


def breathing(rng):
    lengths = np.c_[200 * wander(rng, 500, 0.06), 90 * wander(rng, 500, 0.06)]
    return Events.from_spans({"in": lengths.round().cumsum().reshape(-1, 2)}, 1)


def heart(rng):
    return log(beat=(300 * wander(rng, 600, 0.02) * rng.lognormal(0, 0.02, 600)).cumsum())


def habits(rng):
    """The gap after each stream drifts by itself, and so do the streams' shares."""
    count = 2500
    odds = np.column_stack([wander(rng, count, 0.2, kept) for kept in (0.8, 0.99, 0.95)])
    which = (odds * rng.exponential(size=odds.shape) ** -1).argmax(axis=1)
    usual = np.column_stack([mean * wander(rng, count, 0.1, 0.99) for mean in (50, 400, 900)])
    gaps = 2 + usual[np.arange(count), which] * rng.gamma(4, 0.25, count)
    times = gaps.cumsum() - gaps
    return log(**{name: times[which == k] for k, name in enumerate("abc")})


def bursts(rng):
    times = born = rng.uniform(0, 3e6, 500)
    while len(born):
        born = np.repeat(born, rng.poisson(0.8, len(born)))
        born = born + rng.lognormal(5, 1.5, len(born))
        times = np.r_[times, born]
    small = rng.rand(len(times)) < 0.7
    return log(small=times[small], large=times[~small])


def limping(rng):
    """Each gap goes by the one before last, and each span by the last one."""
    gaps = np.column_stack([rng.lognormal(5, 0.8, 1) * wander(rng, 500, 0.5, 0.6) for _ in "ab"])
    times = (3 + gaps.ravel()).cumsum()
    first = rng.rand(len(times)) < rng.choice([0.5, 0.97])
    return log(a=times[first], b=times[~first])


def rooms(rng):
    lengths = np.c_[rng.exponential(900, 400), 300 * wander(rng, 400, 0.7, 0.7)]
    light = (3 + lengths).round().cumsum().reshape(-1, 2)
    steps = np.concatenate(
        [rng.uniform(on, off, rng.poisson((off - on) / 150)) for on, off in light]
    )
    steps = apart(steps).astype(int)
    return Events.from_spans({"light": light, "step": np.c_[steps, steps + 1]}, 1)


def crontab(rng):
    days, hours = np.arange(60), np.arange(24 * 60)
    weekdays = days[days % 7 < 5]
    return dated(
        hourly=3600 * hours + 420 + rng.randint(0, 20, len(hours)),
        weekdays=86400 * weekdays + 34_200 + rng.randint(0, 20, len(weekdays)),
        moved=86400 * days + np.where(days < 20, 15_000, 22_200) + rng.randint(0, 20, 60),
    )


def payroll(rng):
    firsts = pd.date_range("2022-01-15 02:00", periods=36, freq=pd.DateOffset(months=1))
    lasts = pd.date_range("2022-01-31 06:00", periods=36, freq="ME")
    late = pd.to_timedelta(rng.randint(0, 60, 36), "s")
    return Events.from_times({"bill": firsts + late, "pay": lasts + late}, "1s")


def shifts(rng):
    days = [86400 * day + 28_800 for day in range(35) if day % 7 < 5]
    return dated(work=np.concatenate([day + rng.gamma(50, 18, 35).cumsum() for day in days]))


def modes(rng):
    """One mode is always ON, a lamp goes with one of them, and a bell rings after it."""
    path = np.cumsum(rng.randint(1, 3, 400)) % 3
    ends = np.cumsum(rng.randint(60, 200, 400))
    spans = {name: np.c_[np.r_[0, ends[:-1]], ends][path == k] for k, name in enumerate("abc")}
    rings = np.cumsum(rng.randint(80, 120, 400))
    return Events.from_spans(spans | dict.fromkeys(["left", "right"], np.c_[rings, rings + 1]), 1)


def cases(rng):
    """Trials whose streams slow down with age, and with the events so far."""
    trials = []
    for _ in range(250):
        times, now = {"a": [], "b": [], "c": []}, 0
        for count in range(rng.randint(4, 12)):
            tired = len(times["a"]) >= 2
            times[rng.choice(list(times), p=[0.05, 0.5, 0.45] if tired else [0.6, 0.2, 0.2])] += [
                now
            ]
            now += 2 + rng.exponential(30 * (1 + count % 3) ** 2 * (1 + 4 * (now > 400)))
        trials.append(log(**times))
    return trials


def few(rng):
    return log(a=rng.randint(80, 120, 20).cumsum())


def parts(name, seed):
    """What a network learned, and what followed. The old generator's numbers never change."""
    data = globals()[name](np.random.RandomState(seed))
    return data[: len(data) * 3 // 4], data[len(data) * 3 // 4 :]


def scores(model, later):
    """Going on from where the model stands, and then afresh."""
    return [model.score(later), model.score(later if isinstance(later, list) else [later])]


if __name__ == "__main__":
    assert __version__ == "0.2.0", "it takes the old release"
    makers = [belt, drifting_delay, server, service, drums, riffs, ticks, breathing, heart, habits]
    makers += [bursts, limping, rooms, crontab, payroll, shifts, modes, cases, few]
    found, seen = [], set()
    with zipfile.ZipFile(ARCHIVE, "w", zipfile.ZIP_LZMA) as archive:
        for seed in range(12):
            for name in (maker.__name__ for maker in makers):
                past, later = parts(name, seed)
                model = LTDDM().fit(past)
                kinds = set(map(int, model.fitted_.core.save()["network.timer.reads"]))
                if seed > 0 and kinds <= seen:
                    continue
                seen |= kinds
                with tempfile.TemporaryDirectory() as folder:
                    model.save(Path(folder, "model"))
                    archive.write(Path(folder, "model"), f"{name}-{seed}.ltddm")
                remembered = len(model.fitted_.core.remembered()[0]["step"])
                found.append([name, seed, sorted(kinds), remembered, scores(model, later)])
        archive.writestr("scores.json", json.dumps(found))
    print("kinds that no network holds:", set(range(39)) - seen)
