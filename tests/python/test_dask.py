import os
import signal
import time

import distributed
import inquest_lab
import pytest

CONTRACT = {
    "hypothesis": "x stays under 10.",
    "execution": {"secrets": ["SECRET_KEY"]},
    "evidence": {
        "command": ["sh", "-c", "echo x: ${#SECRET_KEY} # {n}"],
        "cases": {"n": [1, 2, 3]},
        "expect": [{"metric": "x", "op": "==", "value": 9}],
    },
}
LOCAL = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "n_workers": 1, "threads_per_worker": 2}


def test_a_campaign_runs_on_the_cluster_of_a_client_with_its_keys(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SECRET_KEY", "Zq81-77xk")
    cluster = distributed.LocalCluster(security=True, local_directory=str(tmp_path), **LOCAL)
    with cluster, distributed.Client(cluster) as client:
        campaign = inquest_lab.run(CONTRACT, "run", client=client)
        assert client.submit(abs, -1).result() == 1
    assert campaign.verdict == "supported"
    assert campaign.to_pandas()["host"].notna().all()
    assert campaign.status()["hosts"][0]["slots"] == 2
    assert "PRIVATE KEY" not in (tmp_path / "run/operator_input/launch.json").read_text()
    with pytest.raises(inquest_lab.InquestError, match="is closed"):
        inquest_lab.run(CONTRACT, "again", client=client)


def test_an_adaptive_cluster_grows_from_no_worker_for_the_trials_of_a_driver(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Each trial waits for the other, so they end only once there are two workers.
    meet = f"touch {tmp_path}/{{n}}; until [ -e {tmp_path}/1 -a -e {tmp_path}/2 ]; do sleep 0.05; done; echo x: 9"
    evidence = {**CONTRACT["evidence"], "command": ["sh", "-c", meet], "cases": {"n": [1, 2]}}
    contract = {"hypothesis": "h", "budget": {"wall": "2m"}, "execution": {"sandbox": "none"}}
    actions = iter([{"action": "commit", "claim": "root", "evidence": evidence}])
    settings = {**LOCAL, "n_workers": 0, "threads_per_worker": 1}
    with distributed.LocalCluster(local_directory=str(tmp_path), **settings) as cluster:
        cluster.adapt(maximum=2, interval="200ms", target_duration="1s")
        with distributed.Client(cluster) as client:
            campaign = inquest_lab.run(contract, "run", client=client, driver=lambda _: next(actions, None))
    trials = campaign.to_pandas()
    assert set(trials["outcome"]) == {"pass"}
    assert trials["host"].notna().all()


def test_an_adaptive_cluster_keeps_a_worker_until_its_kept_files_are_fetched(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = f"touch {tmp_path}/begun; until [ -e {tmp_path}/go ]; do sleep 0.05; done; echo {{n}} > field; echo x: 9"
    evidence = {**CONTRACT["evidence"], "command": ["sh", "-c", script], "cases": {"n": [1]}, "keep": ["field"]}
    contract = {"hypothesis": "h", "budget": {"wall": "1m"}, "execution": {"sandbox": "none"}, "evidence": evidence}
    with distributed.LocalCluster(local_directory=str(tmp_path), **{**LOCAL, "n_workers": 0}) as cluster:
        cluster.adapt(maximum=1, interval="200ms")
        with distributed.Client(cluster) as client:
            campaign = inquest_lab.run(contract, "run", client=client, detach=True)
            runner = campaign.status()["runner"]["pid"]
            while not (tmp_path / "begun").exists():
                os.kill(runner, 0)
                time.sleep(0.05)
            # The trial ends while the runner is too slow to fetch anything.
            os.kill(runner, signal.SIGSTOP)
            (tmp_path / "go").touch()
            time.sleep(2)
            os.kill(runner, signal.SIGCONT)
            campaign.wait()
    assert campaign.verdict == "supported"
    assert "trials_interrupted" not in (tmp_path / "run/transcript.jsonl").read_text()
