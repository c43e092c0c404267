"""The table of `ltddm forecast`, for a log, a saved watch or a network."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from ltddm.cli.output import note
from ltddm.data.times import as_times, describe
from ltddm.errors import BadValue
from ltddm.forecast import backtest
from ltddm.forecast.clocks import Lengths, in_zone, is_date, local_zone, typical, wall_time
from ltddm.forecast.forecaster import Forecaster
from ltddm.forecast.outlets import resume
from ltddm.forecast.results import ALARMS
from ltddm.forecast.watch import judged_at
from ltddm.io import Schema, read_switches

_LIKELY = 0.5
_BRISK = 30  # seconds: times are shown to the millisecond if a stream is quicker than this


@dataclass(frozen=True)
class Question:
    """What `forecast` was asked, and its table for each sort of input."""

    file: Path
    now: float | str | None
    coverage: float | None
    holidays: str | None
    lengths: Lengths
    reading: dict[str, Any]
    plot: Path | None

    def _resume(self, state: Path | None, **more: Any) -> tuple[Forecaster, dict[str, Any]]:
        return resume(state, coverage=self.coverage, holidays=self.holidays, **more)

    def of_log(self, model: Any = None, schema: Any = None) -> tuple[pd.DataFrame, Any]:
        """Each stream's status and backtest, and the time at which they are judged."""
        forecaster = self._resume(None, model=model, n_jobs=-1)[0]
        local = {"zone": local_zone()} if self.now == "now" and not model else {}
        log = read_switches(self.file, schema=schema, **local | self.reading)
        if (events := log.switches()).empty:
            raise BadValue(f"{self.file} has no events")
        events["time"] = in_zone(pd.Index(events["time"]), local_zone()).array
        like, moment = typical(events["time"]), None
        if self.now is not None:
            moment = _moment(self.now, like)
            if (events := events[events["time"] <= moment]).empty:
                raise BadValue(f"--now is before the first event of {self.file}")
        elif log.sampled is not None and log.sampled[-1] > events["time"].max():
            moment = log.sampled[-1]

        self.lengths.apply(forecaster, like, events["time"].min(), self.reading.get("zone"))
        intervals = backtest.backtest(forecaster, events)
        at: Any = forecaster.latest if moment is None else moment  # no wild line moves `latest`
        status = forecaster.status(at).drop(columns="out_of_order")
        if log.off is not None:  # the reader has already joined repeated states
            status = status.drop(columns="duplicates")
        if self.plot:
            from ltddm.plots.backtest import draw

            draw(intervals, status, at, self.plot)
        table = status.join(backtest.errors(intervals), on="stream")
        return table.assign(alarms=table["alarms"].fillna(0).astype(int)), at

    def of_state(self) -> pd.DataFrame:
        forecaster, memory = self._resume(self.file)
        if (then := judged_at(forecaster, memory)) is None:
            raise BadValue(f"{self.file} has learned no events yet")
        like = then if forecaster.latest is None else forecaster.latest
        at = then if self.now is None else _moment(self.now, like)
        self.lengths.apply(forecaster, like, like)
        note(f"As of {at.isoformat(' ', 'seconds') if hasattr(at, 'tzinfo') else round(at, 3)}.")
        return forecaster.status(at)

    def of_network(
        self,
        path: Path,
        known: Path | None,
        within: float | str | None,
        horizon: float | str | None,
        only: tuple[str, ...] | None,
        count: bool,
    ) -> pd.DataFrame:
        """The network's own table, with the statuses of `watch --model` if any option asks."""
        from ltddm.cli.models import load_network, read_for
        from ltddm.plots.forecasts import plot_counts, plot_forecast

        model, status, at = load_network(path, known, self.reading), None, None
        inputs, lengths = model.fitted_.inputs, self.lengths
        judged = lengths.expected or lengths.grace or lengths.min_grace
        # A live log is often short, so a stream that it lacks has had no events.
        data = read_for(model, self.file, self.reading, allow_silent=True)
        cases = data.first.events.id is not None and not model.fitted_.core.has_rates
        if cases or count:
            if lengths != Lengths():
                raise BadValue(
                    f"{'counts' if count else 'cases'} have no status, so --grace, --min-grace, "
                    "--expect and --min-gap would be ignored: leave them out"
                )
            at = None if self.now is None else _moment(self.now, data.first.events.start)
        elif self.now is not None or judged:
            schema = Schema.from_json(inputs.schema) if inputs.schema else None
            status, at = replace(self, plot=None).of_log(None if inputs.stimuli else model, schema)
        elif lengths.min_gap is not None:
            raise BadValue(
                "with --model, --min-gap bears only on the statuses: add --now for those"
            )
        asked: Any = {"stimuli": data.stimuli}
        asked |= {} if self.coverage is None else {"coverage": self.coverage}
        if count:
            assert within is not None
            table = model.count(data.events, within, at, only, **asked)
        elif cases and only is None and horizon is None:
            table = _by_urgency(model.outlook(data.events, at, within, **asked))
        else:
            table = model.forecast(data.events, at, within, horizon, streams=only, **asked)
        if self.plot:
            events, stimuli = data.first.events, data.first.stimuli
            draw: Any = plot_counts if count else plot_forecast
            draw(model, events, within, streams=only, until=at, stimuli=stimuli, path=self.plot)
        table = data.labelled(table)
        if status is None:
            return table
        return table.merge(status[["stream", "status"]], "left" if only else "outer")


