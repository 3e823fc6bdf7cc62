"""The Python package, against the real program."""

import csv
import datetime
import json
import math
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import inquest_lab
import numpy
import pandas
import pytest
from inquest_lab import InquestError


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    for manifest in tmp_path.glob("*/mvp_manifest.json"):
        subprocess.run(["inquest", "cancel", manifest.parent], capture_output=True, check=False)


def sweep(values, script="echo y: {x}", **more):
    evidence = {"command": ["sh", "-c", script], "cases": {"x": values}}
    evidence["expect"] = [{"metric": "y", "op": "<", "value": 10}]
    return {"hypothesis": "y stays under 10.", "evidence": evidence, **more}


def disown(run):
    Path(run, "operator_input/seal.txt").unlink()


def slow(**more):
    return sweep(range(-30, 0), "sleep 0.1; echo y: {x}", **more)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_dict_runs_with_paths_from_the_working_directory_and_is_repeated():
    Path("model.sh").write_text("echo y: $1")
    contract = sweep(numpy.array([1.5, 12]), "sh model.sh {x}", inputs=[Path("model.sh")])
    campaign = inquest_lab.run(contract, output="-a run")
    assert (campaign.verdict, campaign.claims[0]["grade"]) == ("falsified", "pinned")
    assert [trial["metrics"]["y"] for trial in campaign.trials()] == [1.5, 12, 12]
    assert inquest_lab.run(contract, "-a run").verify() == campaign.verify()
    os.chdir("/")
    assert "falsified" in repr(campaign) and "The hypothesis is falsified" in campaign._repr_html_()


def test_a_question_gets_its_answer():
    rule = {"kind": "threshold", "x": "n", "where": [{"metric": "y", "op": ">", "value": 1000}]}
    ranges = {"n": {"min": 1, "max": 500, "integer": True}}
    evidence = {"command": ["sh", "-c", "echo y: $(({n} * {n}))"], "ranges": ranges, "rule": rule}
    campaign = inquest_lab.run({"evidence": evidence})
    assert (campaign.verdict, campaign.claims[0]["answer"]) == ("measured", {"n": 32})


def test_a_file_runs_into_a_directory_of_its_own_or_of_the_day():
    subprocess.run(["inquest", "init", "study"], check=True)
    for output, parent in [(None, "artifacts"), ("nightly/{date}", "nightly"), ("nightly/{date}", "nightly")]:
        campaign = inquest_lab.run(Path("study/inquest.toml"), output)
        assert campaign.directory.parent.name == parent and campaign.status()["phase"] == "completed"


def test_an_error_has_its_cause_and_its_hint():
    with pytest.raises(InquestError) as raised:
        inquest_lab.run(sweep([1], budget={"wal": "1h"}))
    assert "unknown key `wal`" in raised.value.cause and raised.value.hint == "did you mean `wall`?"
    with pytest.raises(InquestError, match="not a campaign"):
        inquest_lab.open(".")
    assert not os.listdir()
    campaign = inquest_lab.run(sweep([1]), "run")
    for refused in [campaign.pause, campaign.resume, campaign.best]:
        with pytest.raises(InquestError):
            refused()
    transcript = Path("run/transcript.jsonl")
    transcript.write_text(transcript.read_text().replace('"y":1', '"y":2', 1))
    with pytest.raises(InquestError):
        campaign.verify()


@pytest.mark.parametrize(
    ("values", "cause", "hint"),
    [
        ([1, math.nan], "`evidence.cases.x[1]` cannot be written as JSON: it is nan", "finite"),
        (numpy.array([1, math.inf], dtype="float32"), "`evidence.cases.x[1]`", "finite"),
        ([2**70 + 1], "64 bits", "text"),
        (numpy.array(["2020-01-01"], dtype="datetime64[ns]"), "datetime64[ns]", "text"),
        ([datetime.timedelta(seconds=1)], "timedelta", "90s"),
        (numpy.array([1.5], dtype=numpy.longdouble), "`evidence.cases.x[0]`", "astype(float)"),
        (pandas.DataFrame({"a": [1]}), "DataFrame", "to_dict"),
        (range(10**30), "over 4000000 items", "fewer"),
        ({1, 2}, "set", "sorted"),
        ((n for n in [1]), "generator", "list(...)"),
        ({(1, 2): 3}, "tuple", "keys"),
    ],
)
def test_a_value_that_json_lacks_is_named_with_its_remedy(values, cause, hint):
    with pytest.raises(InquestError) as raised:
        inquest_lab.run(sweep(values))
    assert cause in raised.value.cause and hint in raised.value.hint
    assert not os.listdir()


