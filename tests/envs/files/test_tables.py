import math

import numpy as np
import pandas as pd
import polyarm as pa
import pytest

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
