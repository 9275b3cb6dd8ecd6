import math

import numpy as np
import pandas as pd
import polyarm as pa
import pytest
from polyarm.envs.files.sheets import Sheet

RATES = [0.25, 0.5, 0.125]
CSV = "item,name,rate\n0,shoes,0.25\n1,red hats,0.5\n2,#coats,0.125\n"


@pytest.fixture
def read(tmp_path):
    def read(text, name="t.csv", **options):
        (tmp_path / name).write_bytes(text.encode())
        return pa.read_table(tmp_path / name, **options).tolist()

    return read


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n"),
        "sep=;\n" + CSV.replace(",", ";").replace(".", ","),
        "Click rates\n\n" + CSV.replace("rate", " Rate ") + ",,\n",
        "# measured in May\nrate\n0.25\n5e-1\n.125\n",
        "name,rate\n#a,0.25\nb,0.5\nc,0.125\n",
    ],
)
def test_a_column_as_people_save_it(read, text):
    assert read(text, column="rate") == RATES


@pytest.mark.parametrize(
    "text",
    ["0.1,0.2\n0.3,0.4", "a,b\n0.1,0.2\n0.3,0.4", ",0,1\n0,0.1,0.2\n1,0.3,0.4", "x 0.1  0.2\ny 0.3 0.4\n"],
)
def test_a_matrix_with_or_without_labels(read, text):
    assert read(text) == [[0.1, 0.2], [0.3, 0.4]]


def test_options(read):
    assert read("0,25\n0,5\n0,125\n", decimal=",") == [[rate] for rate in RATES]
    assert read("1.5,\n,2\n", missing=math.inf) == [[1.5, math.inf], [math.inf, 2]]
    assert read(CSV, column=["rate", 0]) == [[rate, k] for k, rate in enumerate(RATES)]
    assert read('{"19": {"thetas": [0.25, 0.5, 0.125]}}', "t.txt", key=[19, "thetas"]) == RATES
    assert read(pd.DataFrame({"rate": RATES}).to_json(orient="records"), "t.json", column="rate") == RATES


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CSV, {"column": "rates"}, "Did you mean 'rate'"),
        (CSV, {}, "number the rows"),
        (CSV + "Total,,0.875\n", {"column": "rate"}, "summary"),
        (CSV.replace("0.5", ""), {"column": "rate"}, "line 3, cell 3 is empty"),
        ("rate\n0.25\n\n0.5\n", {"column": "rate"}, "Line 3 is empty"),
        ("rate\n0.25\n#N/A\n0.5\n", {"column": "rate"}, "#N/A"),
        ("a,b\n1,0.25\n,\n2,0.5\n", {"column": "b"}, "Line 3 is empty"),
        ("Bonn;Rom;1.480;0,01\nRom;Ulm;950;0,02\n", {"column": 2}, "Set decimal"),
        ("Bonn;1.480\nRom;950\n", {"column": 1}, "Set decimal"),
        ("rate\n0.5\nnan\n", {}, "'nan'"),
        ("0.2x\n0.5\n", {}, "0.2x"),
        ("a;b\n1,250;2\n3,500;4\n", {"column": "a"}, "decimals or thousands"),
        ("0,1\n0.5,0.25\n", {}, "Set header"),
        ("a,a\n1,2\n", {"column": "a"}, "2 columns"),
        ('a,b\n1,"x\n2,y\n', {"column": "a"}, "never closed"),
    ],
)
def test_doubtful_tables_are_refused(read, text, options, message):
    with pytest.raises(pa.InputError, match=message):
        read(text, **options)


def test_numpy_files_are_read_but_never_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", RATES)
    np.savez(tmp_path / "b.npz", rates=RATES, other=[1])
    np.save(tmp_path / "c.npy", np.array([{}], dtype=object))
    assert pa.read_table(tmp_path / "a.npy").tolist() == RATES
    assert pa.read_table(tmp_path / "b.npz", key="rates").tolist() == RATES
    for name, message in (("b.npz", "with key"), ("c.npy", "pickle")):
        with pytest.raises(pa.InputError, match=message):
            pa.read_table(tmp_path / name)


