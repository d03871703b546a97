"""SQLite's write-ahead log, kept to the file that it was written for.

SQLite pairs a file with the log of its name. So where a file is renamed or copied over another
whose log is still there, it would mix the two. Beside a log we therefore keep a note, NAME-owner,
with the inode of its file and the states that the file may be in. A log whose note does not fit the
file is thrown away. Whoever makes, judges or closes a log holds a lock on the note meanwhile.
"""

import errno
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from hashweave._system import system
from hashweave.collection.storage.connections import Connection, connect, error_code, patiently
from hashweave.collection.storage.state import FileState
from hashweave.collection.storage.store import Store
from hashweave.collection.storage.tables import APPLICATION_ID, check_format
from hashweave.errors import FileError

READER = "a reader"
_WRITING = (
    "journal_mode = WAL", "wal_autocheckpoint = 0", "secure_delete = ON", "synchronous = FULL",
    "fullfsync = ON",  # On macOS, a plain sync does not reach the disk.
)  # fmt: skip
_SUFFIXES = ("-wal", "-journal", "-shm", "-owner")
_READERS_MILLISECONDS = 100
"""How long a writer waits for readers to leave the log, so that it can be emptied."""

_this_thread = threading.local()


def side_files(file: Path) -> list[Path]:
    return [file.with_name(file.name + suffix) for suffix in _SUFFIXES]


def is_empty(file: Path) -> bool:
    """Whether everything that was committed is in the file itself."""
    for name in (f"{file}{_SUFFIXES[0]}", f"{file}{_SUFFIXES[1]}"):
        # Every search asks, and to learn that a file is not there by an exception is slow.
        if system.exists(name) and (found := _status(name)) and found.st_size:
            return False
    return True


