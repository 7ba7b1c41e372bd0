import io
import random
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

from engine import InputError, read_table, samples
from engine.formats import ChoiceNeeded, limits
from engine.formats.tables.numbers import read_numbers

NAN = np.nan
EXPECTED = pd.DataFrame({"Größe": [1.5, -0.25, 1200.0], "b": [2.0, NAN, 3.125]})
PLAIN = "Größe,b\n1.5,2\n-0.25,\n1200,3.125\n"


def read(text, **options):
    return read_table(text.encode(), **options)


def values(text, **options):
    return as_lists(read(text, **options))


def as_lists(table):
    return {name: [None if np.isnan(value) else value for value in column] for name, column in table.frame.items()}


def says(table, words):
    return any(words in note for note in table.notes)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", " | "),
        PLAIN.replace("\n", ",\n"),
        PLAIN.replace("\n", "\n\n"),
        "Größe;b\n1,5;2\n-0,25;NA\n1200;3,125",
        "Größe;b\n1,5;2\n−0,25;#NV\n1.200;3,125",
        "Größe;b\n1,5;2\n-0,25;.\n1 200,0;3,125",
        'Größe,b\n"1,5",2\n"-0,25",n/a\n1200,"3,125"',
        'Größe,b\n+1.5,２\n-2.5E-1,NULL\n"1,200.00",3.125',
        "sep=;\nGröße;b\n1.5;2\n-.25;\n1200;3.125",
        "Survey of 2024, wave 2\n\n" + PLAIN,
        "Survey;\nExported;2024-01-31\n;\nGröße;b\n1,5;2\n;\n-0,25;\n1200;3,125",
        "# made by a script\n# " + PLAIN,
        "Exported,2024-01-31,\n,Größe,b\n1,1.5,2\n2,-0.25,\n3,1200,3.125",
        "Body,Other\n\n" + PLAIN,
        "Größe,b\ncm,kg\n1.5,2\n-0.25,\n1200,3.125",
        "Größe,b\n-,-\n1.5,2\n-0.25,\nGröße,b\n1200,3.125",
        PLAIN + "Total,5.125\n\nSource: our survey\n",
        '"","Größe","b"\n"1",1.5,2\n"2",-0.25,NA\n"3",1200,3.125',
        '"Größe" "b"\n"1" 1.5 2\n"2" -0.25 NA\n"3" 1200 3.125',
        "Größe\tb\nann\t1.5\t2\nbob\t-0.25\tNA\ncy\t1200\t3.125",
        'id,Größe,remark,b\n7,1.5,"a;b, c",2\n3,-0.25,"two\nlines",\n9,1200,x;y,3.125',
        ",,\n,Größe,b\n,1.5,2\n,-0.25,\n,1200,3.125",
    ],
)
def test_the_same_table_however_it_was_saved(text):
    pd.testing.assert_frame_equal(read(text).frame, EXPECTED)


@pytest.mark.parametrize(
    ("encoding", "name"), [("utf-8-sig", "UTF-8"), ("utf-16", "UTF-16"), ("cp1252", "Windows-1252")]
)
def test_encodings(encoding, name):
    table = read_table(PLAIN.encode(encoding))
    pd.testing.assert_frame_equal(table.frame, EXPECTED)
    assert says(table, name)


def test_another_encoding_can_be_named():
    assert read_table("рост,b\n1,2\n3,5".encode("cp1251"), encoding="windows-1251").chosen == ("рост", "b")


def test_a_headerless_file_keeps_its_first_row():
    table = read("   1.5  -2.0D+00\n  -0.25\t3\n   4     5\n")
    assert as_lists(table) == {"X1": [1.5, -0.25, 4], "X2": [-2, 3, 5]}
    assert says(table, "no header")
    table = read("1 NA NA NA\n2 3 5 7\n4 1 2 9")
    assert as_lists(table) == {"X1": [1, 2, 4], "X2": [None, 3, 1], "X3": [None, 5, 2], "X4": [None, 7, 9]}
    assert says(table, "Counted as missing: 'NA'")


