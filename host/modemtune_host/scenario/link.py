"""A scenario for one link."""

from collections.abc import Sequence
from functools import cached_property
from math import gcd
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from modemtune.link import POLICIES, LinkTuner
from modemtune_host.scenario.channel import Measured, Stretch, stretch_of
from modemtune_host.scenario.modem import Mode, Modem, ObjectiveSection, SchemesSection
from modemtune_host.scenario.section import MAX_STEPS, Section, Share, as_list
from modemtune_host.sim import channels
from modemtune_host.sim.channels import Link
from modemtune_host.sim.physics import Floats
from modemtune_host.spelling import unknown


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


_Stretch = Annotated[Stretch, PlainValidator(lambda table, info: stretch_of(table, info.context))]


class LinkFile(Section):
    name: str = ""
    schemes: SchemesSection | None = None
    objective: ObjectiveSection = ObjectiveSection()
    tuner: TunerSection = TunerSection()
    channel: Annotated[list[_Stretch], BeforeValidator(as_list)] = Field(default=[])
    feedback: FeedbackSection = FeedbackSection()


class LinkScenario:
    """A modem, an objective and a channel. The channel's files are read when it is first needed."""

    def __init__(self, file: LinkFile, name: str) -> None:
        self.name = name
        self._file = file
        self._modem = _modem(file)
        self.schemes = self._modem.schemes
        self.packets = sum(stretch.packets for stretch in file.channel)
        if self.packets > MAX_STEPS:
            raise ValueError(
                f"channel: {self.packets:,} packets in all; the limit is {MAX_STEPS:,}"
            )
        self.tuner_options: dict[str, Any] = file.tuner.model_dump(exclude_unset=True)
        if file.objective.min_delivery:
            self.tuner_options["min_delivery_milli"] = round(1000 * file.objective.min_delivery)
        LinkTuner(self.schemes, **self.tuner_options)  # refuse now what a board would refuse

    @property
    def names(self) -> list[str]:
        return self._modem.names

    @cached_property
    def _stages(self) -> list[list[Floats]]:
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
        timeline: list[Floats] = []
        for stages, stretch in zip(self._stages, self._file.channel, strict=True):
            timeline += stretch.timeline(stages, rng)
        changes = [i for i in range(1, self.packets) if timeline[i] is not timeline[i - 1]]
        length = gcd(self.packets, *changes)
        return self.over(timeline[::length], length)

    def over(self, phases: Sequence[Floats], packets_per_phase: int = 1) -> Link:
        """Return the link of this modem, objective and feedback over another channel."""
        feedback = self._file.feedback
        return Link(
            self.schemes,
            phases,
            packets_per_phase,
            feedback.delay_packets,
            feedback.loss,
            feedback.batch_packets,
            min_delivery=self._file.objective.min_delivery,
            names=self.names,
        )


def _modem(file: LinkFile) -> Modem:
    """Return the file's schemes or, where it has none, the rows of its first delivery table."""
    section = file.schemes
    if section is None:
        tables = [s for s in file.channel if isinstance(s, Measured) and s.file]
        if not tables:
            raise ValueError("a scenario needs [schemes] for a link, or [network] for IRSA")
        link = channels.measured(str(tables[0].file), tables[0].range_m)
        modes = [
            Mode(name=name, rate_bps=link.schemes.rate(i)) for i, name in enumerate(link.names)
        ]
        section = SchemesSection(modes=modes)
    if file.objective.maximise == "bits-per-joule" and not (
        section.modes and "power_mw" in section.modes[0].model_fields_set
    ):
        raise ValueError("objective: bits-per-joule needs a power_mw for each of schemes.modes")
    return section.modem(file.objective.objective())
