"""Real processes: this machine's, and a Dask scheduler with two workers on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import polars as pl
import psutil
import pytest

import coursemine as cm
from coursemine.batch import cluster, workers
from coursemine.batch.folder import Folder
from coursemine.batch.task import Task, analyse
from coursemine.batch.workers import processes
from coursemine.cohort.selection import Selection
from coursemine.mining.engine import pieces
from tests.batch.courses import store, varied
from tests.batch.loopback import running, until

COURSES = 24


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A warehouse without its key."""
    warehouse = cm.Warehouse(tmp_path_factory.mktemp("home"))
    store(warehouse, {f"Course {seed}": varied(seed) for seed in range(COURSES)})
    (warehouse.home / "key").unlink()
    return warehouse.home


@pytest.fixture(scope="module")
def expected(home, tmp_path_factory):
    with ThreadPoolExecutor(1) as one:
        result = cm.analyse_all(
            tmp_path_factory.mktemp("one"), home=home, reports=False, executor=one
        )
    assert result.complete
    assert result.recurring.height
    return result.to_json()


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_the_command_on_two_cores(run, home, expected, out):
    done = run("batch", "-o", out, "--home", home, "--no-reports", "--workers", 2)
    assert (out / "tables.json").read_text("utf-8") == expected
    assert f"{COURSES} of {COURSES} courses done" in done.stderr
    assert "An activity (file) goes with higher marks" in done.stdout
    failed = run("batch", "-o", out, "--home", home, "--course", "#1", "--where", "Nope", code=1)
    assert "Course 0 failed: There is no “Nope”" in failed.stderr


def test_workers_have_one_thread_and_the_caller_keeps_its_environment():
    before = dict(os.environ)
    with processes(2) as pool:
        assert dict(os.environ) == before
        assert pool.submit(pl.thread_pool_size).result() == 1
        assert pool.submit(os.getenv, "OPENBLAS_NUM_THREADS").result() == "1"


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_an_interrupted_script_resumes(home, expected, out, batch, tmp_path, how):
    script = tmp_path / "script.py"  # with no guard for __main__
    script.write_text(
        "import coursemine as cm, signal\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"cm.analyse_all({str(out)!r}, home={str(home)!r}, reports=False, workers=1)"
    )
    with subprocess.Popen([sys.executable, script], stderr=subprocess.DEVNULL) as process:
        until(lambda: len(Folder(out).saved()) >= 3)
        children = psutil.Process(process.pid).children()
        process.send_signal(getattr(signal, how))
    until(lambda: all(map(has_ended, children)))
    finished = len(Folder(out).saved())
    assert batch(home=home).to_json() == expected
    assert 0 < len(batch.analysed) == COURSES - finished


def deadly_to_the_second(task):
    if task.course_id == 2:
        os._exit(1)
    return analyse(task)


def test_a_course_that_kills_its_worker_is_the_only_loss(home, out, monkeypatch):
    monkeypatch.setattr(workers, "analyse", deadly_to_the_second)
    result = cm.analyse_all(out, home=home, reports=False, workers=1, courses=[1, 2, 3, 4])
    assert sorted(result.rows["course_id"]) == [1, 3, 4]
    assert result.failed["course_id", "problem"].rows() == [(2, cluster.died())]


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with running(tmp_path_factory.mktemp("dask")) as dask:
        dask.worker()
        yield dask


@pytest.fixture
def second_worker(dask):
    """Beside the one that stays. A test may stop it."""
    if len(dask.started) < 3 or dask.started[-1].poll() is not None:
        dask.worker()
    dask.await_workers(2)
    return dask.started[-1]


def test_a_cluster_gives_the_result_of_one_process(run, dask, second_worker, home, expected, out):
    run("batch", "-o", out, "--home", home, "--no-reports", "--scheduler", dask.address)
    assert (out / "tables.json").read_text("utf-8") == expected
    result = cm.analyse_all(out, home=home, courses=1, scheduler=str(dask.file))
    page = (out / result.rows["report"][0]).read_text("utf-8")
    assert "“Slides 1” goes with higher marks" in page