def test_numbers_can_be_a_header():
    assert read("2024-01-01,2024-01-02\nkg,g\n0.5,1.5\n2.5,3.5").chosen == ("2024-01-01", "2024-01-02")
    assert values("2019,2020\n0.5,1.5\n2.5,3.5") == {"2019": [0.5, 2.5], "2020": [1.5, 3.5]}
    assert read("land,1990,2000,2010\nA,0.5,1.5,2.5\nB,0.1,0.2,0.4").chosen == ("1990", "2000", "2010")
    assert values("7,5\n1,2\n3,4", header=1) == {"7": [1, 3], "5": [2, 4]}
    assert values("1,2\n0.5,1.5", header=0) == {"X1": [1, 0.5], "X2": [2, 1.5]}


@pytest.mark.parametrize("text", ["a;b\n1.234;5\n2.500;7", "a\tb\n1.234\t5\n2.500\t7\n12\t1"])
def test_a_number_that_reads_both_ways_is_asked_about(text):
    with pytest.raises(ChoiceNeeded, match=r"line 2 of column 'a', '1.234' could be 1.234 or 1234"):
        read(text)
    assert values(text, decimal=".")["a"][:2] == [1.234, 2.5]
    assert values(text, decimal=",")["a"][:2] == [1234, 2500]


def test_one_column_of_decimal_commas_is_not_split_in_two():
    with pytest.raises(ChoiceNeeded, match="one column with decimal commas"):
        read("x\n1,5\n2,75")
    assert values("x\n1,5\n2,75", delimiter=";") == {"x": [1.5, 2.75]}


def test_summary_rows_are_told_from_data():
    table = read("state,a,b\nSC,1,5\nSD,2,7\nTN,4,9\nMean,2.3,7\nSD,1.5,2")
    assert as_lists(table) == {"a": [1, 2, 4], "b": [5, 7, 9]}
    assert says(table, "Skipped as a summary: line 5")
    table = read("k,a,b\n7,1,5\n8,2,7\n3,4,9\n5,0.5,1\n合计,7.5,22")
    assert as_lists(table) == {"k": [7, 8, 3, 5], "a": [1, 2, 4, 0.5], "b": [5, 7, 9, 1]}
    assert says(table, "sums of the columns: line 6")


def test_other_columns_settle_such_a_number_and_the_note_says_so():
    table = read("a;b\n1.234;0,5\n2.500;7")
    assert as_lists(table) == {"a": [1234, 2500], "b": [0.5, 7]}
    assert says(table, "1.234 was read as 1234 in 'a'")


def test_units_are_dropped_only_when_all_cells_share_them():
    table = read("a,b,c\n5%,$1.50,5%\n7.5%,-$2,0.07")
    assert as_lists(table) == {"a": [5, 7.5], "b": [1.5, -2]}
    assert says(table, "'c' holds numbers in different units")


def survey(rows=40):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "Subject": rng.permutation(900)[:rows],
            "lfd": range(1, rows + 1),
            "town": ["Ulm", "Hof"] * (rows // 2),
            "q1": rng.integers(1, 6, rows),
            "score": rng.normal(size=rows).round(4),
            "acid": rng.permutation(500)[:rows] + 100,
            "rare": [NAN] * 30 + list(rng.normal(size=rows - 30).round(4)),
        }
    )


def test_ids_are_left_out_and_categories_and_ratings_flagged():
    table = read(survey().to_csv(index=False))
    assert (table.chosen, list(table.frame)) == (("town", *(numbers := ["q1", "score", "acid", "rare"])), numbers)
    assert says(table, "Left out as ids: 'Subject' and 'lfd'.")
    assert says(table, "Read as categories: 'town'.")
    assert says(table, "different values: 'q1'.")
    assert list(table.full["town"][:2]) == ["Ulm", "Hof"]