def _is_for_lack_of_room(error: BaseException) -> bool:
    if isinstance(error, sqlite3.Error):
        return error_code(error) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Log:
    """One connection that takes SQLite's locks, and its dealings with the log."""

    connection: Connection

    def __init__(self, file: Path, path: Path) -> None:
        self._file, self._path = file, path
        self._wal, self._journal, self._shm, self._note = side_files(file)
        self._inodes: tuple[int | None, int | None] = (None, None)
        self._may_write = system.may_write(file) and system.may_write(file.parent)

    def open(self, *, write: bool) -> bool:
        """Connect, unless a reader would have to make a log, and has no right or no room."""
        if write and not self._may_write:
            raise FileError(f"{self._path} cannot be written. Check its folder and permissions.")
        with self._door() as note:
            status = self._file.stat()
            foreign = self._is_foreign(note)
            if not self._may_write and (foreign or not self._can_be_joined()):
                return False
            if self._may_write:
                self._prepare(note, status, foreign)
            self.connection = connect(self._file, "mode=rw" if self._may_write else "mode=ro")
            try:
                if _inode(self._file) != status.st_ino:
                    raise FileReplacedError(self._path)
                check_format(self.connection, self._path)
                if write:
                    self._start_logging()
                self._inodes = (status.st_ino, _inode(self._wal))
                if self._may_write and self._wal.exists() and not self._read(note):
                    self._write(note, self._states_now())
            except BaseException as error:
                self.connection.close()
                if write or not (_is_for_lack_of_room(error) and is_empty(self._file)):
                    raise
                return False
        return True

    def close(self) -> None:
        """The last connection to close moves the log into the file, and removes it."""
        if self.connection.inherited:
            return
        self.connection.rollback()
        with closing(self.connection), suppress(FileError), self._door() as note:
            if self._may_write and self._is_foreign(note) and not self.has_moved():
                self._throw_away(note)
            self.connection.close()

    def has_moved(self) -> bool:
        return _inode(self._file) != self._inodes[0]

    def check_in_place(self) -> None:
        """The file and the log that are open must still have their names, and fit each other."""
        with self._door() as note:
            named = (_inode(self._file), _inode(self._wal)) == self._inodes
            if self.connection.inherited or not named or self._is_foreign(note):
                raise FileReplacedError(self._path)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Wait for other writers, until they have committed and also made their checkpoint.

        Before 3.51.3, SQLite can lose a commit that starts the log anew just as another connection
        starts a checkpoint. So we make checkpoints only in a turn, or as the last connection.
        """
        # SQLite takes no lock on this file, so it loses none when we close it.
        try:
            descriptor = system.open_file(self._wal, os.O_RDONLY)
        except FileNotFoundError:
            raise FileReplacedError(self._path) from None
        with _locked(descriptor, self._path):
            self.check_in_place()
            yield

    def announce(self, state: FileState) -> None:
        """Note a state before it is committed, for a checkpoint may then put it in the file."""
        with self._door() as note:
            self.check_in_place()
            assert note is not None
            os.lseek(note, 0, os.SEEK_END)
            os.write(note, _spelled([state]))
            os.fsync(note)

    def checkpoint(self, state: FileState) -> str:
        """Move the log into the file, or else say what stood in the way."""
        self.check_in_place()
        # The commit stands, whatever happens here. The log keeps it until a later checkpoint.
        try:
            self.connection.execute(f"PRAGMA busy_timeout = {_READERS_MILLISECONDS}")
            ((busy, *_),) = self.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        except sqlite3.OperationalError as error:
            return READER if error_code(error) == sqlite3.SQLITE_BUSY else str(error)
        with suppress(FileError), self._door() as note:
            self.check_in_place()
            if not busy:
                self._write(note, [state])
        return READER if busy else ""

    def _start_logging(self) -> None:
        for setting in _WRITING:
            self.connection.execute(f"PRAGMA {setting}").fetchall()
        check_format(self.connection, self._path)  # The first read in this mode makes the log.

    def _can_be_joined(self) -> bool:
        return not is_empty(self._file) or (self._wal.exists() and self._shm.exists())

    def _prepare(self, note: int | None, status: os.stat_result, foreign: bool) -> None:
        assert note is not None
        if foreign:
            self._throw_away(note)
        elif not self._wal.exists():
            os.ftruncate(note, 0)  # The next log may well get the inode of the last.
        for path in (self._wal, self._shm):
            # The first release left them read-only, if the file was when it was read.
            if path.exists() and not os.access(path, os.W_OK):
                with suppress(OSError):
                    path.chmod(status.st_mode & 0o666)

    def _throw_away(self, note: int | None) -> None:
        if (noted := self._read(note)) and noted[0] == _inode(self._file):
            # The file was overwritten in place, so a connection that has the log open would still
            # move it in there.
            os.truncate(self._wal, 0)
        self._wal.unlink(missing_ok=True)
        self._shm.unlink(missing_ok=True)
        assert note is not None
        os.ftruncate(note, 0)

    def _is_foreign(self, note: int | None) -> bool:
        """A log with no note is trusted: another program's, or one in a copy of the folder."""
        if not (noted := self._read(note)):
            return False
        inode, lengths = noted

        def fits() -> bool:
            try:
                state = self._state_in_file()
            except (sqlite3.DatabaseError, ValueError):
                return True  # A checkpoint was cut short, and the log has the rest.
            return state is not None and state.length >= lengths.get(state.last_word, 2**64)

        # Asked twice, for the look takes no lock, and may catch a page that is half written.
        return inode != _inode(self._file) or not (fits() or fits())

    def _state_in_file(self) -> FileState | None:
        """Without the log. None if the file is no collection."""
        with closing(connect(self._file, "immutable=1")) as alone:
            try:
                ((application,),) = alone.execute("PRAGMA application_id").fetchall()
            except sqlite3.DatabaseError as error:
                if error_code(error) == sqlite3.SQLITE_NOTADB:
                    return None
                raise
            return Store(alone, self._path).state if application == APPLICATION_ID else None

    def _states_now(self) -> list[FileState]:
        states = [Store(self.connection, self._path).state]
        if not is_empty(self._file):
            with suppress(sqlite3.DatabaseError, ValueError):
                states += filter(None, [self._state_in_file()])
        return states

    def _read(self, note: int | None) -> tuple[int, dict[str, int]] | None:
        """The file's inode and its states, if the note was written here and for this log."""
        if note is None:
            return None
        status = os.fstat(note)
        os.lseek(note, 0, os.SEEK_SET)
        lines = os.read(note, status.st_size).decode(errors="replace").split("\n")[:-1]
        with suppress(ValueError, IndexError):
            own, wal, file = map(int, lines[0].split())
            if (own, wal) == (status.st_ino, _inode(self._wal)) and lines[1:]:
                return file, {word: int(length) for word, length in map(str.split, lines[1:])}
        return None

    def _write(self, note: int | None, states: list[FileState]) -> None:
        assert note is not None
        file, wal = self._inodes
        os.ftruncate(note, 0)
        os.lseek(note, 0, os.SEEK_SET)
        os.write(note, f"{os.fstat(note).st_ino} {wal} {file}\n".encode() + _spelled(states))

    @contextmanager
    def _door(self) -> Iterator[int | None]:
        """Lock the note, and give its descriptor. Only a reader who may not write can lack one."""
        held = vars(_this_thread)
        if (name := str(self._note)) in held:
            yield held[name]
            return
        try:
            for _ in patiently(self._path):
                if (note := self._open_note()) is None:
                    yield None
                    return
                with _locked(note, self._path):
                    if os.fstat(note).st_ino != _inode(self._note):
                        continue  # Whoever held it removed it.
                    held[name] = note
                    try:
                        yield note
                    finally:
                        del held[name]
                        if self._may_write and not self._wal.exists():
                            with suppress(OSError):
                                system.unlink_open(self._note)
                    return
        except OSError as error:
            raise FileError(
                f"Cannot use {self._path}: {error.strerror} ({error.filename or self._note}). "
                "Check its folder for free space and permissions."
            ) from error

    def _open_note(self) -> int | None:
        if not self._may_write:
            with suppress(FileNotFoundError):
                return system.open_file(self._note, os.O_RDONLY | system.NO_LINKS)
            return None
        note = system.open_file(self._note, os.O_RDWR | os.O_CREAT | system.NO_LINKS)
        # As SQLite does for the log, so that whoever may use the file may use its note.
        with suppress(OSError):
            system.share_like(note, self._file.stat())
        return note


class FileReplacedError(FileError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} was moved, replaced or changed while it was in use, so this call had no "
            "effect. Try again."
        )


@contextmanager
def _locked(descriptor: int, path: Path) -> Iterator[None]:
    """Hold a lock on an open file, and then close it."""
    process = os.getpid()
    try:
        for _ in patiently(path):
            with suppress(BlockingIOError):
                system.lock(descriptor, wait=False)
                break
        yield
    finally:
        # A forked child shares the lock: it must not end it, nor make it outlast the block.
        if process == os.getpid():
            system.unlock(descriptor)
        os.close(descriptor)


def _spelled(states: list[FileState]) -> bytes:
    return "".join(f"{state.last_word} {state.length}\n" for state in states).encode()


def _status(path: Path | str) -> os.stat_result | None:
    with suppress(FileNotFoundError, NotADirectoryError):
        return os.stat(path)  # noqa: PTH116
    return None


def _inode(path: Path) -> int | None:
    return found.st_ino if (found := _status(path)) else None