def test_click_models(data):
    def bandit(file, query):
        rewards = {"family": "bernoulli", "means": {"file": file, "key": [query, "thetas"]}}
        return pa.load({"kind": "bandit", "rewards": rewards}, folder=data)

    assert np.argsort(-bandit("param_KDD.txt", "19").means)[:3].tolist() == [0, 3, 2]
    with pytest.raises(pa.InputError, match=r"item 5 has 1\.0656"):
        bandit("param_Yandex.txt", "7435209")


def test_rows_are_not_taken_for_comments(read):
    offers = 'name,note,rate\n% off,x,0.25\n# by hand\n#1 seller,"Fast, cheap",0.5\nc,"two\n# lines",0.125\n'
    assert read(offers, column="rate") == RATES
    assert read("#,rate\n1,0.25\n2,0.5\n3,0.125\n", column="rate") == RATES
    assert read("# cost,rate\n1,0.25\n2,0.5\n# 4,9\n3,0.125\n", column="rate") == RATES
    doubtful = "name,rate\na,0.25\n# b,0.5\nc,0.125\n"
    with pytest.raises(pa.InputError, match="Line 3 may be a row or a comment"):
        read(doubtful, column="rate")
    assert read(doubtful, column="rate", comments=False) == RATES
    assert read(doubtful, column="rate", comments=True) == [0.25, 0.125]


def test_marks_and_positions(read):
    assert read("Bonn;Rom;1.480;0,01\nRom;Ulm;950;0,02\n", column=2, decimal=",") == [1480, 950]
    assert read("a;1.480;0.5\nb;2.125;1\n", column=1) == [1.48, 2.125]
    assert read('a,"1,480.5"\nb,2\n', column=1) == [1480.5, 2]
    assert read("clicks,,rate,cost\n7,,0.25,3\n8,,0.5,4\n", column=2) == [0.25, 0.5]
    assert read("title,genres,rate\nA,Action|Comedy|War,0.25\nB,A|B|C,0.5\n", column="rate") == [0.25, 0.5]
    assert read("rate\n1\n100000000000000000000\n", column="rate") == [1, 1e20]
    assert read("click rate\n0.25\n0.5\n") == [[0.25], [0.5]]


def test_workbooks(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"from": ["a", "#b"], "to": [1, 2], "km": [1.48, 1 / 3]}).to_excel(book, index=False)
        pd.DataFrame({"rate": RATES}).to_excel(book, sheet_name="May", startrow=2, startcol=1)
    assert pa.read_table(tmp_path / "t.xlsx", column="rate", sheet="May").tolist() == RATES
    graph = pa.read_graph(tmp_path / "t.xlsx")
    assert graph.pairs == [("a", "1"), ("#b", "2")]
    assert graph.attribute("km") == pytest.approx([1.48, 1 / 3], rel=1e-15)
    with pytest.raises(pa.InputError, match="June"):
        pa.read_table(tmp_path / "t.xlsx", sheet="June")


def test_a_long_table_is_read_past_the_rows_that_were_sampled(tmp_path):
    rows = "".join(f"{k};00{k % 3};{k}.125;x\n" for k in range(1, 500))
    sheet = Sheet(f"Log\nt;item;delay;note\n{rows}500;002;0.5;\n".encode())
    sheet.find_header(["delay", "item"])
    log = sheet.frame(True, text=[1], wanted=[2, 1])
    assert log.loc[502].tolist() == [0.5, "002"]
    assert log[2].sum() == 499 * 250 + 499 / 8 + 0.5
    for last, message in (
        ("1;2;3;4;5", "Line 501 has 5 cells"),
        ("1;2", "has 2 cells"),
        ("1;2;0,5;", "holds"),
    ):
        (tmp_path / "log.csv").write_text(f"t;item;delay;note\n{rows}{last}\n")
        with pytest.raises(pa.InputError, match=message):
            pa.read_table(tmp_path / "log.csv", column="delay", decimal=".")
