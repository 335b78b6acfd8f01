"""Each mechanism of the default policies earns its place, and their constants can be refitted."""

import importlib.util
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from modemtune_host.bench import ablate, fast, fitting
from modemtune_host.sim import loop, rivals
from modemtune_host.sim.link import catalogue, families
from modemtune_host.sim.link.channels import Link

TOGETHER = defaultdict(list)  # those that can share their links, and their runs with nothing off
for name, mechanism in ablate.MECHANISMS.items():
    if "irsa." not in name:
        TOGETHER[mechanism.witness].append(name)


@pytest.mark.parametrize("family", TOGETHER)
def test_goodput_falls_without(family, tmp_path):
    """One that earns a point or two may need more runs to show it. One that is gone earns 0."""
    gains = {name: [] for name in TOGETHER[family]}
    for seeds in pairwise((0, 5, 12, 30, 55, 100)):
        if gains:
            variants = [{}, *(ablate.MECHANISMS[name].off for name in gains)]
            shares = fast.shares([(family, seed) for seed in range(*seeds)], variants, tmp_path)
            for name, without in zip(list(gains), shares.T[1:], strict=True):
                gains[name] += list(shares[:, 0] - without)
                if np.mean(sorted(gains[name])[1:-1]) > 0.001:  # one run must not decide it
                    del gains[name]
    assert list(gains) == []


def test_the_command_s_rows_give_what_a_link_mechanism_earns():
    (row,) = ablate.measure(ablate.trials(["table.jumps"], []), 4)
    assert (row["family"], row["gain"]["mean"] > 0.01) == ("fades", True)


@pytest.mark.parametrize(
    ("name", "runs"),
    [
        ("receivers", 2), ("change-alarm", 4), ("scatter", 16), ("matching", 12), ("wandering", 12),
        ("shared-bias", 24), ("trials", 6),
    ],
)  # fmt: skip
def test_utility_falls_without(name, runs):
    """The other four need many networks to show. test_irsa_never_stuck.py has a case for each."""
    (row,) = ablate.measure(ablate.trials([f"irsa.{name}"], []), runs)
    assert row["gain"]["mean"] > 0.0003


def test_the_fast_loop_scores_as_the_ordinary_one(tmp_path):
    """Their packets' luck differs, so a channel that leaves nothing to luck is compared."""
    link, _ = families.drawn("clearing", catalogue.FAMILIES["clearing"], 0)
    link = Link(link.schemes, [1.0 * (phase > 0) for phase in link.phases], 200)
    fast.store(link, tmp_path / "link")
    trace = loop.run(rivals.make("default", link.schemes, 3), link.world(3), link.packets)
    assert fast.play([(tmp_path / "link", 3)], [{}])[0, 0] == pytest.approx(trace.share)


def tool(name):
    spec = importlib.util.spec_from_file_location(
        name, Path(__file__).parents[2] / f"tools/{name}.py"
    )
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.mark.parametrize(("name", "most"), [("fit_link", 50), ("fit_irsa", 66)])
def test_the_constants_are_few_and_each_has_a_unit(name, most):
    modules = tool(name).MODULES
    texts = [fitting.source(module).read_text() for module in modules]
    assignments = [line for text in texts for line in text.splitlines() if " = " in line]
    assert len(assignments) == len(fitting.constants(modules)) <= most


@pytest.mark.parametrize(
    ("name", "constant", "spoiled", "arguments"),
    [
        ("fit_link", "RESTLESS", 4000, "RESTLESS --family swell --steps 3"),
        ("fit_irsa", "WANDER", 30, "model WANDER --effort 1"),
        ("fit_irsa", "SHIFT_ALARM", 3000, "policy SHIFT_ALARM --on small --steps 3"),
    ],
)
def test_a_fitter_mends_a_bad_constant_and_rewrites_it(
    name, constant, spoiled, arguments, tmp_path, monkeypatch
):
    fitter = tool(name)
    for module in fitter.MODULES:
        text = fitting.source(module).read_text()
        (tmp_path / module).write_text(fitting.rewritten(text, {constant: spoiled}))
    monkeypatch.setattr(fitting, "source", tmp_path.joinpath)
    before = fitting.constants(fitter.MODULES)
    result = CliRunner().invoke(fitter.main, arguments.split())
    assert result.exit_code == 0, result.output
    (changed,) = set(fitting.constants(fitter.MODULES)) - set(before)
    assert changed.name == constant
    assert changed.value > spoiled
