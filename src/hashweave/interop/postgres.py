"""Loading codes into a PostgreSQL table that pgvector can search."""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from hashweave.codes import to_convention
from hashweave.collection import Coded
from hashweave.errors import HashweaveError, InputError, import_extra, option

_MAX_NAME_BYTES = 63
_CONNECT_SECONDS = 10

# A primary key is named after the table as it was loaded, and keeps that name through a renaming
# or a dump. A copy of the table gets another. So the name tells an export's table, of any release.
_ORIGIN = """
SELECT
    EXISTS (SELECT FROM pg_constraint WHERE conrelid = t.oid AND contype = 'p'
            AND conname ~ '^hashweave_[0-9a-f]{12}_pkey$'),
    ARRAY (SELECT attname::text FROM pg_attribute WHERE attrelid = t.oid AND attnum > 0
           AND NOT attisdropped ORDER BY attnum)
FROM pg_class t WHERE t.oid = to_regclass(%s)
"""
# A null role is PUBLIC, and a null column the whole table.
_GRANTS = """
SELECT rolname, privilege_type, is_grantable, attname
FROM (SELECT NULL::name AS attname, coalesce(relacl, acldefault('r', relowner)) AS acl
      FROM pg_class WHERE oid = %(table)s::regclass
      UNION ALL SELECT attname, attacl FROM pg_attribute WHERE attrelid = %(table)s::regclass) own
CROSS JOIN aclexplode(acl) LEFT JOIN pg_roles ON oid = grantee
"""
_OWNER = "SELECT pg_get_userbyid(relowner), relrowsecurity FROM pg_class WHERE oid = %s::regclass"


class PostgresError(HashweaveError):
    """The server cannot be reached, or refused the export."""


class Destination:
    """The table of an export. Nobody sees a change to it until `commit`."""

    def __init__(self, connection: Any, schema: str, table: str) -> None:
        from psycopg import sql

        self._connection = connection
        self._parts: dict[str, Any] = {
            "table": sql.Identifier(schema, table),
            "name": sql.Identifier(table),
            # Loaded under another name, so that an older table serves until the last moment.
            "new": sql.Identifier(schema, f"hashweave_{secrets.token_hex(6)}"),
        }
        self.name: str = self._parts["table"].as_string(connection)

    def is_taken(self) -> bool:
        """Whether an earlier export has the name. Anything else that has it is an error."""
        found = self._connection.execute(_ORIGIN, [self.name]).fetchone()
        if found is None:
            return False
        is_export, columns = found
        if not is_export:
            problem = "no export made it"
        elif columns != ["id", "code"]:
            problem = "its columns were changed after it was exported"
        else:
            return True
        raise InputError(
            f"{self.name} already exists, and {problem}, so it is never replaced. "
            f"Choose another name with {option('table')}, or rename or drop it yourself."
        )

    def load(self, n_bits: int, batches: Iterable[Coded], force: bool) -> str:
        """Make the table, and return a query to try on it."""
        from psycopg import sql

        connection, parts = self._connection, dict(self._parts)

        def spelled(statement: str) -> Any:
            return sql.SQL(statement).format(**parts)

        home, is_on_path = _pgvector_schema(connection)
        parts |= {"home": sql.Identifier(home), "bits": sql.Literal(n_bits)}
        parts["distance"] = sql.SQL("<~>") if is_on_path else spelled("OPERATOR({home}.<~>)")
        connection.execute(spelled("CREATE TABLE {new} (id text, code bit({bits}) NOT NULL)"))
        with connection.cursor().copy(spelled("COPY {new} (id, code) FROM STDIN")) as copy:
            parts["example"] = sql.Literal(_copy(copy, batches, n_bits))
        for statement in (
            "ALTER TABLE {new} ADD PRIMARY KEY (id)",
            "CREATE INDEX ON {new} USING hnsw (code {home}.bit_hamming_ops)",
            "ANALYZE {new}",
        ):
            connection.execute(spelled(statement))
        if force and self.is_taken():
            connection.execute(spelled("LOCK TABLE {table}"))
            if self.is_taken():  # It could change until it was locked.
                _copy_grants(connection, parts["table"], parts["new"])
                connection.execute(spelled("DROP TABLE {table}"))
        connection.execute(spelled("ALTER TABLE {new} RENAME TO {name}"))
        query = "SELECT id, code {distance} B{example} AS distance\nFROM {table} ORDER BY distance"
        return f"SET hnsw.ef_search = 100;\n{spelled(query).as_string(connection)} LIMIT 10;"

    def commit(self) -> None:
        self._connection.commit()


