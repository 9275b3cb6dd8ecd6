import numpy as np
import pandas as pd
import polyarm as pa
import pytest

TABLE = pd.DataFrame(
    {
        "timestamp": ["2024-03-02T10:00:00+02:00", "2024-03-02T09:00:00Z", "2024-03-01T23:00:00Z"],
        "Item ID": ["b", "a", "b"],
        "click": [True, False, False],
        "propensity_score": [0.25, 0.5, 0.75],
        "user": ["x", None, "z"],
    }
)


def contents(log):
    rows = [log.names[item] for item in log.items]
    return (
        rows,
        log.outcomes.tolist(),
        log.propensities.tolist(),
        log.times.astype("M8[h]").astype(str).tolist(),
    )


@pytest.mark.parametrize("form", ["pandas", "indexed", "csv", "german", "gzip", "xlsx", "parquet"])
def test_every_form_gives_the_same_log_in_order_of_time(form, tmp_path):
    source = tmp_path / {"gzip": "log.csv.gz", "german": "log.csv"}.get(form, f"log.{form}")
    if form == "parquet":
        pytest.importorskip("pyarrow")
        TABLE.assign(timestamp=pd.to_datetime(TABLE.timestamp, utc=True)).to_parquet(source)
    elif form == "xlsx":
        TABLE.to_excel(source, index=False)
    elif form == "german":
        TABLE.to_csv(source, sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n", index=False)
    elif form in ("csv", "gzip"):
        TABLE.to_csv(source)
    else:
        source = (
            TABLE
            if form == "pandas"
            else TABLE.set_index("timestamp").set_index("click", drop=False, append=True)
        )
    hours = ["2024-03-01T23", "2024-03-02T08", "2024-03-02T09"]
    assert contents(pa.read_log(source)) == (["b", "b", "a"], [0, 1, 0], [0.75, 0.25, 0.5], hours)


def test_dates_are_read_in_parts(tmp_path, monkeypatch):
    monkeypatch.setattr("polyarm.envs.files.sheets._ROWS_AT_ONCE", 2)
    lines = [
        "item,click,date",
        "0,0,2024-01-03",
        "1,0,2024-01-01 10:00:00.123456789",
        "",
        "",
        "2,1,2024-01-02T00Z",
    ]
    (path := tmp_path / "log.csv").write_text("\n".join(lines))
    assert pa.read_log(path).items.tolist() == [1, 2, 0]
    path.write_text("\n".join([*lines, "3,1,soon"]))
    with pytest.raises(pa.InputError, match="line 7, the column 'date' holds 'soon'"):
        pa.read_log(path)


def test_the_rows_of_a_round_come_together():
    table = pd.DataFrame({"item": [0, 1, 2, 3], "reward": 1.0, "round": [7, 3, 7, 3]})
    log = pa.read_log(table)
    assert (log.items.tolist(), log.rounds.tolist(), log.n_rounds) == ([1, 3, 0, 2], [0, 0, 1, 1], 2)
    log = pa.read_log(table.assign(time=[0, 1, 2, 3]))
    assert (log.items.tolist(), log.times.tolist()) == ([0, 2, 1, 3], [0, 2, 1, 3])


def test_names_stay_as_typed_and_a_time_can_be_the_outcome(tmp_path):
    (path := tmp_path / "log.csv").write_text("Exported today\narm,time\n007,3\n7,4\n")
    log = pa.read_log(path, outcome="time")
    assert (log.names, log.outcomes.tolist(), log.times) == (["007", "7"], [3, 4], None)


@pytest.mark.parametrize(
    ("late", "early", "options"),
    [
        ("3/25/2024 9:00", "3/2/2024 10:00", {}),
        ("25.03.2024 09:00", "02.03.2024 10:00", {}),
        ("25 Mar 2024 09:00", "2 Mar 2024 10:00", {}),
        ("2024-03-25 09:00:00 UTC", "2024-03-02 10:00:00.5 UTC", {}),
        ('"2024-03-25 09:00:00,120"', '"2024-03-02 10:00:00,7"', {}),
        ("25032409", "02032410", {"time_format": "%d%m%y%H"}),
        ("2024-03-25,09:00", "2024-03-02,10:00", {"time": ("date", "hour")}),
    ],
)
def test_dates_as_people_write_them(late, early, options, tmp_path):
    header = "arm,click,pscore,date" + ",hour" * ("time" in options)
    (path := tmp_path / "log.csv").write_text(f"{header}\na,yes,0.5,{late}\nb,No,0.5,{early}\n")
    hours = ["2024-03-02T10", "2024-03-25T09"]
    assert contents(pa.read_log(path, **options)) == (["b", "a"], [0, 1], [0.5, 0.5], hours)


@pytest.mark.parametrize(
    "top", ["March,,\n\nuser,arm,click", "# user,arm,click", "# arm,x,click\nuser,arm,click"]
)
def test_the_header_is_found_by_its_usual_names(top, tmp_path):
    (path := tmp_path / "log.csv").write_text(f"{top}\nx,a,1\n,b,0\n")
    log = pa.read_log(path)
    assert (log.names, log.outcomes.tolist()) == (["a", "b"], [1, 0])


def test_the_log_does_not_share_the_table():
    table = pd.DataFrame({"item": [0, 1], "reward": [1.0, 2.0]})
    log = pa.read_log(table)
    table.loc[0, "reward"] = 9
    assert log.outcomes.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("item,click\n1,0\n2,\n3,1\n", {}, "line 3, the column 'click' is empty"),
        ("item,click\n1,0\n,1\n", {}, "line 3, the column 'item' is empty"),
        ("item,click\n1,0\n2,maybe\n", {}, "line 3, the column 'click' holds 'maybe'"),
        ("item,click\n1,0\n2,inf\n", {}, "line 3.*a finite number"),
        ("item,click,pscore\n1,0,0\n", {}, "line 2.*a chance above 0"),
        ("item,click,pscore\n1,0,1e-200\n", {}, "line 2.*a chance above 0"),
        ("item,click,pscore\n1,0,25\n", {}, "at most 1"),
        ("item,click,date\n1,0,03/04/2024\n", {}, "day or the month first. Set time_format"),
        ("item,click,date\n1,0,13/04/2024\n1,0,04/13/2024\n", {}, "line 3.*holds '04/13/2024'"),
        ("item,click,date\n1,0,soon\n", {}, "holds 'soon'"),
        ("item,click,date\n1,0,03/04/2024\n", {"time_format": "%Q"}, "no format of dates"),
        ("item,click,user\n1,0,x\n,,y\n", {}, "line 3.*is empty"),
        ("item,click,reward\n1,0,1\n", {}, "outcome may be any of"),
        ("product,click\n1,0\n", {}, "which column holds the item"),
        ("item,click\n1,0\n", {"outcome": "clik"}, "Did you mean 'click'"),
        ("item,click\n1,0\n", {"item": "click", "outcome": "click"}, "different columns"),
        ("item,click\n", {}, "no rows"),
    ],
)
def test_a_bad_log_is_refused_with_the_cause(text, options, message, tmp_path):
    (path := tmp_path / "log.csv").write_text(text)
    with pytest.raises(pa.InputError, match=message):
        pa.read_log(path, **options)