def test_warnings_and_the_reason_for_no_verdict_are_logged(caplog):
    inquest_lab.run(sweep([1]), "clean")
    assert not caplog.text
    assert inquest_lab.run(sweep([20], "echo y: 1"), "unused").verdict == "supported"
    assert "the program never sees that parameter" in caplog.text
    inquest_lab.run(sweep([1], "echo no module {x} >&2; exit 1"), "broken", detach=True).wait()
    assert "no verdict: inconclusive" in caplog.text and "no module 1" in caplog.text
    evidence = {**sweep([1])["evidence"], "command": ["/opt/elsewhere/python", "{x}"]}
    commit = {"action": "commit", "claim": "root", "evidence": evidence}
    inquest_lab.run({"hypothesis": "h"}, "driven", driver=lambda seen: None if seen["outcome"] else commit)
    assert "among those that a driver may run" in caplog.text


def test_a_call_that_is_repeated_after_its_data_changed_starts_a_revision(caplog):
    Path("data.txt").write_text("y: 1")
    contract = sweep([1], "cat {data.set} #{x}", execution={"data": {"set": "data.txt"}})
    inquest_lab.run(contract, "run")
    inquest_lab.run(contract, "run")
    assert "nothing ran" in caplog.text and "another `output`" in caplog.text
    Path("data.txt").write_text("y: 100")
    revised = inquest_lab.run(contract, "run")
    assert (revised.verdict, revised.status()["revision"]) == ("falsified", 2)


def test_a_sweep_is_measured():
    swept = inquest_lab.run({"evidence": {"command": ["echo", "y: {x}"], "cases": {"x": [1, 2]}}}, "run")
    assert swept.verdict == "measured"
    assert [trial["metrics"]["y"] for trial in swept.trials()] == [1, 2]


def test_python3_is_the_callers_although_its_environment_is_not_activated(monkeypatch):
    own = os.path.dirname(sys.executable)
    monkeypatch.setenv("PATH", ":".join(folder for folder in os.environ["PATH"].split(":") if folder != own))
    contract = sweep([1])
    contract["evidence"]["command"] = ["python3", "-c", f"import sys; print('y:', {{x}} + 99 * (sys.prefix != {sys.prefix!r}))"]
    assert inquest_lab.run(contract, "run").verdict == "supported"


def test_a_tilde_is_the_home(monkeypatch, tmp_path):
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    inquest_lab.run(sweep([1]), "~/run")
    assert inquest_lab.open("~/run").verdict == "supported" and os.listdir() == ["home"]


def test_the_table_keeps_an_integer_that_a_float_would_round():
    table = inquest_lab.run(sweep([2**53 + 1, 0.5], "echo y: 1 #{x}"), "run").to_pandas()
    assert list(table["case.x"][:2]) == [2**53 + 1, 0.5]


def test_the_table_has_numbers_where_the_trials_had_them():
    table = inquest_lab.run(sweep([1, "nan", "-inf", 2.5]), "run").to_pandas()
    assert list(table["outcome"]) == ["pass", "invalid", "invalid", "pass"] and list(table["trial"]) == [1, 2, 3, 4]
    numpy.testing.assert_array_equal(table["metrics.y"].to_numpy(), [1, math.nan, -math.inf, 2.5])
    paused = inquest_lab.run(sweep([1], intervention=[{"at_action": 0, "pause": True}]), "paused")
    assert paused.to_pandas().query("outcome == 'pass'").empty


@pytest.mark.parametrize("outside", [False, True])
def test_a_detached_campaign_is_steered_paused_resumed_and_forked(outside):
    contract = slow()
    if outside:
        contract["evidence"]["command"][0] = shutil.which("sh")
    campaign = inquest_lab.run(contract, "run", detach=True)
    assert inquest_lab.run(contract, "run", detach=True).status()["phase"] == "running"
    with pytest.raises(TimeoutError):
        campaign.wait(timeout=0)
    campaign.steer("--help")
    campaign.pause()
    assert inquest_lab.open("run").status()["phase"] == "paused"
    assert campaign.fork("child", max_wall_seconds=600).verdict == "supported"
    campaign.resume(detach=True).cancel()
    assert campaign.wait().status()["phase"] == "cancelled"


