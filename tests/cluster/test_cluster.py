"""Real worker processes, on loopback. The workers that are killed are the ones started here."""

import copy
import errno
import importlib
import os
import pickle
import shutil
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import hashweave
from hashweave import Collection, HashweaveError
from hashweave.cluster import Cluster, ClusterError
from hashweave.collection.search.request import Request
from hashweave.collection.shards import shard_set, warm
from hashweave.errors import FileError, InputError
from tests.duplicated import duplicated
from tests.products import contents, products, write_parts

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")
psutil = pytest.importorskip("psutil")

FRAME = products(3000)
QUERIES = FRAME[::60]


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    return write_parts(tmp_path_factory.mktemp("cluster") / "parts", FRAME, [500] * 6)


@pytest.fixture(scope="module")
def plain(parts):
    """Built, and searched, with no cluster."""
    with Collection.build(parts.parent / "plain.hw", parts) as collection:
        yield collection


@pytest.fixture(scope="module")
def started():
    with Cluster(workers=2) as cluster:
        yield cluster


@pytest.fixture
def cluster(started):
    started._runner.client.wait_for_workers(2, timeout=120)
    return started


@pytest.fixture
def address(client):
    """Of the started cluster, with its keys in Dask's settings, as for any cluster with TLS."""
    keys = client.security
    own = {"ca-file": keys.tls_ca_file, "client.cert": keys.tls_client_cert}
    own["client.key"] = keys.tls_client_key
    with dask.config.set({f"distributed.comm.tls.{name}": key for name, key in own.items()}):
        yield client.scheduler.address


@pytest.fixture
def client(cluster):
    return cluster._runner.client


@pytest.fixture(params=[3, 6], ids=["too large for one worker", "small"])
def n_held(request, monkeypatch):
    """How many of the six shards a worker holds, once it has had a part in a `match`."""
    if request.param == 3:
        monkeypatch.setattr(shard_set, "_BYTES_FOR_ONE_WORKER", 0)
    monkeypatch.setattr(Request, "batch_size", lambda self, target: 7)
    return request.param


@contextmanager
def losing_a_busy_worker(client):
    """Freeze a worker, and kill it once the scheduler has given it work that it cannot finish."""
    address, pid = min(client.run(os.getpid).items())
    over, killed = threading.Event(), threading.Event()

    def kill_when_busy():
        while not over.wait(0.02):
            if client.processing([address])[address]:
                killed.set()
                break
        os.kill(pid, signal.SIGKILL)

    os.kill(pid, signal.SIGSTOP)
    killer = threading.Thread(target=kill_when_busy)
    killer.start()
    try:
        yield
    finally:
        over.set()
        killer.join()
    assert killed.is_set()


def test_it_listens_on_loopback_only(client):
    pids = [os.getpid(), *client.run(os.getpid).values()]
    sockets = [link for pid in pids for link in psutil.Process(pid).net_connections()]
    assert {link.laddr.ip for link in sockets if link.status == "LISTEN"} == {"127.0.0.1"}


def test_ctrl_c_is_left_to_the_parent(client):
    assert set(client.run(signal.getsignal, signal.SIGINT).values()) == {signal.SIG_IGN}


def test_workers_answer_as_one_process_does_and_stay_warm_between_clients(
    plain, client, n_held, tmp_path, address
):
    def indexes():
        shards = [shard for shard in warm._kept.values() if shard.path.parent == folder]
        return {shard.path.name: id(shard.warm.loaded) for shard in shards if shard.warm.loaded}

    folder, seen = shutil.copytree(plain.path, tmp_path / "shop.hw").resolve(), []
    for options in ({"where": "stock > 6", "explain": True}, {"rerank": False}):
        with Cluster(address) as joined:
            shop = Collection.open(folder, cluster=joined)
            assert_frame_equal(
                shop.match(QUERIES, 9, **options), plain.match(QUERIES, 9, **options)
            )
        seen.append(client.run(indexes))
    assert [len(held) for held in seen[0].values()] == [n_held, n_held]
    assert seen[0] == seen[1]