def test_other_things_are_refused(tmp_path):
    with pytest.raises(pa.InputError, match="name of a file, or a DataFrame"):
        pa.read_log([1, 2])
    with pytest.raises(pa.InputError, match="what read_log gives"):
        pa.fit(TABLE)
    with pytest.raises(pa.InputError, match="row 1, the column 'click' is empty"):
        pa.read_log(pd.DataFrame({"item": [1, 2], "click": [1, np.nan]}))
    with pytest.raises(pa.InputError, match="each item of an action its own row"):
        pa.read_log(pd.DataFrame({"item": [[1, 2], [2]], "click": [1, 0]}))
    (path := tmp_path / "log.parquet").write_text("item,click\n")
    with pytest.raises(pa.InputError, match="Parquet"):
        pa.read_log(path)


@pytest.mark.parametrize(
    "text",
    ["source,target,delay\n" + "a,b,1\nb,c,2\na,c,4\n" * 5, "source,target,timestamp\na,b,1\nb,c,1\na,b,2\n"],
)
def test_a_log_is_not_taken_for_a_graph(text, tmp_path):
    (path := tmp_path / "log.csv").write_text(text)
    with pytest.raises(pa.InputError, match=r"looks like a log.*read_log"):
        pa.read_graph(path)
    actions = {"kind": "paths", "file": str(path), "source": "a", "target": "c"}
    instance = {
        "kind": "semi-bandit",
        "rewards": {"family": "gaussian", "means": [1] * (text.count("\n") - 1)},
    }
    with pytest.raises(pa.InputError, match="looks like a log"):
        pa.load(instance | {"actions": actions})
    assert (
        pa.load(instance | {"actions": actions | {"parallel": True}}).actions.n_items == text.count("\n") - 1
    )


def test_times_are_not_taken_for_nodes(tmp_path):
    (path := tmp_path / "log.csv").write_text("timestamp,item,click\n2024-03-01,a,1\n2024-03-02,b,0\n")
    with pytest.raises(pa.InputError, match="looks like a log"):
        pa.read_graph(path)
    assert len(pa.read_graph(path, ends=("timestamp", "item"))) == 2


def test_a_few_parallel_edges_are_a_graph(tmp_path):
    (path := tmp_path / "links.csv").write_text("source,target,time\na,b,1\na,b,2\na,b,3\n")
    assert len(pa.read_graph(path)) == 3