@contextmanager
def destination(address: str, schema: str | None, table: str) -> Iterator[Destination]:
    _check_name("table", table)
    if schema is not None:
        _check_name("schema", schema)
    with _transaction(address) as connection:
        yield Destination(connection, schema or _default_schema(connection), table)


def _copy(copy: Any, batches: Iterable[Coded], n_bits: int) -> str:
    """Send every row, and return the first one's code."""
    first = None
    for ids, codes in batches:
        texts = to_convention(codes, "pgvector", n_bits=n_bits).tolist()
        first = first or texts[0]
        for id, text in zip(ids, texts, strict=True):
            if "\0" in id:
                raise InputError(f"The id {id[:60]!r} holds a NUL, which PostgreSQL cannot store.")
            copy.write_row((id, text))
    return first or "0" * n_bits


def _copy_grants(connection: Any, old: Any, new: Any) -> None:
    """Give the new table the old one's owner, and its grants and no others."""
    from psycopg import sql

    def run(statement: str, role: str | None, *more: Any) -> None:
        who = sql.SQL("PUBLIC") if role is None else sql.Identifier(role)
        connection.execute(sql.SQL(statement).format(*more, table=new, role=who))

    def grants(table: Any) -> list[Any]:
        return connection.execute(_GRANTS, {"table": table.as_string(connection)}).fetchall()

    owner, has_policies = connection.execute(_OWNER, [old.as_string(connection)]).fetchone()
    if has_policies:
        raise InputError(
            f"{old.as_string(connection)} has row security, which a new table would lose. "
            f"Choose another name with {option('table')}, or drop it yourself."
        )
    run("ALTER TABLE {table} OWNER TO {role}", owner)
    for role in {role for role, *_ in grants(new)}:
        run("REVOKE ALL ON {table} FROM {role}", role)
    for role, privilege, is_grantable, column in grants(old):
        columns = sql.SQL("({})").format(sql.Identifier(column)) if column else sql.SQL("")
        statement = "GRANT {} {} ON {table} TO {role}" + " WITH GRANT OPTION" * is_grantable
        run(statement, role, sql.SQL(privilege), columns)


def _check_name(what: str, name: str) -> None:
    """PostgreSQL would cut a long name short, and so might name another table."""
    if not 0 < len(name.encode(errors="replace")) <= _MAX_NAME_BYTES or not name.isprintable():
        raise InputError(
            f"A {what}'s name must be printable and have 1 to {_MAX_NAME_BYTES} bytes, unlike "
            f"{name[:80]!r}. Choose one with --{what}."
        )


def _default_schema(connection: Any) -> str:
    (schema,) = connection.execute("SELECT current_schema()").fetchone()
    if schema is None:
        raise InputError(f"The connection has no default schema. Name one with {option('schema')}.")
    return schema


def _pgvector_schema(connection: Any) -> tuple[str, bool]:
    """Where the extension is, and whether that is on the search path. Hosts differ in both."""
    connection.execute("CREATE EXTENSION IF NOT EXISTS vector")
    home, is_on_path, has_bits = connection.execute(
        "SELECT nspname, nspname = ANY (current_schemas(true)), "
        "EXISTS (SELECT FROM pg_opclass WHERE opcname = 'bit_hamming_ops') "
        "FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace WHERE extname = 'vector'"
    ).fetchone()
    if not has_bits:
        raise PostgresError("Indexing bits needs pgvector 0.7 or later. Update the extension.")
    return home, is_on_path


@contextmanager
def _transaction(address: str) -> Iterator[Any]:
    psycopg = import_extra("psycopg", "pgvector")
    try:
        options = psycopg.conninfo.conninfo_to_dict(address)
    except (psycopg.Error, UnicodeError):
        options = {}
    if not options:
        # Neither the text nor libpq's complaint about it is shown, for it may hold a password.
        raise InputError(
            "For pgvector, the target is a connection string, such as "
            "postgresql://user@host/database or 'host=... dbname=...'. "
            f"Name the table with {option('table')}."
        )
    options = {"connect_timeout": _CONNECT_SECONDS} | options | {"client_encoding": "utf8"}
    try:
        with psycopg.connect(**options) as connection:
            # Whatever the server's default, so that a second look at the table sees what changed.
            connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
            yield connection
    except psycopg.Error as error:
        reason = " ".join(str(error).split()).rstrip(".")
        raise PostgresError(f"PostgreSQL did not take the export: {reason}.") from error
