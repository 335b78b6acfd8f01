"""Each mechanism of the default link policy earns its place, and its constants can be refitted."""

import importlib.util
from pathlib import Path

import pytest
from click.testing import CliRunner

from modemtune_host.bench import ablate, fast
from modemtune_host.sim import catalogue, families, loop, rivals
from modemtune_host.sim.channels import Link

# Mechanisms that earn a point or two need more runs to show it.
RUNS = {
    "failures-outlast-pauses": 100,
    "table.ceiling-learned": 100,
    "grid.climb": 30,
    "grid.forgetting": 30,
    "grid.spare": 30,
    "pooled-prior": 30,
}


@pytest.mark.parametrize("name", ablate.MECHANISMS)
def test_goodput_falls_without(name):
    (row,) = ablate.measure(ablate.trials([name], []), RUNS.get(name, 8))
    assert row["gain"]["mean"] > 0.001


def test_the_fast_loop_scores_as_the_ordinary_one(tmp_path):
    """Their packets' luck differs, so a channel that leaves nothing to luck is compared."""
    link, _ = families.drawn("clearing", catalogue.FAMILIES["clearing"], 0)
    link = Link(link.schemes, [1.0 * (phase > 0) for phase in link.phases], 200)
    fast.store(link, tmp_path / "link")
    trace = loop.run(rivals.make("default", link.schemes, 3), link.world(3), link.packets)
    assert fast.play([(tmp_path / "link", 3)], [{}])[0, 0] == pytest.approx(trace.share)


@pytest.fixture
def fitter():
    path = Path(__file__).parents[2] / "tools" / "fit_link.py"
    spec = importlib.util.spec_from_file_location("fit_link", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_there_are_at_most_50_constants_and_each_has_a_unit(fitter):
    texts = [fitter.source(module).read_text() for module in fitter.MODULES]
    assignments = [line for text in texts for line in text.splitlines() if " = " in line]
    assert len(assignments) == len(fitter.constants()) <= 50


def test_the_fitter_mends_a_bad_constant_and_rewrites_it(fitter, tmp_path, monkeypatch):
    for module in fitter.MODULES:
        text = fitter.source(module).read_text()
        (tmp_path / module).write_text(fitter.rewritten(text, {"RESTLESS": 500}))
    monkeypatch.setattr(fitter, "source", tmp_path.joinpath)
    before = fitter.constants()
    result = CliRunner().invoke(fitter.main, ["RESTLESS", "--family", "swell", "--steps", "3"])
    assert result.exit_code == 0, result.output
    (changed,) = set(fitter.constants()) - set(before)
    assert changed.name == "RESTLESS"
    assert changed.value > 500
