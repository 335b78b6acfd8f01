"""A scenario for one link."""

from collections.abc import Sequence
from functools import cached_property
from math import gcd
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from modemtune.link import POLICIES, LinkTuner
from modemtune.session.terms import Terms
from modemtune_host.names.spelling import unknown
from modemtune_host.scenario.channel import Measured, Stage, Stretch, stretch_of
from modemtune_host.scenario.ends import LinkSection, Sleeper
from modemtune_host.scenario.modem import Mode, Modem, ObjectiveSection, SchemesSection
from modemtune_host.scenario.section import MAX_SECONDS, MAX_STEPS, Section, Share, as_list
from modemtune_host.sim.ends.passage import Deployment
from modemtune_host.sim.link.channels import Link
from modemtune_host.sim.link.physics import Floats

_MOST_STEPS_BY_THE_CLOCK = 50_000


class TunerSection(Section):
    """LinkTuner's own arguments, which it checks. Only those in the file are passed on."""

    policy: str = "default"
    delay_spread_us: int = 0
    coherence_us: int = 0
    epsilon_milli: int = 0
    z_milli: int = 0
    beta_milli: int = 0
    slope_milli: int = 0
    learning_rate: int = 0

    @model_validator(mode="after")
    def _known_policy(self) -> Self:
        if self.policy not in POLICIES:
            raise unknown("policy", self.policy, POLICIES)
        return self


class FeedbackSection(Section):
    delay_packets: int = Field(default=0, ge=0, le=MAX_STEPS)
    batch_packets: int = Field(default=1, ge=1, le=65_535)
    loss: Share = 0


class ReportsSection(Section):
    """With this table, the receiver reports an SNR."""

    measures: Literal["snr", "sinr"] = "snr"
    bias_db: float = Field(default=0, ge=-100, le=100)
    error_db: float = Field(default=1.5, ge=0, le=30)
    limit_db: float = Field(default=100, ge=-100, le=100)
    of_lost_packets: Share = 0.7


class TrafficSection(Section):
    burst_packets: int = Field(default=1, ge=1, le=MAX_STEPS)
    pause_s: Annotated[
        list[Annotated[float, Field(ge=0, le=MAX_SECONDS)]],
        BeforeValidator(as_list),
        Field(min_length=1, max_length=2),
    ]
    sleeps: Annotated[list[Sleeper], BeforeValidator(as_list)] = Field(default=[])


_Stretch = Annotated[Stretch, PlainValidator(lambda table, info: stretch_of(table, info.context))]


class LinkFile(Section):
    name: str = ""
    schemes: SchemesSection | None = None
    objective: ObjectiveSection = ObjectiveSection()
    tuner: TunerSection = TunerSection()
    link: LinkSection = LinkSection()
    channel: Annotated[list[_Stretch], BeforeValidator(as_list)] = Field(default=[])
    feedback: FeedbackSection = FeedbackSection()
    reports: ReportsSection | None = None
    traffic: TrafficSection | None = None

    @model_validator(mode="after")
    def _one_clock(self) -> Self:
        if len({bool(stretch.seconds) for stretch in self.channel}) > 1:
            raise ValueError("channel: give seconds for every stretch or for none")
        if not self.reports and any(stretch.reported_snr_db for stretch in self.channel):
            raise ValueError("channel: reported_snr_db needs a [reports] table, which may be empty")
        return self