def test_a_trial_that_hit_its_limit_runs_again_after_extend():
    campaign = inquest_lab.run(sweep([1], "sleep 0.5; echo y: {x}", budget={"command": 0.1}), "run")
    assert campaign.verdict == "open"
    campaign.extend(command=30, wall="1h")
    assert campaign.resume().verdict == "supported"


def test_the_hints_of_a_paused_campaign_with_an_outside_path_lead_on(caplog):
    Path("y").write_text("y: 1\n")
    contract = sweep([1], "cat y # {x}", inputs=["y"], intervention=[{"at_action": 0, "pause": True}])
    contract["evidence"]["command"][0] = shutil.which("sh")
    campaign = inquest_lab.run(contract, "run")
    assert "no verdict: it is paused" in caplog.text
    Path("y").write_text("y: 1000\n")
    assert inquest_lab.open("run").fork("own").verdict == "supported"
    disown("run")
    with pytest.raises(InquestError, match="pass `revise=True`"):
        campaign.resume()
    assert inquest_lab.open("run").fork("child", trust=True).verdict == "supported"
    contract["intervention"] = []
    assert inquest_lab.run(contract, "run", revise=True).verdict == "falsified"


@pytest.mark.parametrize("trials", [0, 3])
def test_an_interrupt_leaves_it_resumable_and_the_same_call_goes_on(trials):
    contract = slow()
    # Tests that a shell started in the background inherit an ignored SIGINT. A kernel sets its own handler too.
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    script += f"import inquest_lab; inquest_lab.run({contract!r}, 'run')"
    with subprocess.Popen([sys.executable, "-c", script], start_new_session=True, stderr=subprocess.PIPE) as kernel:
        until(Path("run/mvp_manifest.json").exists)
        until(lambda: not trials or len(inquest_lab.open("run").trials()) >= trials)
        os.killpg(kernel.pid, signal.SIGINT)
        said = kernel.communicate()[1].decode()
    assert "KeyboardInterrupt" in said and f"kept in '{Path('run').absolute()}'" in said
    assert inquest_lab.open("run").status()["phase"] == "incomplete"
    assert inquest_lab.run(contract, "run").verdict == "supported"


def test_a_function_drives_and_its_exception_loses_nothing():
    commit = {"action": "commit", "claim": "root", "evidence": sweep([1, 20])["evidence"]}

    def failing(observation):
        assert "y stays under 10." in observation["instructions"]
        if observation["outcome"] is None:
            return {"action": "write", "path": "kept.txt", "content": "kept"}
        raise ZeroDivisionError

    def deciding(observation):
        return commit if observation["verdict"] == "open" else None

    with pytest.raises(ZeroDivisionError):
        inquest_lab.run({"hypothesis": "y stays under 10."}, "run", driver=failing)
    campaign = inquest_lab.open("run").resume(driver=deciding)
    assert (campaign.verdict, campaign.status()["phase"]) == ("falsified", "completed")
    assert Path("run/workspace/kept.txt").read_text() == "kept"


def test_the_table_keeps_a_text_as_it_is():
    table = inquest_lab.run(sweep(["007", "=1"], "echo y: 1 #{x}"), "run").to_pandas()
    assert list(table["case.x"][:2]) == ["007", "=1"]


def test_a_function_drives_a_fork_and_the_same_call_goes_on():
    commit = {"action": "commit", "claim": "root", "evidence": sweep([1, 20])["evidence"]}
    parent = inquest_lab.run({"hypothesis": "y stays under 10."}, "run", driver=lambda _: None)
    assert parent.fork("child", driver=lambda _: None).verdict == "open"
    child = parent.fork("child", driver=lambda seen: commit if seen["verdict"] == "open" else None)
    assert (parent.verdict, child.verdict, child.directory.name) == ("open", "falsified", "child")
    with pytest.raises(InquestError, match="takes no `detach`"):
        parent.fork("other", driver=lambda _: None, detach=True)
    assert not Path("other").exists()