def test_only_gaps_in_chosen_columns_count():
    table = read(survey().to_csv(index=False))
    assert (len(table.frame), table.incomplete_rows) == (40, 30)
    assert says(table, "30 of 40 rows will be dropped for missing values in 'rare'")
    fewer = table.choose(["score", "lfd"])
    assert (fewer.chosen, fewer.incomplete_rows, fewer.warnings) == (("score", "lfd"), 0, ())


@pytest.mark.parametrize(("columns", "message"), [(["note"], "'note' is text"), (["Score"], "no column 'Score'")])
def test_only_numbers_and_categories_can_be_chosen(columns, message):
    with pytest.raises(InputError, match=message):
        read(
            survey().assign(note=lambda rows: [f"call {n}" for n in range(len(rows))]).to_csv(index=False),
            columns=columns,
        )


def test_missing_codes_are_found_and_can_be_declared():
    text = "a,b\n1,0.5\n-999.0,0.7\n3,refused\n2,0.1"
    table = read(text)
    assert as_lists(table) == {"a": [1, None, 3, 2]}
    assert says(table, "Counted as missing: '-999', in 1 cell of 'a'.")
    assert says(table, "'b' has 'refused' in line 4")
    assert values(text, missing=[-999, "Refused"]) == {"a": [1, None, 3, 2], "b": [0.5, 0.7, None, 0.1]}