class LinkScenario:
    """A modem, an objective and a channel. The channel's files are read when it is first needed."""

    def __init__(self, file: LinkFile, name: str) -> None:
        self.name = name
        self._file = file
        self._modem = _modem(file)
        self.schemes = self._modem.schemes
        self.rates = self._modem.rates
        seconds = sum(stretch.seconds for stretch in file.channel)
        self._step_s = -(-seconds // _MOST_STEPS_BY_THE_CLOCK)  # 0 where time passes by the packet
        self._steps = sum(stretch.steps(self._step_s) for stretch in file.channel)
        if self._steps > MAX_STEPS:
            raise ValueError(f"channel: {self._steps:,} packets in all; the limit is {MAX_STEPS:,}")
        self.tuner_options: dict[str, Any] = file.tuner.model_dump(exclude_unset=True)
        if file.objective.min_delivery:
            self.tuner_options["min_delivery_milli"] = round(1000 * file.objective.min_delivery)
        LinkTuner(self.schemes, **self.tuner_options)  # refuse now what a board would refuse
        self.link_settings = file.link.settings(self._modem)
        if file.link.silence_ms is not None:
            Terms(self.schemes, 0, file.link.round_trip_ms, file.link.silence_ms)

    @property
    def deployment(self) -> Deployment:
        link, traffic = self._file.link, self._file.traffic
        return Deployment(
            self.link_settings["safe"],
            link.round_trip_ms,
            link.announces(),
            link.silence_ms,
            self._file.feedback.loss,
            tuple(traffic.sleeps) if traffic else (),
        )

    @cached_property
    def packets(self) -> int:
        """The length of a run or, by the clock, the most packets that could fit in it."""
        if not self._step_s:
            return self._steps
        blank = [np.zeros(len(self.schemes))]
        return self.over(blank, seconds_per_phase=self._steps * self._step_s).packets

    @property
    def names(self) -> list[str]:
        return self._modem.names

    @property
    def files(self) -> list[Path]:
        """Those that its channel reads."""
        named = (getattr(stretch, "file", None) for stretch in self._file.channel)
        return [file.resolve() for file in named if file]

    def modem_settings(self) -> dict[str, Any]:
        """Return a copy of its tables, but for the channel and the reports and traffic on it."""
        modes = zip(self.names, self.rates, strict=True)
        listed = {"schemes": {"modes": [{"name": name, "rate_bps": rate} for name, rate in modes]}}
        left_out = {"channel", "reports", "traffic"}
        return listed | self._file.model_dump(exclude_unset=True, exclude=left_out)

    @cached_property
    def _stages(self) -> list[list[Stage]]:
        if not self._file.channel:
            raise ValueError(f"{self.name} has no [channel] to run on")
        stages = []
        for number, stretch in enumerate(self._file.channel, 1):
            try:
                stages.append(stretch.stages(self._modem))
            except ValueError as error:
                raise ValueError(f"channel[{number}], {stretch.model!r}: {error}") from None
        return stages

    def link(self, seed: int = 0) -> Link:
        """Return the link. The seed matters only to a channel that wanders."""
        rng = np.random.default_rng([seed, 1])
        phases: list[Floats] = []
        snr_db: list[Floats] = []
        for stages, stretch in zip(self._stages, self._file.channel, strict=True):
            timeline = stretch.timeline(stages, self._step_s, rng)
            phases += [stage.delivery for stage in timeline]
            snr_db += self._reported(stretch, timeline)
        changes = [
            step
            for rows in (phases, snr_db)
            for step in range(1, len(rows))
            if rows[step] is not rows[step - 1]
        ]
        length = gcd(self._steps, *changes)
        clock = {"seconds_per_phase": length * self._step_s, "snr_db": snr_db[::length]}
        return self.over(phases[::length], length, **clock)

    def _reported(self, stretch: Stretch, timeline: list[Stage]) -> list[Floats]:
        """Return what the receiver reports at each step, on average."""
        reports = self._file.reports
        if not reports:
            return []
        levels = [
            stage.sinr_db if reports.measures == "sinr" else stage.snr_db for stage in timeline
        ]
        if stretch.reported_snr_db:
            levels = list(stretch.reported(self._modem, self._step_s))
        unheard = np.full(len(self.schemes), np.nan)
        distinct = {id(level): unheard if level is None else level for level in levels}
        biased = {key: level + reports.bias_db for key, level in distinct.items()}
        return [biased[id(level)] for level in levels]

    def over(self, phases: Sequence[Floats], packets_per_phase: int = 1, **more: Any) -> Link:
        """Return the link of this modem, objective, feedback and traffic over another channel."""
        feedback, reports, traffic = self._file.feedback, self._file.reports, self._file.traffic
        if reports:
            more["report_error_db"], more["report_limit_db"] = reports.error_db, reports.limit_db
            more["reported_losses"] = reports.of_lost_packets
        if traffic:
            more["burst"] = traffic.burst_packets
            more["pause_s"] = min(traffic.pause_s), max(traffic.pause_s)
        return Link(
            self.schemes,
            phases,
            packets_per_phase,
            feedback.delay_packets,
            feedback.loss,
            feedback.batch_packets,
            min_delivery=self._file.objective.min_delivery,
            names=self.names,
            **more,
        )


def _modem(file: LinkFile) -> Modem:
    """Return the file's schemes or, where it has none, the rows of its first delivery table."""
    section = file.schemes
    if section is None:
        tables = [s for s in file.channel if isinstance(s, Measured) and s.file]
        if not tables:
            raise ValueError("a scenario needs [schemes] for a link, or [network] for IRSA")
        from modemtune_host.scenario.measurements import steady_link  # slow to import

        link = steady_link(str(tables[0].file), tables[0].range_m)
        modes = [
            Mode(name=name, rate_bps=link.schemes.rate(i)) for i, name in enumerate(link.names)
        ]
        section = SchemesSection(modes=modes)
    if file.objective.maximise == "bits-per-joule" and not (
        section.modes and "power_mw" in section.modes[0].model_fields_set
    ):
        raise ValueError("objective: bits-per-joule needs a power_mw for each of schemes.modes")
    return section.modem(file.objective)
