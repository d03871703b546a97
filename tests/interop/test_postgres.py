"""Against a real server, in a scratch database. `.ci/postgres.sh COMMAND` provides the server."""

import itertools
import os
import secrets

import numpy as np
import pytest

from hashweave import Collection, HashweaveError, pack
from hashweave.codes import from_convention, to_convention
from hashweave.interop import QueryEncoder, export
from tests.faults import is_killed_at_rename
from tests.products import contents, products

psycopg = pytest.importorskip("psycopg")
pytestmark = pytest.mark.filterwarnings("ignore:Records with no usable source")

# A table as the first release leaves it.
RELEASED = """
CREATE EXTENSION vector;
CREATE TABLE hashweave_0123456789ab (id text, code bit(3) NOT NULL);
INSERT INTO hashweave_0123456789ab VALUES ('mine', B'101');
ALTER TABLE hashweave_0123456789ab ADD PRIMARY KEY (id);
CREATE INDEX ON hashweave_0123456789ab USING hnsw (code bit_hamming_ops);
ALTER TABLE hashweave_0123456789ab RENAME TO shop
"""


@pytest.fixture
def address():
    server = os.environ.get("HASHWEAVE_POSTGRES")
    if not server:
        pytest.skip("HASHWEAVE_POSTGRES names no PostgreSQL server; .ci/postgres.sh starts one")
    name = f"hashweave_test_{secrets.token_hex(4)}"
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        yield psycopg.conninfo.make_conninfo(server, dbname=name)
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def run(address):
    """Run SQL, and return the rows of its last statement."""
    with psycopg.connect(address, autocommit=True) as connection:

        def run(statement, *values):
            cursor = connection.execute(statement, values or None)
            while cursor.nextset():
                pass
            return cursor.fetchall() if cursor.description else None

        yield run


def tables(run):
    return [name for (name,) in run("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")]


def test_postgres_gives_our_distances(shop, queries, our_distances, address, run, cli, tmp_path):
    model = tmp_path / "shop.model"
    outcome = cli("export", shop.path, "--to", "pgvector", "-o", address, "--model", model)
    encoder = QueryEncoder(model)
    texts = to_convention(encoder.encode(queries), "pgvector", n_bits=encoder.n_bits).tolist()
    found = [dict(run("SELECT id, code <~> %s::varbit FROM shop", text)) for text in texts]
    assert found == our_distances
    column = "SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = "
    assert run(f"{column} 'shop'::regclass AND attname = 'code'") == [(f"bit({encoder.n_bits})",)]

    sample = run(outcome.out)
    assert (len(sample), sample[0][1]) == (10, 0)
    run("SET enable_seqscan = off")
    plan = run(outcome.out.replace("SELECT", "EXPLAIN SELECT"))
    (index,) = run("SELECT indexname FROM pg_indexes WHERE indexdef LIKE '%USING hnsw%'")[0]
    assert index in str(plan)


def test_names_stay_names(shop, address, run):
    run('CREATE SCHEMA "My %s Schema"; CREATE TABLE other (n int)')
    run("CREATE SCHEMA extensions; CREATE EXTENSION vector SCHEMA extensions")
    name = 'a.b"; DROP TABLE other; -- {x} %s 字'
    done = export(shop, address, to="pgvector", table=name, schema="My %s Schema")
    assert run("SELECT tablename FROM pg_tables WHERE schemaname LIKE 'My%'") == [(name,)]
    assert tables(run) == ["other"]
    assert len(run(done["query"])) == 10
    with pytest.raises(HashweaveError, match="already exists"):
        export(shop, address, to="pgvector", table=name, schema="My %s Schema")