@pytest.mark.usefixtures("n_held")
def test_doubts_and_mistakes_of_a_match_reach_its_caller(plain, cluster):
    shop = Collection.open(plain.path, cluster=cluster)
    queries = [*QUERIES["name", "price"][:20].to_dicts(), {"name": None, "price": 20.0}]
    with pytest.warns(UserWarning, match="too little to tell records apart.*: row 21"):
        shop.match(queries)
    with pytest.raises(HashweaveError, match="Did you mean 'price'"):
        shop.match(QUERIES, where="prise < 1")


def test_starting_workers_does_not_limit_this_process_to_one_thread(monkeypatch):
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "PYTHONHASHSEED"):
        monkeypatch.delenv(name, raising=False)
    before = dict(os.environ)
    with Cluster(workers=1) as cluster:
        assert dict(os.environ) == before
        (client := cluster._runner.client).restart()
        assert [*client.run(os.getenv, "OMP_NUM_THREADS").values()] == ["1"]
    assert dict(os.environ) == before


def test_a_worker_killed_in_mid_build_changes_no_byte(parts, plain, cluster, client, tmp_path):
    loss, stages = losing_a_busy_worker(client), []

    def progress(stage, done, total):
        if stage == "Encoding" and stage not in stages:
            loss.__enter__()
        stages.append(stage)

    try:
        Collection.build(tmp_path / "shop.hw", parts, cluster=cluster, progress=progress)
    finally:
        loss.__exit__(None, None, None)
    assert contents(tmp_path / "shop.hw") == contents(plain.path)


@pytest.mark.usefixtures("n_held")
def test_a_worker_killed_in_mid_search_loses_no_hit(plain, cluster, client):
    shop = Collection.open(plain.path, cluster=cluster)
    shop.search("bara")
    with losing_a_busy_worker(client):
        found = shop.match(QUERIES, 20)
    assert_frame_equal(found, plain.match(QUERIES, 20))


def test_changes_and_mistakes_pass_through_workers(parts, cluster, client, tmp_path):
    shop = Collection.build(tmp_path / "shop.hw", parts / "part-0[01]*", cluster=Cluster(client))
    assert shop.upsert([{"id": "p7", "name": "zebra crossing"}]) == {"added": 0, "replaced": 1}
    assert shop.delete(["p8", "p600"]) == 2
    assert shop.search("zebra crossing", 1)["id"].to_list() == ["p7"]
    assert shop.search("bara", where="id in ('p8', 'p600')").is_empty()
    shop.verify()
    with pytest.raises(HashweaveError, match="Did you mean 'price'"):
        shop.search("bara", where="prise < 1")
    FRAME[3].write_csv(tmp_path / "again.csv")
    with pytest.raises(HashweaveError, match=r"again.csv, line 2: the id 'p3' is a duplicate"):
        Collection.build(tmp_path / "b.hw", [parts, tmp_path / "again.csv"], cluster=cluster)


def test_the_commands(parts, plain, cli, tmp_path, address):
    shop, joining = tmp_path / "shop.hw", ("--scheduler", address)
    QUERIES.write_csv(tmp_path / "queries.csv")
    assert "3,000 records in 6 shards" in cli("build", parts, "-o", shop, *joining).out
    assert contents(shop) == contents(plain.path)
    for command in (
        ("search", shop, "bara", "--where", "price < 50"),
        ("match", shop, tmp_path / "queries.csv", "-k", 2),
        ("duplicates", shop, "--where", "stock = 1"),
        ("info", shop),
        ("verify", shop),
    ):
        alone, together = cli(*command), cli(*command, *joining)
        assert (alone.status, together.status) == (0, 0)
        assert together.out == alone.out != ""
    assert "replaced 50" in cli("add", shop, tmp_path / "queries.csv", *joining).out
    assert "Records now: 2,999" in cli("delete", shop, "p1", *joining).out
    assert "64-bit codes" in cli("refit", shop, "--bits", 64, *joining).out
    assert "not both" in cli("info", shop, "--workers", 1, *joining).err
    assert "is a single file" in cli("info", next(shop.glob("*.hw")), "--workers", 1).err


def test_a_pickled_collection_leaves_its_cluster_behind(plain, cluster):
    shop = Collection.open(plain.path, cluster=cluster)
    assert_frame_equal(pickle.loads(pickle.dumps(shop)).search("bara"), shop.search("bara"))
    assert copy.deepcopy(shop)._backend.runner is cluster._runner
    with pytest.raises(InputError, match="Cluster cannot be pickled"):
        pickle.dumps(cluster)


