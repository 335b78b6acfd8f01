import json
from datetime import datetime, timedelta

import numpy as np
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from modemtune_host.tables import Kind, files, read_table

LOG = {"time_s": Kind.SECONDS, "rate_bps": Kind.RATE, "delivered": Kind.SUCCESSES}
CLEAN = "time_s,rate_bps,delivered\n0,80,1\n0.25,5120,0\n1200.5,10240,1\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "log.csv"

    def read(content, required=LOG, optional=None, **more):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, required, optional, **more)

    return read


def stamped(*stamps):
    rows = zip(stamps, (80, 5120, 10240), (1, 0, 1), strict=False)
    return "time_s;rate_bps;delivered\n" + "".join(f"{a};{b};{c}\n" for a, b, c in rows)


ROWS = [(0, 80, True), (0.25, 5120, False), (1200.5, 10240, True)]
RECORDS = [dict(zip(LOG, row, strict=True)) for row in ROWS]
SAME_AS_CLEAN = {
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": ("Essai à 4 °C\n" + CLEAN).encode("cp1252"),
    "usual names": CLEAN.replace("time_s,rate_bps,delivered", "timestamp,bitrate,crc_ok"),
    "own name first": CLEAN.replace("\n", ",7\n").replace(",7", ",rate", 1),
    "units in the header": "Time (ms),Rate (kbit/s),ok\n0,0.08,1\n250,5.120,0\n1200500,10.24,1",
    "units in cells": stamped("0 s", "250ms", "1200.5 s").replace("5120", "5.12 kbit/s"),
    "epoch milliseconds": stamped(1709337598000, 1709337598250, 1709338798500),
    "quoted thousands": CLEAN.replace("5120", '"5,120"').replace("10240", '"10,240"'),
    "commented rows": CLEAN + '#1300,80,1\n  # 1,"2\n"#1400",80,1\n',
    "columns in a comment": "# time_s,rate_bps,delivered\n" + CLEAN,
    "verdicts": CLEAN.replace(",1\n", ",OK\n").replace(",0\n", ",lost\n"),
    "JSON": json.dumps(RECORDS, indent=2),
    "JSON in an object": json.dumps({"site": "pier", "tags": [1], "packets": RECORDS}),
    "JSON by column": json.dumps(dict(zip(LOG, zip(*ROWS, strict=True), strict=True))),
    "JSON Lines": "# day 2\n" + "\n\n".join(map(json.dumps, RECORDS)),
    "JSON beside other records": json.dumps({"notes": [{"a": 1}] * 4, "packets": RECORDS}),
    "JSON by column beside records": json.dumps(
        {"notes": [{"a": 1}]} | dict(zip(LOG, zip(*ROWS, strict=True), strict=True))
    ),
    "JSON from pandas": json.dumps({k: dict(enumerate(r[k] for r in RECORDS)) for k in LOG}),
    "JSON with a comment": json.dumps(RECORDS).replace("[", "[\n# day 2\n"),
    "JSON with raw bytes": json.dumps([r | {"raw": "\udcff\ud83d \U0001f30a"} for r in RECORDS]),
    "loud comments": CLEAN + "#TODO!\n#WHY? no idea\n",
    "more columns in a comment": "# time_s,rate_bps,delivered,snr_db\n" + CLEAN,
    "received and decoded": CLEAN.replace("\n", ",1\n").replace("delivered,1", "decoded,received"),
    "UTC and an offset": stamped(
        "2024-03-31 01:50 UTC+01:00", "2024-03-31 00:50:00.25 UTC", "2024-03-31 03:10:00.5 GMT+2"
    ),
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "decimal commas": EUROPEAN,
    "quoted decimal commas": CLEAN.replace("0.25", '"0,25"').replace("1200.5", '"1200,5"'),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows": CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "header case": CLEAN.replace("time_s,rate_bps,delivered", " Time (s) ,RATE BPS,Delivered"),
    "header as a comment": "# " + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "titles": 'Sea trial, day 2\n"Columns: time_s rate_bps delivered\n\n' + EUROPEAN,
    "Excel's hint": "sep=;\n" + EUROPEAN,
    "comment": CLEAN + "# recovered at noon\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "words": CLEAN.replace(",1\n", ",TRUE\n").replace(",0\n", ",no\n"),
    "thousands": EUROPEAN.replace("1200", "1.200").replace("5120", "5.120"),
    "spaced thousands": EUROPEAN.replace("10240", "10\u202f240"),
    "whole numbers with a point": CLEAN.replace("5120", "5120.0").replace("10240", "1.024E+04"),
    "ISO": stamped("2024-02-29T23:50:00", "2024-02-29 23:50:00.25", "2024-03-01T00:10:00,5"),
    "zones": stamped(
        "2024-03-31T00:50Z", "2024-03-31 01:50:00.25+01", "2024-03-31 06:40:00.5+0530"
    ),
    "day first": stamped("31/01/2024 23:50", "31/01/2024 23:50:00.25", "01/02/2024 00:10:00.5"),
    "month first": stamped("1/31/24 11:50 PM", "1/31/24 11:50:00.25 PM", "2/1/24 12:10:00.5 AM"),
    "points": stamped("01.02.2024 23:50", "01.02.2024 23:50:00,25", "02.02.2024 00:10:00,5"),
    "one day": stamped("01/02/2024 10:00", "01/02/2024 10:00:00.25", "01/02/2024 10:20:00.5"),
    "month names": stamped("1 Feb 2024 23:50", "Feb 1, 2024 23:50:00.25", "2-Feb-2024 0:10:00.5"),
    "compact": stamped("20240229235000", "20240229T235000.25", "20240301001000.5"),
    "date and time apart": "Date,Time,rate_bps,delivered\n2024-02-29,23:50:00,80,1\n"
    "2024-02-29,23:50:00.25,5120,0\n2024-03-01,00:10:00.5,10240,1",
    "a date beside seconds": CLEAN.replace("\n", ",2024-01-01\n").replace("2024-01-01", "date", 1),
    "NumPy's header": "# " + CLEAN.replace(",", " "),
    "camel case": CLEAN.replace("rate_bps", "rateBps"),
    "clock alone": stamped("10:00:00", "10:00:00.25", "10:20:00.5"),
}