def test_a_table_is_replaced_only_with_force_and_only_whole(shop, address, run, tmp_path):
    run(RELEASED)
    options = {"to": "pgvector", "model": tmp_path / "model"}
    with pytest.raises(HashweaveError, match="force=True"):
        export(shop, address, **options)

    def interrupt(stage, done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        export(shop, address, force=True, progress=interrupt, **options)
    run("CREATE VIEW depending AS SELECT * FROM shop")
    with pytest.raises(HashweaveError, match="depend"):
        export(shop, address, force=True, **options)
    assert (tables(run), run("SELECT id FROM shop")) == (["shop"], [("mine",)])
    assert not list(tmp_path.iterdir())

    run("DROP VIEW depending")
    for _ in range(2):
        export(shop, address, force=True, **options)
    assert (tables(run), run("SELECT count(*) FROM shop")) == (["shop"], [(400,)])


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize(
    "statements",
    [
        "CREATE TABLE shop AS SELECT 'mine' AS id",
        "CREATE VIEW shop AS SELECT 'mine' AS id",
        f"{RELEASED}; ALTER TABLE shop ADD note text",
        f"{RELEASED}; ALTER TABLE shop RENAME TO old; CREATE TABLE shop (LIKE old INCLUDING ALL); "
        "INSERT INTO shop TABLE old",
    ],
    ids=["table", "view", "extended", "lookalike"],
)
def test_only_an_exports_table_is_replaced(shop, address, run, tmp_path, statements, force):
    run(statements)
    (tmp_path / "model").write_text("mine")
    with pytest.raises(HashweaveError, match=r'"shop" already exists.* never replaced.*table='):
        export(shop, address, to="pgvector", model=tmp_path / "model", force=force)
    assert (run("SELECT id FROM shop"), contents(tmp_path)) == ([("mine",)], {"model": b"mine"})


def test_a_table_that_appears_during_the_export_is_kept(shop, address, run):
    def progress(stage, done, total):
        run("CREATE TABLE IF NOT EXISTS shop AS SELECT 'mine' AS id")

    with pytest.raises(HashweaveError, match="never replaced"):
        export(shop, address, to="pgvector", force=True, progress=progress)
    assert run("SELECT id FROM shop") == [("mine",)]


def test_the_complaint_names_the_model_and_the_table(shop, address, tmp_path):
    export(shop, address, to="pgvector", model=tmp_path / "model")
    with pytest.raises(HashweaveError, match=r'model already exists, .* table "public"\."shop"'):
        export(shop, address, to="pgvector", model=tmp_path / "model")


def test_a_kill_leaves_no_model_beside_another_table(address, run, tmp_path):
    model, seen = tmp_path / "model", []
    for bits in (8, 16):
        Collection.build(tmp_path / f"{bits}.hw", products(20), bits=bits).close()
    options = ("--to", "pgvector", "-o", address, "--table", "t", "--model", model, "--force")
    for step in itertools.count():
        export(tmp_path / "8.hw", address, to="pgvector", table="t", model=model, force=True)
        is_killed = is_killed_at_rename(step, "export", tmp_path / "16.hw", *options)
        [(bits,)] = run("SELECT DISTINCT length(code) FROM t")
        seen.append((bits, QueryEncoder(model).n_bits if model.exists() else None))
        if not is_killed:
            break
    assert seen == [(8, 8), (16, None), (16, 16)]


def test_the_convention_against_pgvectors_own_quantiser(run):
    run("CREATE EXTENSION vector")
    values = np.random.default_rng(0).standard_normal((20, 21)).round(1)
    theirs = [run("SELECT binary_quantize(%s::vector)", str(v))[0][0] for v in values.tolist()]
    assert to_convention(pack(values), "pgvector", n_bits=21).tolist() == theirs
    np.testing.assert_array_equal(from_convention(theirs, "pgvector"), pack(values))


def test_mistakes_need_no_server_and_show_no_password(shop, tmp_path):
    nowhere = f"host={tmp_path} password=sesame"
    for target, options, message in [
        (nowhere, {}, "did not take the export"),
        (f"{nowhere} sesame", {}, "connection string"),
        (nowhere, {"table": "é" * 32}, "63 bytes"),
        (nowhere, {"schema": ""}, "63 bytes"),
    ]:
        with pytest.raises(HashweaveError, match=message) as caught:
            export(shop, target, to="pgvector", **options)
        assert "sesame" not in str(caught.value)


def test_a_replaced_table_has_the_old_ones_grants_and_no_others(shop, address, run):
    role = f"reader_{secrets.token_hex(4)}"
    grants = """SELECT grantee, privilege_type, is_grantable, column_name
        FROM information_schema.column_privileges WHERE table_name = 'shop' ORDER BY 1, 2, 4"""
    export(shop, address, to="pgvector")
    run(f"CREATE ROLE {role}; GRANT SELECT ON shop TO {role} WITH GRANT OPTION")
    try:
        run("GRANT UPDATE (code) ON shop TO PUBLIC")
        run("ALTER DEFAULT PRIVILEGES GRANT INSERT ON TABLES TO PUBLIC")
        before = run(grants)
        export(shop, address, to="pgvector", force=True)
        assert run(grants) == before
        assert (role, "SELECT", "YES", "id") in before
        run("ALTER TABLE shop ENABLE ROW LEVEL SECURITY")
        with pytest.raises(HashweaveError, match="row security"):
            export(shop, address, to="pgvector", force=True)
    finally:
        run(f"DROP OWNED BY {role}; DROP ROLE {role}")