def test_a_worker_spells_options_as_its_caller_does(cluster, cli, tmp_path, address):
    (tmp_path / "ragged.csv").write_text("id,name\n1,lamp\n2,oak chair\n3,desk\n4,bed,extra\n")
    joining = ("--scheduler", address)
    refused = cli("build", tmp_path / "ragged.csv", "-o", tmp_path / "a.hw", *joining)
    assert "or give --separator." in refused.err
    with pytest.raises(HashweaveError, match="or give separator="):
        Collection.build(tmp_path / "a.hw", tmp_path / "ragged.csv", cluster=cluster)


def test_a_task_that_fails_is_an_error(cluster):
    with pytest.raises(ClusterError, match=r"3 times on the worker tls://.*ModuleNotFoundError"):
        list(cluster._runner.run(importlib.import_module, [("hashweave.absent",)]))


@pytest.mark.parametrize(
    ("error", "cause", "n_failures", "n_tries"),
    [
        (RuntimeError("a hiccup"), None, 2, 3),
        (FileError("storage"), OSError(errno.ESTALE, "Stale file handle"), 1, 2),
        (FileError("storage"), OSError(errno.EIO, "Input/output error"), 3, 3),
        (FileError("no such file"), OSError(errno.ENOENT, "No such file"), 1, 1),
        (InputError("a mistake"), None, 1, 1),
    ],
)
def test_only_what_may_pass_is_tried_again(cluster, tmp_path, error, cause, n_failures, n_tries):
    def task():
        done = len(list(tmp_path.iterdir()))
        (tmp_path / str(done)).touch()
        if done < n_failures:
            raise error from cause
        return "done"

    results = cluster._runner.run(task, [()])
    if n_tries > n_failures:
        assert list(results) == [(0, "done")]
    else:
        with pytest.raises(type(error), match=str(error)):
            list(results)
    assert len(list(tmp_path.iterdir())) == n_tries


def test_a_task_that_kills_every_worker_is_an_error():
    with dask.config.set({"distributed.scheduler.allowed-failures": 0}):
        fragile = Cluster(workers=1)
    with fragile, pytest.raises(ClusterError, match="died"):
        list(fragile._runner.run(os._exit, [(1,)]))


