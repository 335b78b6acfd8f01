from html.parser import HTMLParser

import numpy as np
import pytest

from modemtune.schemes import ofdm_grid, rate_table
from modemtune_host import report

AWKWARD = ["</svg><script>x</script>", r"$\frac{$", "_a & {{ 7 }}", "漢字"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.links = [], [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for key, value in attrs if key.endswith(("href", "src"))]

    def handle_data(self, data):
        self.texts.append(data)


def written(tmp_path, *sections, title="Title"):
    report.write_page(tmp_path / "page.html", title, sections, title, {title: title})
    return Page(tmp_path / "page.html")


CURVES = dict.fromkeys(AWKWARD, np.arange(5.0))
CHOSEN = np.arange(40) % 4
SECTIONS = {
    "table": lambda: report.table("t", AWKWARD, [AWKWARD]),
    "list": lambda: report.Section("t", items=AWKWARD),
    "goodput": lambda: report.goodput(CURVES, np.full(5, 4)),
    "regret": lambda: report.regret(CURVES, np.full(5, 4)),
    "region": lambda: report.viable_region(rate_table([4, 3, 2, 1]), [1] * 4, [1] * 4, AWKWARD),
    "choices": lambda: report.choices(CHOSEN, AWKWARD),
    "counts": lambda: report.choice_counts(dict.fromkeys(AWKWARD, (1, 2, 3, 4)), AWKWARD),
    "deliveries": lambda: report.deliveries(np.arange(40.0), CHOSEN, CHOSEN > 1, AWKWARD),
    "time": lambda: report.decision_time(CURVES, AWKWARD[0]),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("build", SECTIONS.values(), ids=SECTIONS)
def test_names_stay_text_and_the_page_needs_no_other_file(tmp_path, build):
    page = written(tmp_path, build(), title=AWKWARD[0])
    assert "script" not in page.tags
    for name in AWKWARD[1:]:
        assert any(text.startswith(name) for text in page.texts)
    assert all(link.startswith(("#", "data:")) for link in page.links)


def test_regret_is_counted_in_steps_and_a_long_run_is_thinned():
    earned = np.full((3, 100_000), 75.0)
    (line,) = report.regret({"a": earned}, np.full(100_000, 100), span=200_000).figure.axes[0].lines
    assert line.get_xydata()[-1].tolist() == [200_000, 50_000]
    assert len(line.get_xdata()) < 300


def test_the_learned_region_is_outlined_on_sorted_axes():
    schemes = ofdm_grid([512, 128, 256], [64, 16], 25_000)
    learned = [schemes.ofdm(scheme) == (512, 16) for scheme in range(6)]
    true = [schemes.ofdm(scheme) == (128, 64) for scheme in range(6)]
    axes = report.viable_region(schemes, learned, true, [""] * 6).figure.axes[0]
    corners = np.concatenate(axes.collections[0].get_segments())
    assert (corners.min(axis=0).tolist(), corners.max(axis=0).tolist()) == ([1.5, -0.5], [2.5, 0.5])
    assert axes.images[0].get_array().tolist() == [[0, 0, 0], [1, 0, 0]]
    assert axes.lines[0].get_xydata().tolist() == [[0, 1]]


def test_rarely_chosen_schemes_share_a_row():
    chosen = np.concatenate([np.arange(100), np.full(100, 7)])
    axes = report.choices(chosen, [f"s{i}" for i in range(100)]).figure.axes[0]
    labels = [label.get_text() for label in axes.get_yticklabels()]
    assert "s7 (50.5%)" in labels
    assert labels[-1] == "88 others (44.0%)"


@pytest.mark.filterwarnings("error")
def test_one_step_on_a_dead_link_can_be_drawn(tmp_path):
    dead = {"a": [0]}
    page = written(
        tmp_path,
        report.goodput(dead, [0]),
        report.regret(dead, [0]),
        report.viable_region(ofdm_grid([64], [0], 1000), [0], [0], ["x"]),
        report.choices([0], ["x"]),
        report.decision_time({"a": 0}, "a board"),
    )
    assert page.tags.count("svg") == 5


@pytest.mark.filterwarnings("error")
def test_each_mode_of_a_grid_gets_a_panel_of_a_fair_size(tmp_path):
    schemes = ofdm_grid([128, 256], [16, 64], 25_000, [(bits, 500, 1000) for bits in (1, 2, 3, 4)])
    section = report.viable_region(schemes, np.arange(16) < 6, np.arange(16) < 7, [""] * 16)
    written(tmp_path, section)
    assert [axes.get_position().width > 0.3 for axes in section.figure.axes[:4]] == [True] * 4


@pytest.mark.parametrize("plot", [report.goodput, report.regret])
def test_a_legend_is_in_the_part_of_a_plot_that_a_phone_shows(tmp_path, plot):
    names = "default", "olla-bold", "latent-thompson", "thompson-forgetful", "minstrel-like", "olla"
    section = plot(dict.fromkeys(names, np.arange(5.0)), np.full(5, 4), step="second")
    written(tmp_path, section)
    figure = section.figure
    figure.draw_without_rendering()
    assert figure.legends[0].get_window_extent().x1 < 0.65 * figure.bbox.width
    assert figure.axes[0].get_xlabel() == "Time (s)"


def test_no_cell_is_labelled_as_never_chosen():
    (axes,) = report.choice_counts({"a": (1, 199)}, ["x", "y"]).figure.axes
    assert "0%" not in [text.get_text() for text in axes.texts]