def _by_urgency(cases: pd.DataFrame) -> pd.DataFrame:
    """Open cases come first, by when they are next due. One that has ended has nothing next."""
    going = cases["ended"] < _LIKELY
    cases = cases.assign(
        **{name: cases[name].where(going) for name in ("next_stream", "next_time")}
    )
    cases = cases.drop(columns="chance") if cases["chance"].isna().all() else cases
    return cases.sort_values(["next_time", "ended"], kind="stable")


def _moment(now: float | str, like: Any) -> Any:
    """`--now` as a time of the same sort as another. If it has no zone, it is in the other's."""
    if now == "now":
        if not is_date(like):
            raise BadValue("the file's times are not Unix times, so --now needs a number")
        return wall_time(like)
    moment = as_times([now], "--now's times", getattr(like, "tzinfo", None))
    if describe(moment) != (sort := describe(pd.Index([like]))):
        raise BadValue(f"the file's times are {sort}, so --now must be one too, not {now}")
    return moment[0]


def for_people(table: pd.DataFrame) -> pd.DataFrame:
    """Fewer digits and columns, to fit a terminal, and the alarms first."""
    table = table.sort_values("status", key=lambda status: ~status.isin(ALARMS), kind="stable")
    table = table.round({"error_pct": 1, "in_band_pct": 0})
    table = table.drop(columns=["duplicates", "out_of_order", "plain_error"], errors="ignore")
    for name in ("earliest", "latest"):
        table[name] = (table[name] - table["predicted"]).abs()
    shortest = (table["predicted"] - table["last"]).min()
    times = ["last", "predicted", "deadline"]
    if table["last"].dtype.kind == "M":
        unit = "ms" if shortest < pd.Timedelta(seconds=_BRISK) else "s"
        table[times] = table[times].apply(lambda time: time.dt.tz_localize(None).dt.round(unit))
        if "error" in table:
            table["error"] = pd.to_timedelta(table["error"], "s")
    else:  # a large time must still show a hundredth of an interval
        places = max(0, 2 - math.floor(math.log10(shortest))) if shortest > 0 else 3
        table[times] = table[times].map(f"{{:.{places}f}}".format, na_action="ignore")
    table = table.rename(columns={"earliest": "band -", "latest": "band +"})
    return table.rename(columns={"error_pct": "error %", "in_band_pct": "in band %"})
