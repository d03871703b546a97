"""What Windows does differently with files. Everything else is written as for POSIX.

There a file that is open can lose its name only if all who opened it agreed, and neither Python's
`open` nor SQLite does. `open_file` agrees, so its files behave much as they do elsewhere.
"""

import os
import sys
from contextlib import suppress
from pathlib import Path

if sys.platform == "win32":
    import ctypes
    import errno
    import msvcrt
    import time
    from ctypes import wintypes

    OPEN_FILES_CAN_MOVE = False
    NO_LINKS = NO_WAITING = 0

    _READ, _WRITE, _DELETE, _WRITE_DATA = 0x80000000, 0x40000000, 0x10000, 2
    _CREATE_NEW, _OPEN_EXISTING, _OPEN_ALWAYS = 1, 3, 4
    _SHARE_ALL, _FOLDERS_TOO, _DELETE_ON_CLOSE = 7, 0x02000000, 0x04000000
    _EXCLUSIVE, _AT_ONCE = 2, 1
    _ERROR_SHARING_VIOLATION, _ERROR_LOCK_VIOLATION = 32, 33
    _PAUSES = (0.001, 0.002, 0.005, 0.02, 0.05, 0.1, 0.3, 0.5)

    class _Overlapped(ctypes.Structure):
        _fields_ = (
            ("internal", ctypes.c_void_p * 2),
            ("offset", ctypes.c_uint64),
            ("event", wintypes.HANDLE),
        )

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateFileW.restype = ctypes.c_ssize_t

    def _failure(path: Path | None = None) -> OSError:
        code = ctypes.get_last_error()
        return OSError(0, ctypes.FormatError(code).rstrip("."), path and str(path), code)

    def _create(path: Path, access: int, how: int, flags: int = 0) -> int:
        wanted = wintypes.DWORD(access)
        handle = _kernel.CreateFileW(str(path), wanted, _SHARE_ALL, None, how, flags, None)
        if handle == -1:
            raise _failure(path)
        return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)

    def _on_lock(function: str, descriptor: int, *flags: int) -> bool:
        # A lock keeps others from reading its bytes, so it is on one that no file reaches.
        place = ctypes.byref(_Overlapped(offset=2**62))
        handle = wintypes.HANDLE(msvcrt.get_osfhandle(descriptor))
        return bool(getattr(_kernel, function)(handle, *flags, 0, 1, 0, place))

    def open_file(path: Path, flags: int) -> int:
        creating = _CREATE_NEW if flags & os.O_EXCL else _OPEN_ALWAYS
        access = _READ | _WRITE if flags & os.O_RDWR else _READ
        return _create(path, access, creating if flags & os.O_CREAT else _OPEN_EXISTING)

    def lock(descriptor: int, *, wait: bool) -> None:
        if not _on_lock("LockFileEx", descriptor, _EXCLUSIVE | (0 if wait else _AT_ONCE)):
            if ctypes.get_last_error() == _ERROR_LOCK_VIOLATION:
                raise BlockingIOError
            raise _failure()

    def unlock(descriptor: int) -> None:
        _on_lock("UnlockFileEx", descriptor)

    def may_write(path: Path) -> bool:
        # `os.access` looks at the read-only flag alone, and not at the access lists.
        try:
            os.close(_create(path, _WRITE_DATA, _OPEN_EXISTING, _FOLDERS_TOO))
        except OSError as error:
            return error.winerror == _ERROR_SHARING_VIOLATION
        return True

    def share_like(descriptor: int, status: os.stat_result) -> None:
        """A new file takes the access list of its folder."""

    def unlink_open(path: Path) -> None:
        # Some file systems keep the name, and let nobody open it, until the last user has left.
        path.rename(_aside(path)).unlink()

    def replace(source: Path, destination: Path) -> None:
        # A reader or a virus scanner may have either file open for a moment.
        for pause in _PAUSES:
            with suppress(PermissionError):
                source.replace(destination)
                return
            time.sleep(pause)
        if not destination.is_file():
            source.replace(destination)
            return
        # A file from `open_file` cannot be replaced either, but it can step aside.
        old = destination.rename(_aside(source))
        try:
            source.rename(destination)
        except BaseException:
            old.rename(destination)
            raise
        with suppress(OSError):  # While it is mapped it cannot be deleted, so its last user does.
            os.close(_create(old, _DELETE, _OPEN_EXISTING, _DELETE_ON_CLOSE))

    def _aside(path: Path) -> Path:
        return path.with_name(f"{path.name}-{os.urandom(4).hex()}")

    def changed_ns(status: os.stat_result) -> int:
        return status.st_mtime_ns  # `st_ctime` is when the file was made.

    def is_closed_pipe(error: OSError) -> bool:
        return error.errno in (errno.EPIPE, errno.EINVAL)

    def allow_open_files(count: int) -> None:
        """SQLite's files count against no limit."""

else:
    import fcntl
    import resource

    OPEN_FILES_CAN_MOVE = True
    """Whether a file that SQLite has open can be renamed, replaced or deleted."""
    NO_LINKS, NO_WAITING = os.O_NOFOLLOW, os.O_NONBLOCK

    def open_file(path: Path, flags: int) -> int:
        """A descriptor for bytes, which does not tie the file to its name."""
        return os.open(path, flags, 0o666)

    def lock(descriptor: int, *, wait: bool) -> None:
        """Shut out every other opening of the file, until this one ends. Or `BlockingIOError`."""
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))

    def unlock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)

    def may_write(path: Path) -> bool:
        return os.access(path, os.W_OK)

    def share_like(descriptor: int, status: os.stat_result) -> None:
        """Let those use a file who may use the one with this status."""
        os.fchmod(descriptor, status.st_mode & 0o666)
        os.fchown(descriptor, status.st_uid if os.geteuid() == 0 else -1, status.st_gid)

    def unlink_open(path: Path) -> None:
        """Free at once the name of a file that is open through `open_file`."""
        path.unlink()

    def replace(source: Path, destination: Path) -> None:
        """Rename, and make that survive a power cut on the systems that let a folder be synced."""
        source.replace(destination)
        with suppress(OSError):
            descriptor = os.open(destination.parent, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def changed_ns(status: os.stat_result) -> int:
        return status.st_ctime_ns

    def is_closed_pipe(error: OSError) -> bool:
        return isinstance(error, BrokenPipeError)

    def allow_open_files(count: int) -> None:
        """Many systems give a process only 256 or 1,024 unless it asks for more."""
        with suppress(ValueError, OSError):
            soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
            if 0 <= soft < count:
                resource.setrlimit(
                    resource.RLIMIT_NOFILE, (count if hard < 0 else min(count, hard), hard)
                )


def exists(name: str) -> bool:
    return os.access(name, os.F_OK, effective_ids=os.access in os.supports_effective_ids)
