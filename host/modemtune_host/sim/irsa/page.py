"""The HTML page of a comparison of IRSA policies."""

from pathlib import Path

from modemtune_host import report
from modemtune_host.sim.compare import Comparison
from modemtune_host.sim.irsa import compare as irsa_compare
from modemtune_host.sim.irsa.network import Network


def write_page(path: Path, title: str, comparison: Comparison, network: Network) -> None:
    policies = comparison.policies
    name, subject = next(iter(policies.items()))
    names = irsa_compare.arm_names(network)
    earned = {policy: summary.earned for policy, summary in policies.items()}
    counts = {p: [s.choices[arm] for arm in range(len(names))] for p, s in policies.items()}
    times = {policy: 1e6 * summary.seconds for policy, summary in policies.items()}
    summary = (
        f"Simulated, in {len(comparison.seeds)} runs of {comparison.steps:,} frames of"
        f" {network.slots:,} slots. The curves are means over runs."
    )
    facts = {
        f"Utility of {name}": f"{subject.reward.mean:.3f}",
        "Best possible": f"{subject.possible.mean():.3f}",
        f"Regret of {name}": f"{subject.total_regret:.1f}",
    }
    optima = [
        [str(number), best["name"], f"{best['utility']:.3f}"]
        for number, best in enumerate(irsa_compare.optima(network), 1)
    ]
    explained = (
        f"{report.IRSA_TERMS} Regret is the utility lost to the best strategy over the whole run."
        " ± is a 95% interval."
    )
    whose = f"the {name} policy, in its first run"
    sections = [
        report.table("Policies", *irsa_compare.table(comparison, network), explained),
        report.table("The best strategy", ["Phase", "Strategy", "Utility"], optima),
        report.goodput(earned, subject.possible, unit="", step="frame", quantity="Utility"),
        report.regret(earned, subject.possible, step="frame", unit="utility"),
        report.choices(subject.first.choices, names, "frame", "Strategies", whose=whose),
        report.choice_counts(counts, names, noun="Strategies"),
        report.decision_time(times, "this computer, in CPython"),
    ]
    report.write_page(path, title, sections, summary, facts)