def test_names_are_kept_as_text_and_made_distinct():
    table = read('<b>x</b>,=1+1," a\n b ",x,x,x (2),,NA\n' + "0.5,1,2,3,4,5,6,7\n1.5,2,3,4,5,6,7,8")
    assert table.chosen == ("<b>x</b>", "=1+1", "a b", "x", "x (3)", "x (2)", "column 7", "NA")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"a,b\n", "no rows of data"),
        (b"a,b\nx,y\nz,w", "No column holds only numbers"),
        (b"a,b\n1,2\n3,4,5\n6,7", "Line 3 has 3 cells"),
        (b"a b c\n1 2 3\n4 5\n6 7 8", "Line 3 has 2 cells"),
        (b'a,b\n1,2\n3,4\n3,"4\n5,6', "Line 4 has a quote"),
        (b"a,b\n1,2\n3,4\n\nc,d\n5,6", "Line 5 .* second table"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "not text"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "old Excel"),
        (b"PK\x03\x04 cut short", "cannot be read as Excel"),
        (b"PAR1\0\0", "cannot be read as Parquet"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(data, message):
    with pytest.raises(InputError, match=f"^t.csv: .*{message}"):
        read_table(data, name="t.csv")


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        page = book.create_sheet(name)
        for row in rows:
            page.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_a_workbook_gives_its_first_table_of_numbers():
    rows = [
        ["Wave 1"],
        [],
        ["a", "b", "c"],
        [1.234, 1, "0,5"],
        [2.345, "#N/A", "1,5"],
        [3.456, 3, "2"],
        [4.567, 4, "3"],
    ]
    data = workbook(About=[["Read me"]], Data=rows, More=[["z"], [1], [2]])
    table = read_table(data)
    assert as_lists(table) == {"a": [1.234, 2.345, 3.456, 4.567], "b": [1, None, 3, 4], "c": [0.5, 1.5, 2, 3]}
    assert says(table, "sheet 'Data'. The workbook also has 'About' and 'More'")
    assert as_lists(read_table(data, sheet="More")) == {"z": [1, 2]}
    with pytest.raises(InputError, match="no sheet named 'x'"):
        read_table(data, sheet="x")


def test_parquet():
    frame = EXPECTED.assign(town=["a", None, "c"], when=pd.Timestamp("2024-01-01"), lists=[[1], [2], []])
    table = read_table(frame.set_axis([5, 9, 7]).to_parquet())
    pd.testing.assert_frame_equal(table.frame, EXPECTED)
    assert says(table, "Left out as text: 'town' and 'when'")


@pytest.mark.parametrize("kind", ["sav", "dta"])
def test_spss_and_stata(tmp_path, kind):
    path, frame = tmp_path / f"t.{kind}", EXPECTED.rename(columns={"Größe": "a"})
    if kind == "sav":
        labels = {"b": {2.0: "agree"}}
        pyreadstat.write_sav(frame.fillna(-9), path, missing_ranges={"b": [-9]}, variable_value_labels=labels)
    else:
        pyreadstat.write_dta(frame, path)
    pd.testing.assert_frame_equal(read_table(path).frame, frame)


def test_random_tables_survive_every_dialect():
    rng = np.random.default_rng(0)
    for _ in range(40):
        rows, columns = rng.integers(5, 30), rng.integers(2, 6)
        frame = pd.DataFrame(rng.normal(size=(rows, columns)) * 10.0 ** rng.integers(-6, 7, columns)).add_prefix("v ")
        frame.iloc[rng.integers(rows), 0] = NAN
        sep, decimal = [(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", "."), (" ", "."), (",", ",")][
            rng.integers(7)
        ]
        text = frame.to_csv(sep=sep, decimal=decimal, na_rep="NA", index=bool(rng.integers(2)), index_label=False)
        pd.testing.assert_frame_equal(read(text).frame, frame, check_exact=True)


def test_mangled_files_give_a_table_or_an_input_error():
    rng = random.Random(0)
    small = survey().head(6)
    files = [small.to_csv().encode(), small.to_csv(sep=";", decimal=",").encode("utf-16"), PLAIN.encode()]
    files += [small.to_csv(sep=" ", header=False).encode(), small.to_parquet(), workbook(A=[["a"], [1]])]
    outcomes = set()
    for _ in range(400):
        data = rng.choice(files)
        for _ in range(rng.randint(1, 4)):
            start = rng.randrange(len(data) + 1)
            scrap = rng.choice([b"", rng.randbytes(2), *(sign.encode() for sign in '",;\n\t -e%#.$')])
            data = data[:start] + scrap + data[start + rng.choice([0, 1, 1, 9, 200]) :]
        try:
            outcomes.add(bool(read_table(data).notes))
        except InputError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


@pytest.mark.parametrize(
    ("limit", "value", "make", "message"),
    [
        ("TABLE_BYTES", limits.MB, lambda: b"1,2\n" * 300_000, "limit of 1 MB"),
        ("COLUMNS", limits.COLUMNS, lambda: (b"1," * 5001 + b"\n") * 3, "5,000 columns"),
        ("ROWS", limits.ROWS, lambda: b"\n" * 3_000_000, "2,000,000 rows"),
        ("ROW_LENGTH", limits.ROW_LENGTH, lambda: b"1," * 600_000, "Line 1 is longer"),
        ("CELLS", 100, lambda: b"a,b\n" + b"1,2\n" * 51, "100 cells"),
        ("CELLS", 100, lambda: survey().to_parquet(), "100 cells"),
        ("CELLS", 100, lambda: workbook(A=[["a", "b"], *[[1, 2]] * 51]), "100 cells"),
        ("UNPACKED_BYTES", limits.MB, lambda: pd.DataFrame({"a": ["x" * 1000] * 2000}).to_parquet(), "unpacks"),
    ],
)
def test_limits(monkeypatch, limit, value, make, message):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=message):
        read_table(make())


def test_a_workbook_is_measured_before_it_is_unpacked(monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", limits.MB)
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", " " * 2 * limits.MB)
    with pytest.raises(InputError, match="unpacks to more than 1 MB"):
        read_table(file.getvalue())


@pytest.mark.parametrize("name", ["rownames", "Row.names", "pupil_id", "caseID", "Unnamed: 0"])
def test_usual_names_of_ids(name):
    assert read(f"{name},a\n61617,0.5\n61618,0.7\n61620,0.1").chosen == ("a",)


@pytest.mark.parametrize(("encoding", "name"), [("gbk", "睡眠质量"), ("cp932", "満足度"), ("cp1251", "Вопрос")])
def test_other_scripts_name_the_option_that_reads_them(encoding, name):
    data = f"{name},b\n1,2\n3,5".encode(encoding)
    try:
        said = read_table(data).warnings[0]
    except ChoiceNeeded as error:
        said = str(error)
    assert "'encoding'" in said
    assert read_table(data, encoding=encoding).chosen == (name, "b")


def test_negatives_as_accountants_write_them():
    table = read('a,b,c\n(1.2),1.2-,"($1,200.50)"\n3.5,4,$7\n(4),0.25-,$1')
    assert as_lists(table) == {"a": [-1.2, 3.5, -4], "b": [-1.2, 4, -0.25], "c": [-1200.5, 7, 1]}
    assert says(table, "read as negative in 'a', 'b' and 'c'")
    assert says(read("a,b\n(1.2),1\n-3,2\n4,3"), "'a' has '(1.2)' in line 2")


@pytest.mark.parametrize("error", ["#SPILL!", "#CALC!", "#BEZUG!", "#¡VALOR!", "#NAME?", "Err:502"])
def test_any_spreadsheet_error_is_a_gap(error):
    assert as_lists(read_table(workbook(A=[["a", "b"], [1, error], [2, 5], [4, 3]])))["b"] == [None, 5, 3]


@pytest.mark.parametrize(
    "heads",
    [
        [["id", "Pre", None, "Post", None], [None, "a", "b", "a", "b"]],
        [[None, "Pre", None, "Post", None], ["id", "a", "b", "a", "b"]],
        [["Trial 4"], [], ["id", "Pre", "Pre", "Post", "Post"], ["id", "a", "b", "a", "b"]],
        [["id", "Pre", None, "Post", None], [None, 1, 2, 1, 2]],
    ],
)
def test_a_header_of_two_rows_names_every_column(heads):
    rows = [*heads, *([k, k + 0.5, k * 0.25, 7.5 - k, k * k + 0.5] for k in range(1, 6))]
    text = "\n".join(",".join("" if cell is None else str(cell) for cell in row) for row in rows)
    for table in (read_table(workbook(A=rows)), read(text)):
        assert table.chosen == tuple(f"{time} {item}" for time in ("Pre", "Post") for item in heads[-1][1:3])
        assert table.frame.iloc[:, 3].tolist() == [1.5, 4.5, 9.5, 16.5, 25.5]


def test_a_full_column_without_a_name_is_kept():
    assert read_table(workbook(A=[["a", "b"], *([k, k * k, k / 4] for k in (3, 5, 6))])).chosen[-1] == "column 3"


def test_formulas_without_values_and_hidden_rows_are_named():
    book = openpyxl.load_workbook(
        io.BytesIO(workbook(A=[["a", "b", "sum"], *([k, k * k, "=A2+B2"] for k in (3, 5, 6))]))
    )
    book["A"].row_dimensions[3].hidden = book["A"].column_dimensions["B"].hidden = True
    book.save(file := io.BytesIO())
    table = read_table(file.getvalue())
    assert [(w.code, w.columns) for w in table.warnings] == [("hidden-rows", ()), ("formulas", ("sum",))]
    assert says(table, "1 hidden or filtered row")
    assert says(table, "Hidden in the sheet, and read: 'b'")
    assert not says(table, "empty")
    with pytest.raises(InputError, match="formulas with no stored value"):
        read_table(workbook(A=[["a", "b"], ["=1+1", "=2+2"]]))


def test_a_code_is_found_among_32_bit_numbers_and_an_index_is_no_variable():
    frame = pd.DataFrame({"a": np.float32([0.5, -99.9, 1.5, 1])}, pd.Index([7.5, 3, 9, 4], name="weight"))
    assert read_table(frame.to_parquet()).columns[0].assumed_gaps == ("-99.9",)
    assert as_lists(read_table(frame.to_parquet(), missing=[-99.9])) == {"a": [0.5, None, 1.5, 1]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_quote_after_a_blank_opens_a_cell_far_down_a_file(encoding):
    lines = ["a,b", *(f"{k % 50},{k % 7}.5" for k in range(400)), '3, "1.25"']
    assert read_table("\n".join(lines).encode(encoding)).frame.iloc[-1].tolist() == [3, 1.25]


def test_long_files_read_as_they_do_row_by_row(monkeypatch):
    """Past the first rows, only those in doubt are judged one by one."""
    rng = random.Random(0)
    odd = ["", ",,", "Total,1,2", "Mean,3,4", "t,a,b", "A note", "x,NA,", "x,1", "x,2,refused", '"p\nq",1,2', ",SD,1"]
    odd += ["x,1,2,3", 'x,"1,2', "c,d,e", "x,1,2,,", 'x, "1", 2', "x,−1,#N/A"]

    def outcome(data):
        try:
            table = read_table(data)
        except InputError as error:
            return str(error)
        return table.full.to_csv(), table.notes, table.skipped

    for _ in range(60):
        lines = ["t,a,b", *(f"x{k % 7},{rng.random():.4f},{rng.randrange(50)}" for k in range(340))]
        for line in rng.sample(odd, rng.randint(0, 3)):
            lines.insert(rng.choice([rng.randrange(298, len(lines)), len(lines)]), line)
        data = (rng.choice(["\n", "\r\n"]).join(lines) + rng.choice(["", "\n"])).encode(rng.choice(["utf-8", "utf-16"]))
        with monkeypatch.context() as patch:
            patch.setattr("engine.formats.tables.splitting.Delimited.bulk", lambda *_: None)
            slow = outcome(data)
        assert outcome(data) == slow


@pytest.mark.parametrize("sample", samples.tables(), ids=lambda sample: sample.name)
def test_the_samples_saved_again_read_the_same(sample):
    frame = sample.frame.head(400)
    frame.to_excel(book := io.BytesIO(), index=False, startrow=2, startcol=1)
    files = [book.getvalue(), frame.to_parquet(), frame.to_csv(sep=";", decimal=",").encode("cp1252")]
    files += [
        frame.to_csv(sep="\t", lineterminator="\r\n").encode("utf-16"),
        frame.to_csv(quoting=1).encode("utf-8-sig"),
    ]
    numbers = frame[list(sample.columns)].select_dtypes("number")
    words = [name for name in sample.columns if name not in numbers]
    for table in map(read_table, files):
        np.testing.assert_allclose(table.frame[numbers.columns], numbers, 1e-14)
        assert table.full[words].to_numpy().tolist() == frame[words].to_numpy().tolist()


def test_formulas_that_were_all_stored_as_zero_are_named():
    data = workbook(A=[["a", "sum"], *([k, "=A2*2"] for k in (3, 5, 6))])
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb"</f><v(></v| ?/)>", b"</f><v>0</v>", old.read(name)))
    assert [(w.code, w.columns) for w in read_table(file.getvalue()).warnings] == [("formulas", ("sum",))]


def test_the_quick_readings_of_a_column_agree_with_the_thorough_one():
    rng = random.Random(0)
    kinds = ["{:d}", "{:d}.{:03d}", "{:d},{:03d}", "-{:d}.{:d}", "0,{:d}{:d}", "{:d}e1", "1.{:d}e1"]
    for _ in range(300):
        forms, top = rng.sample(kinds, rng.randint(1, 2)), rng.choice([9, 999, 5000])
        cells = [
            rng.choice(forms).format(rng.randint(0, top), rng.randint(0, top)) for _ in range(rng.choice([3, 250]))
        ]
        cells += rng.sample(["", "NA", ".", "x", " 4", "nan", "12", "1.234"], rng.randint(0, 2))
        column = pa.chunked_array([cells[:2], cells[2:]])
        quick, thorough = read_numbers(column), read_numbers(column, ["never there"])
        assert (quick.marks, quick.unread.tolist()) == (thorough.marks, thorough.unread.tolist())
        for mark in quick.marks or ".,":
            np.testing.assert_allclose(quick.values(mark), thorough.values(mark), 1e-15)