@pytest.fixture
def idle_scheduler():
    settings = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    options = {"scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=0, **settings | options) as local:
        yield local


@contextmanager
def worker_with(packages, scheduler):
    """A worker that imports hashweave from the folder `packages`, whatever is installed."""
    script = """
import asyncio, importlib.machinery, sys
sys.meta_path.insert(0, importlib.machinery.PathFinder)
sys.path.insert(0, sys.argv[1])
from distributed import Worker

async def work():
    options = {"name": "late", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    async with Worker(sys.argv[2], local_directory=sys.argv[1], **options) as worker:
        await worker.finished()

asyncio.run(work())
"""
    command = [sys.executable, "-c", script, packages, scheduler.scheduler_address]
    with subprocess.Popen(command) as process:
        try:
            yield
        finally:
            process.kill()


@pytest.mark.parametrize("change", [None, "a line", "a module"])
def test_a_worker_that_joins_later_must_have_the_same_source(idle_scheduler, tmp_path, change):
    copy = shutil.copytree(Path(hashweave.__file__).parent, tmp_path / "hashweave")
    shutil.copy(importlib.import_module("hashweave._native").__file__, copy)
    if change == "a line":
        with (copy / "features" / "tokens.py").open("a") as file:
            file.write("N_BUCKETS = 8\n")
    elif change == "a module":
        shutil.rmtree(copy / "cluster")
        (copy / "cluster.py").touch()
    with (
        Cluster(idle_scheduler.scheduler_address) as cluster,
        worker_with(tmp_path, idle_scheduler),
    ):
        results = cluster._runner.run(Path.touch, [(tmp_path / "ran",)])
        if change is None:
            list(results)
        else:
            with pytest.raises(
                ClusterError, match=r"worker tcp:\S+ \(late\) has another .*Install"
            ):
                list(results)
    assert (tmp_path / "ran").exists() == (change is None)


def test_a_cluster_without_workers_is_an_error_and_not_a_hang(parts, idle_scheduler, tmp_path):
    with (
        Cluster(idle_scheduler.scheduler_address, wait_seconds=0.1) as cluster,
        pytest.raises(ClusterError, match="no worker"),
    ):
        Collection.build(tmp_path / "shop.hw", parts, cluster=cluster)


def test_a_lost_scheduler_is_an_error(parts, idle_scheduler, tmp_path):
    with Cluster(idle_scheduler.scheduler_address) as cluster:
        closing = threading.Timer(0.5, idle_scheduler.close)
        closing.start()
        with pytest.raises(ClusterError, match="scheduler was lost"):
            Collection.build(tmp_path / "shop.hw", parts, cluster=cluster)
        closing.join()


def test_a_closed_cluster_is_an_error(plain, address):
    with Cluster(address) as joined:
        shop = Collection.open(plain.path, cluster=joined)
    with pytest.raises(ClusterError, match="closed"):
        shop.search("bara")


def test_a_scheduler_that_is_not_there(monkeypatch):
    monkeypatch.setattr("hashweave.cluster.cluster._CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ClusterError, match="Cannot join"):
            Cluster(f"tcp://127.0.0.1:{deaf.getsockname()[1]}")


@pytest.mark.parametrize("options", [{}, {"workers": 0}, {"scheduler": 2}, {"scheduler": ""}])
def test_bad_options(options):
    with pytest.raises(HashweaveError, match="workers"):
        Cluster(**options)


def test_workers_deduplicate_and_link_as_one_process_does(plain, cluster):
    copies = FRAME[::7].with_columns(pl.col("name") + "x")
    with Collection.open(plain.path, cluster=cluster) as spread:
        assert spread.link(copies).pairs.equals(linked := plain.link(copies).pairs)
        assert spread.link(copies[:5]).pairs.equals(plain.link(copies[:5]).pairs)
        assert spread.dedupe(keep=False).candidates().equals(plain.dedupe(keep=False).candidates())
    names = dict(FRAME.select("id", "name").rows())
    assert all(names[a] == names[b] for a, b, *_ in linked.rows())
    # A few names belong to dozens of products. With no price, their copies fit several equally.
    are_plain = pl.col("price").is_not_null() | (pl.len().over("name") < 50)
    assert {*FRAME.filter(are_plain)["id"]} & {*copies["id"]} <= {*linked["left_id"]}


def test_workers_do_all_of_dedupe_on_files_and_outlast_the_loss_of_one(
    cluster, client, tmp_path, monkeypatch
):
    table, _ = duplicated(900, 600)
    folder, expected = write_parts(tmp_path / "parts", table, [500] * 3), hashweave.dedupe(table)
    loss, stages = losing_a_busy_worker(client), []

    def progress(stage, done, total):
        if stage == "Comparing" and stage not in stages:
            loss.__enter__()
        stages.append(stage)

    for name in ("find_neighbors", "compare_pairs", "judge_pairs", "Forest"):
        monkeypatch.delattr(hashweave._native, name)  # In this process alone.
    monkeypatch.setattr("hashweave.entities.candidates.batch_size", lambda *_: 700)
    try:
        found = hashweave.dedupe(folder / "*.parquet", cluster=cluster, progress=progress)
    finally:
        loss.__exit__(None, None, None)
    assert found.records.equals(expected.records)
    assert found.pairs.equals(expected.pairs)
    assert {"Reading", "Finding neighbors", "Judging, round 1", "Clustering"} <= {*stages}


def test_the_commands_take_plain_tables_to_workers(cli, tmp_path, address):
    table, _ = duplicated()
    left, right = (
        write_parts(tmp_path / name, half, [125] * 2)
        for name, half in zip("ab", table.iter_slices(250), strict=True)
    )
    for command in (("dedupe", left), ("dedupe", left, right), ("link", left, right)):
        alone, together = cli(*command), cli(*command, "--scheduler", address)
        assert (alone.status, together.status) == (0, 0), together.err
        assert together.out == alone.out != ""


def test_started_workers_take_no_task_from_another_client(client):
    port = client.scheduler.address.rpartition(":")[2]
    strangers = [("tcp", None), ("tls", distributed.Security.temporary())]
    for scheme, keys in strangers:
        with pytest.raises(OSError, match=r"(?i)timed out|certificate|closed"):
            distributed.Client(f"{scheme}://127.0.0.1:{port}", security=keys, timeout=1)
    assert all(name.startswith("tls://") for name in client.scheduler_info()["workers"])