@pytest.mark.parametrize(
    "words", [["rules", "--min-confidence", 0.5], ["rules", "--top", 9], ["itemsets"]], ids=str
)
def test_a_commands_search_on_a_cluster(
    run, dask, second_worker, home, tmp_path, words, monkeypatch
):
    (baskets := tmp_path / "baskets.dat").write_text("1 2 3\n1 2\n2 3 4\n1 2 4\n" * 9)
    sent, submit = [], cluster._Workers.submit
    monkeypatch.setattr(cluster._Workers, "submit", lambda *call: sent.append(1) or submit(*call))
    for data in (["--home", home, "--course", "#1"], [baskets]):
        alone = run(*words, *data, "--format", "json").stdout
        assert json.loads(alone)["rows"]
        assert run(*words, *data, "--format", "json", "--scheduler", dask.address).stdout == alone
        assert sent
        sent.clear()


def test_a_large_search_survives_a_worker(dask, second_worker, monkeypatch):
    baskets = cm.Transactions.from_array(np.random.default_rng(0).random((30_000, 40)) < 0.4)
    search = {"min_count": 700, "min_confidence": 0.4, "max_length": 4}
    alone = cm.rules(baskets, **search)
    spend = pieces.Budget.spend

    def stop_at_the_first_piece(budget, work):
        second_worker.kill()
        spend(budget, work)

    with cm.cluster(dask.address) as workers:
        assert cm.rules(baskets, executor=workers, **search).equals(alone)
        with pytest.raises(cm.LimitError):
            cm.rules(baskets, executor=workers, max_work=10, **search)
        monkeypatch.setattr(pieces.Budget, "spend", stop_at_the_first_piece)
        assert cm.rules(baskets, executor=workers, **search).equals(alone)
    assert alone.height > 10_000
    second_worker.wait()


def test_a_worker_that_is_stopped_half_way(dask, second_worker, home, expected, out, monkeypatch):
    save = Folder.save

    def save_and_stop(folder, course_id, record):
        save(folder, course_id, record)
        if len(folder.saved()) == COURSES // 3:
            second_worker.kill()

    monkeypatch.setattr(Folder, "save", save_and_stop)
    result = cm.analyse_all(out, home=home, reports=False, scheduler=dask.address)
    assert second_worker.wait(5) != 0
    assert result.to_json() == expected


def test_a_worker_of_another_release_is_refused(dask, home, out, monkeypatch):
    monkeypatch.setattr(cluster, "VERSION", "99")
    with pytest.raises(cm.CoursemineError, match="this machine 99"):
        cm.analyse_all(out, home=home, courses=1, scheduler=dask.address)


def test_a_worker_that_cannot_see_the_warehouse_says_so(tmp_path):
    with pytest.raises(cm.WarehouseError, match="cannot see the warehouse"):
        analyse(Task(str(tmp_path), 1, Selection(), None, "en", with_report=False))


def test_losing_the_scheduler_is_an_error_and_no_wait(tmp_path):
    with running(tmp_path) as dask, cm.cluster(dask.address) as workers:
        waiting = workers.submit(int)
        dask.scheduler.kill()
        with pytest.raises(cm.CoursemineError, match="connection to the cluster was lost"):
            waiting.result(60)


def test_an_address_where_nothing_listens(run, home, out, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        refused = run("batch", "-o", out, "--home", home, "--scheduler", address, code=2)
    assert "No Dask scheduler answers" in refused.stderr
    missing = run("batch", "-o", out, "--home", home, "--scheduler", out / "none.json", code=2)
    assert "Give the scheduler's address" in missing.stderr


def test_without_dask_only_a_cluster_is_refused(run, batch, home, out, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert batch(home=home, courses=1).complete
    refused = run("batch", "-o", out, "--home", home, "--scheduler", "tcp://127.0.0.1:1", code=2)
    assert "coursemine[cluster]" in refused.stderr
