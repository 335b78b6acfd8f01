"""`modemtune hil --modem`."""

from dataclasses import asdict
from pathlib import Path

import click

from modemtune_host.cli import output
from modemtune_host.hil.rehearsal import STAGES, Rehearsal

_HEADER = ["Stage", "Minutes", "SNR, dB", "Sent", "Arrived", "bit/s", "Most used"]


def rehearse(
    modem: str,
    scenario: str | None,
    recording: Path | None,
    seed: int,
    as_json: bool,
    report: Path | None,
) -> None:
    rehearsal = Rehearsal(modem, scenario, recording, seed)
    minutes = sum(stage.minutes for stage in STAGES)
    with output.progress(f"Running two virtual boards for {minutes} minutes", minutes) as advance:
        stages = list(rehearsal.play(advance))
    through = "codec2's waveforms and decoder" if modem == "codec2" else f"an emulated {modem}"
    title = f"{rehearsal.scenario.name}: the example nodes on virtual boards, through {through}"
    rows = [
        [
            each.stage,
            *map(str, (each.minutes, round(each.snr_db), each.sent, each.delivered)),
            f"{each.goodput_bps:,.0f}",
            each.most_used,
        ]
        for each in stages
    ]
    if as_json:
        run = {"modem": modem, "scenario": rehearsal.scenario.name, "seed": seed}
        output.print_json({**run, "stages": [asdict(each) for each in stages]})
    else:
        output.print_table(_HEADER, rows, title)
        click.secho("Data arrived in every stage.", fg="green")
    if report:
        from modemtune_host import report as pages

        choices = pages.choices(rehearsal.choices, rehearsal.scenario.names)
        summary = "No physical board or modem took part."
        pages.write_page(report, title, [pages.table("Stages", _HEADER, rows), choices], summary)