def test_a_hint_names_arguments_and_methods_in_place_of_flags_and_commands():
    contract = sweep([1])
    contract["evidence"]["command"][0] = shutil.which("sh")
    campaign = inquest_lab.run(contract, "run")
    disown("run")
    Path("taken").mkdir()
    Path("taken/file").touch()
    for refused, hint in [
        (lambda: inquest_lab.run(contract, "taken"), "directory for `output`"),
        (lambda: inquest_lab.run(contract, "new", reuse="absent"), "give `reuse`"),
        (lambda: inquest_lab.run({"hypothesis": "h"}), "pass a `driver`"),
        (lambda: inquest_lab.open("run").fork("new"), "pass `trust=True`"),
        (lambda: inquest_lab.open("taken"), "the `output` of `run()`"),
        (lambda: campaign.fork("new", at=1, max_trials=9), "leave `at` out"),
        (campaign.pause, "`status()`"),
    ]:
        with pytest.raises(InquestError) as raised:
            refused()
        assert hint in raised.value.hint and "--" not in str(raised.value)


def test_a_path_that_looks_like_a_hint_stays_as_it_is():
    name = "choose another --output, or `inquest fork`"
    Path(name).mkdir()
    Path(name, "file").touch()
    for driver in [None, lambda _: None]:
        with pytest.raises(InquestError) as raised:
            inquest_lab.run(sweep([1]), name, driver=driver)
        assert name in raised.value.cause and raised.value.hint.endswith("for `output`")


def test_a_reason_is_logged_in_pythons_terms_and_stored_in_the_command_lines(caplog):
    paused = inquest_lab.run(slow(), "paused", detach=True)
    paused.pause()
    paused.wait()
    assert "`resume()`, or `run()` with `resume=True`, goes on" in caplog.text
    contract = sweep([1], "echo y: $(({seed} % 2 * 20)) # {x}")
    contract["evidence"]["rule"] = {"kind": "rate", "at_least": 0.5, "max_trials": 30}
    undecided = inquest_lab.run({**contract, "seed": 1}, "undecided")
    assert "`fork()` with `max_trials` goes on from them" in caplog.text
    for campaign in [paused, undecided]:
        printed = subprocess.check_output(["inquest", "status", campaign.directory, "--json"])
        assert campaign.status() == json.loads(printed) and "`inquest " in campaign.status()["reason"]


def test_a_changed_data_set_is_refused_until_the_change_is_accepted():
    Path("data.txt").write_text("old")
    contract = sweep([1], execution={"data": {"set": "data.txt"}}, intervention=[{"at_action": 1, "pause": True}])
    second = {"id": "again", "statement": "y is small.", "parent": "root", "relation": "refines"}
    contract["claim"] = [{**second, "evidence": sweep([2])["evidence"]}]
    campaign = inquest_lab.run(contract, "run")
    Path("data.txt").write_text("changed")
    with pytest.raises(InquestError, match="pass `accept_runtime_change=True`"):
        campaign.resume()
    assert campaign.resume(accept_runtime_change=True).status()["phase"] == "completed"


def test_a_wider_sweep_reuses_trials():
    first = inquest_lab.run(sweep([1, 2]), "first")
    wider = inquest_lab.run(sweep([1, 2, 3]), "wider", reuse=[first])
    assert [trial["reused"] for trial in wider.trials()][:3] == [True, True, False]


def test_the_best_candidate_has_its_values_and_says_whether_its_gain_is_confirmed():
    improve = {"minimize": "y", "ranges": {"x": {"min": 1, "max": 4, "integer": True}}, "start": {"x": 4}}
    contract = {"hypothesis": "y can fall.", "improve": improve, "evidence": {"command": ["echo", "y: {x}"]}}
    campaign = inquest_lab.run(contract, "run")
    table = campaign.to_pandas()
    printed = subprocess.check_output(["inquest", "trials", "run", "--csv"], text=True)
    assert list(table.columns) == next(csv.reader(printed.splitlines()))
    scores = table["metrics.candidate.y"].fillna(table["metrics.best.y"]).fillna(table["metrics.start.y"])
    assert list(table["values.x"]) == list(scores) and table["values.x"].nunique() > 2
    best = campaign.best("tuned")
    assert (best["values"], best["confirmed"], best["gain"]["value"]) == ({"x": 1}, True, 3)
    assert Path("tuned/values.json").exists()