@pytest.mark.parametrize("content", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_a_file_as_people_save_it_gives_the_clean_values(read, content):
    table = read(content, optional={"snr_db": Kind.READING})
    assert table["time_s"].tolist() == [0, 0.25, 1200.5]
    assert table["rate_bps"].tolist() == [80, 5120, 10240]
    assert table["delivered"].tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("time_s,rate_bps,delivered\n\n", "line 1: there are no rows"),
        ("Trial\nwhen,rate_bps,got\n1,80,1", "line 2: .* time_s, no column delivered.*'when'"),
        ("time_s,rate_bps,delivered,Delivered\n0,80,1,0", "line 1: two columns are called"),
        (bytes(range(256)) * 4, "is not text in UTF-8"),
        (
            '{"time_s": 0, "rate_bps": 80, "delivered": 1}\n{"time_s": 1}',
            "line 2: rate_bps is empty",
        ),
        ('{"time_s": 0}\n{"time_s": 1}\n{"time_s"\n', "line 3: not JSON"),
        ('[{"time_s": 0, "rate_bps": 80, "delivered": 1}, 7]', "record 2: expected an object"),
        (CLEAN + "#REF!,80,1", "line 5: time_s '#REF!' is not a number"),
        (CLEAN.replace("0.25", "0,25"), "line 3: .* has 4; a number with a comma"),
        (CLEAN + "1300,80", "line 5: the header has 3 cells and this row has 2"),
        (CLEAN + '1300,"80,1\n1400,80,1\n', "line 5: a quotation mark"),
        (CLEAN + "\n\n1300,,1", "line 7: rate_bps is empty"),
        (CLEAN + CLEAN, "line 5: .*'time_s' is not a number"),
        (CLEAN + "nan,80,1", "line 5: time_s 'nan' is not a number"),
        (CLEAN + "1e999,80,1", "line 5: time_s '1e999' is not a number"),
        (CLEAN + "1300,80,maybe", "line 5: delivered 'maybe' is not a number, nor yes or no"),
        (CLEAN + "1300,80,0.5", "line 5: delivered '0.5' is not a whole number"),
        (CLEAN + "1300,1e30,1", "line 5: rate_bps '1e30' is not from 1 to"),
        (CLEAN + "1300,2.000,1", "line 5: rate_bps '2.000' could be 2 or 2000"),
        (EUROPEAN + "1300;2,000;1", "line 5: rate_bps '2,000' could be 2 or 2000"),
        ("time,rate,ok\n0,1,1\n4,5,0", "line 2: rate '1' could be kbit/s or a mode"),
        (stamped("2024-02-01 10:00 CST"), "line 2: .* is not a time"),
        (EUROPEAN + "1300.5;80;1", "line 5: time_s '1300.5' has another decimal mark"),
        (stamped("1", "1.234"), "line 3: time_s '1.234' could be 1.234 or 1234"),
        (stamped("1", "1,234"), "line 3: time_s '1,234' could be 1.234 or 1234"),
        ('time_s,rate_bps,delivered\n"1,234",80,1', "line 2: .* could be 1.234 or 1234"),
        ("time_s,rate_bps,delivered\n1,54.000,1", "line 2: .* could be 54 or 54000"),
        (stamped("1", "1709337598000"), "line 3: .* too large for seconds"),
        (stamped("45352.99997685", "45352.99998842"), "line 2: .* spreadsheet's day number"),
        ("Time,rate_bps,delivered\n45352.5,80,1\n45352.54167,80,1", "line 2: .* seconds or a spr"),
        ("Date,rate_bps,delivered\n45352,80,1\n45353,80,1", "line 2: .* seconds or a spreadsheet"),
        (CLEAN.replace("rate_bps", "Rate (kB/s)"), "line 1: .* bytes or in bits"),
        (CLEAN.replace("5120", "640 Bps"), "line 3: .* bytes or in bits"),
        (stamped("01/02/2024 23:59", "02/02/2024 00:01"), "line 3: .* day or the month first"),
        (stamped("13/02/2024 10:00", "02/14/2024 10:00"), "line 3: .* another order"),
        (stamped("2024-02-01 10:00", "2024-13-01 10:00"), "line 3: .* is not a time"),
        (stamped("2024-02-01 10:00Z", "2024-02-01 10:01"), "line 3: .* lacks a time zone"),
        (stamped("2024-02-01 10:00", "17.5"), "line 3: .* is not a time"),
        (stamped("23:59:59", "00:00:01"), "line 3: .* add the date"),
        (json.dumps({"A": RECORDS, "B": RECORDS[:2]}), "such a table in both A and B"),
        ('{"time_s": [0, 1], "rate_bps": [80, 80], "ok": [1]}', "record 2: ok 'past the end"),
        ('[\n{"time_s": 0}\n{"time_s": 1}\n]', "line 3: not JSON"),
        (
            "date,time,rate,ok\n1 May,8,80,1\n1 May,9,80,1\n2 May,1,80,1",
            "line 4: .* again on a new date",
        ),
        (stamped("24/03/05 23:59:58", "24/03/06 00:00:02"), "line 3: .* the year first"),
        ("time,rate,ok\n134558,80,1\n134602,80,1", "line 2: .* seconds or a time of day"),
        (stamped("10:45"), "line 2: .* is not a time"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_line_and_cause(read, content, message):
    with pytest.raises(ValueError, match=f"log.csv.*{message}"):
        read(content)


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm:ss.000"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows, 2):
                sheet.write_row(number, 1, row)
    return path


def test_a_log_with_its_newest_row_first_may_have_dates(read):
    table = read("date,time_s,rate,ok\n2 May,9,80,1\n2 May,8,80,1\n1 May,7,80,1")
    assert table["time_s"].tolist() == [9, 8, 7]


def test_a_workbook_s_elapsed_time_may_pass_a_day(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet, hours = book.add_worksheet(), book.add_format({"num_format": "[h]:mm:ss"})
        sheet.write_row(0, 0, LOG)
        for row, days in enumerate((0.5, 1.25), 1):
            sheet.write_row(row, 1, (80, 1))
            sheet.write_number(row, 0, days, hours)
    assert read_table(tmp_path / "a.xlsx", LOG)["time_s"].tolist() == [43_200, 108_000]


def test_a_workbook_gives_its_own_values_and_names_its_own_rows(tmp_path):
    start = datetime(2024, 2, 29, 23, 59, 59)
    rows = [(start + timedelta(seconds=s), rate, ok) for s, rate, ok in ROWS]
    rows = [
        ["Sea trial"],
        [],
        list(LOG),
        *rows,
        ["# a note", 1, 1],
        (start + timedelta(seconds=1), 2.125, 1),
    ]
    table = read_table(workbook(tmp_path / "a.xlsx", notes=[["calm"]], empty=[], log=rows), LOG)
    assert table["time_s"].tolist() == [0, 0.25, 1200.5, 1]
    assert table["rate_bps"].tolist() == [80, 5120, 10240, 2.125]
    with pytest.raises(ValueError, match="sheet log, row 7: delivered 'False' is bad"):
        table.check("delivered", table["delivered"] == 1, "is bad")
    with pytest.raises(ValueError, match="in both monday and tuesday"):
        read_table(workbook(tmp_path / "b.xlsx", monday=rows, tuesday=rows), LOG)
    (tmp_path / "c.xlsx").write_text(CLEAN)
    with pytest.raises(ValueError, match="not a workbook"):
        read_table(tmp_path / "c.xlsx", LOG)


def test_any_column_can_be_named_with_its_unit_or_ignored(read):
    content = "tick_ms,time,Speed,delivered,snr\n1500,x,2.5,1,high"
    renamed = {"time_s": "tick_ms", "rate_kbps": "speed", "snr_db": ""}
    table = read(content, LOG, {"snr_db": Kind.READING}, renamed=renamed)
    assert {name: values[0] for name, values in table.values.items()} == {
        "time_s": 1.5, "rate_bps": 2500, "delivered": 1,
    }  # fmt: skip
    with pytest.raises(ValueError, match=r"no column Clock, no column rate_bps.*--column"):
        read(content, renamed={"time_s": "Clock"})
    with pytest.raises(ValueError, match="did you mean 'delivered'"):
        read(content, renamed={"deliverd": "x"})


@pytest.mark.parametrize(("heading", "step"), [("time_s", 0.5), ("Time (s)", 1), ("Time", 4)])
def test_seconds_since_midnight_are_not_taken_for_day_numbers(read, heading, step):
    table = read(f"{heading},rate_bps,delivered\n45000,80,1\n{45000 + step},80,1")
    assert np.diff(table["time_s"]).tolist() == [step]


def test_a_column_named_with_no_unit_keeps_its_heading_s(read):
    renamed = {"time": "Clock (ms)", "rate": "Speed (kbps)"}
    table = read("Clock (ms),Speed (kbps),delivered\n1500,64,1", renamed=renamed)
    assert (table["time_s"][0], table["rate_bps"][0]) == (1.5, 64_000)


def test_a_reading_may_be_missing(read):
    table = read("snr;x\n\u22123,5 dB;1\n;1\nNaN;1\n4;1", {"snr_db": Kind.READING})
    np.testing.assert_equal(table["snr_db"], [-3.5, np.nan, np.nan, 4])


def test_three_decimals_are_decimals_between_commas_or_beside_other_decimals(read):
    kinds = {"a": Kind.NUMBER, "b": Kind.NUMBER}
    assert read("a,b\n1.234,1", kinds)["a"] == 1.234
    assert read("a;b\n1.234;0.5", kinds)["a"] == 1.234
    assert read("a;b\n1.234;0,5", kinds)["a"] == 1234


def test_fractions_may_be_percentages_but_not_bare_ones(read):
    kinds = {"p": Kind.FRACTION}
    assert read("p;q\n92,5 %;x\n0,5;y", kinds)["p"].tolist() == [0.925, 0.5]
    with pytest.raises(ValueError, match="line 2: p '93' is not from 0 to 1"):
        read("p\n93", kinds)


def test_names_stay_text_and_lines_are_counted_through_a_quoted_break(read):
    content = 'scheme,note\nNA,"two\nlines"\n007,\nno #1,\nmode\u00a01,\n'
    table = read(content, {"scheme": Kind.TEXT}, {"absent": Kind.NUMBER})
    assert table["scheme"].tolist() == ["NA", "007", "no #1", "mode 1"]
    assert "absent" not in table
    with pytest.raises(ValueError, match="line 4: scheme '007' is secret"):
        table.check("scheme", table["scheme"] != "007", "is secret")
    with pytest.raises(ValueError, match=r"line 2: .* control character"):
        read("scheme\n\x1b[2Jmode", {"scheme": Kind.TEXT})


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_LINES"])
def test_a_file_past_a_limit_is_refused(read, monkeypatch, limit):
    monkeypatch.setattr(files, limit, 10)
    with pytest.raises(ValueError, match="split it"):
        read(CLEAN + "1300,80,1\n" * 200)


@given(
    thousandths=st.lists(st.integers(-(10**10), 10**10), min_size=1, max_size=4),
    decimals=st.integers(0, 4),
    marks=st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), (" ", ","), ("'", ".")]),
)
def test_numbers_in_any_convention_are_read_rightly_or_refused(read, thousandths, decimals, marks):
    values = [round(n / 1000, decimals) for n in thousandths]
    local = str.maketrans({",": marks[0], ".": marks[1]})
    cells = [f"{value:,.{decimals}f}".translate(local) for value in values]
    content = "x;y\n" + "".join(f"{cell};1\n" for cell in cells)
    try:
        result = read(content, {"x": Kind.NUMBER})["x"].tolist()
    except ValueError as error:
        result = str(error)
    assert result == values or ("could be" in result and decimals in (0, 3))


@given(st.lists(st.text('0123456789,.;:-+/ "\t\nTe%\0', max_size=12), min_size=3, max_size=6))
def test_any_rows_give_finite_values_or_name_a_line(read, cells):
    try:
        table = read("time_s;rate_bps;delivered\n" + ";".join(cells))
    except ValueError as error:
        assert ", line " in str(error)  # noqa: PT017
    else:
        assert np.isfinite(table["time_s"]).all()
