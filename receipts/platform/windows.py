"""Files on Windows, made to behave as posix.py describes them."""

import ctypes
import msvcrt
import os
import re
import sys
import time
from collections.abc import Callable
from ctypes import byref
from ctypes.wintypes import BOOL, DWORD, HANDLE, LPCWSTR, LPVOID, LPWSTR
from functools import cache

assert sys.platform == "win32"

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_security = ctypes.WinDLL("advapi32", use_last_error=True)
_kernel.CreateFileW.argtypes = LPCWSTR, DWORD, DWORD, LPVOID, DWORD, DWORD, HANDLE
_kernel.CreateFileW.restype = HANDLE

_READ, _WRITE = 0x8000_0000, 0x4000_0000
_SHARE_ALL = 7
_CREATE_NEW, _OPEN_EXISTING, _OPEN_ALWAYS = 1, 3, 4
_NORMAL = 0x80
_FAIL_AT_ONCE, _EXCLUSIVE = 1, 2
_ACCESS_LIST = 4
_TOKEN_QUERY, _TOKEN_USER = 8, 1
_LOCK_VIOLATION = 33
# Besides the user: the system, administrators, and the file's owner.
_TRUSTED = {"SY", "BA", "LA", "OW", "CO"}
_HELD_OPEN_SECONDS = 3.0


class _SecurityAttributes(ctypes.Structure):
    _fields_ = (("length", DWORD), ("descriptor", LPVOID), ("inherit", BOOL))


class _Overlapped(ctypes.Structure):
    _fields_ = (("internal", LPVOID * 2), ("offset", ctypes.c_uint64), ("event", HANDLE))


def open_file(path: str, flags: int) -> int:
    """Unlike `os.open`, it lets others rename or delete the file meanwhile."""
    access = _READ | _WRITE if flags & (os.O_WRONLY | os.O_RDWR) else _READ
    creation = _CREATE_NEW if flags & os.O_EXCL else _OPEN_ALWAYS
    creation, security = (
        (creation, byref(_private())) if flags & os.O_CREAT else (_OPEN_EXISTING, None)
    )
    path = os.fspath(path)
    handle = _kernel.CreateFileW(path, access, _SHARE_ALL, security, creation, _NORMAL, None)
    if handle == HANDLE(-1).value:
        raise _last_error(path)
    descriptor = msvcrt.open_osfhandle(handle, flags & os.O_APPEND | os.O_NOINHERIT)
    if flags & os.O_TRUNC:
        os.ftruncate(descriptor, 0)
    return descriptor


def is_private(path: str) -> bool:
    size, path = DWORD(), os.fspath(path)
    _security.GetFileSecurityW(path, _ACCESS_LIST, None, 0, byref(size))
    descriptor, text = ctypes.create_string_buffer(size.value), LPWSTR()
    to_text = _security.ConvertSecurityDescriptorToStringSecurityDescriptorW
    if not (
        _security.GetFileSecurityW(path, _ACCESS_LIST, descriptor, size, byref(size))
        and to_text(descriptor, 1, _ACCESS_LIST, byref(text), None)
    ):
        raise _last_error(path)
    allowed = set(re.findall(r"\(A;[^)]*;([^;)]+)\)", _taken(text)))
    return bool(allowed) and allowed <= {_user_sid(), *_TRUSTED}


def make_private(path: str) -> None:
    if not _security.SetFileSecurityW(os.fspath(path), _ACCESS_LIST, LPVOID(_private().descriptor)):
        raise _last_error(path)


def privacy_command(path: str) -> list[str]:
    everyone_else = ("*S-1-1-0", "*S-1-5-11", "*S-1-5-32-545")
    only_user = ("/inheritance:r", "/grant:r", f"*{_user_sid()}:F")
    return ["icacls", path, *only_user, "/remove:g", *everyone_else]


def lock(descriptor: int, *, shared: bool = False, wait: bool = True) -> bool:
    flags = (0 if shared else _EXCLUSIVE) | (0 if wait else _FAIL_AT_ONCE)
    if _kernel.LockFileEx(_handle(descriptor), flags, 0, 1, 0, byref(_locked_byte())):
        return True
    if ctypes.get_last_error() == _LOCK_VIOLATION:
        return False
    raise _last_error()


def unlock(descriptor: int) -> None:
    _kernel.UnlockFileEx(_handle(descriptor), 0, 1, 0, byref(_locked_byte()))


def read_at(descriptor: int, size: int, offset: int) -> bytes:
    os.lseek(descriptor, offset, os.SEEK_SET)
    return os.read(descriptor, size)


def replace(source: str, target: str) -> None:
    _once_released(lambda: os.replace(source, target))


def remove(path: str) -> None:
    _once_released(lambda: os.unlink(path))


def sync_folder(folder: str) -> None:
    """Windows has no such call. NTFS journals a file's name, and syncing the file flushes that."""


def _once_released(action: Callable[[], None]) -> None:
    """A reader, a virus scanner or the search indexer may have the file open for a moment."""
    deadline = time.monotonic() + _HELD_OPEN_SECONDS
    while True:
        try:
            return action()
        except PermissionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.005)


def _locked_byte() -> _Overlapped:
    """A lock here stops others from reading what it covers, so it lies far past the file's end."""
    return _Overlapped(offset=1 << 62)


def _handle(descriptor: int) -> HANDLE:
    return HANDLE(msvcrt.get_osfhandle(descriptor))


@cache
def _private() -> _SecurityAttributes:
    """Full access for this user, and nothing inherited from the folder."""
    descriptor = LPVOID()
    from_text = _security.ConvertStringSecurityDescriptorToSecurityDescriptorW
    if not from_text(f"D:P(A;;FA;;;{_user_sid()})", 1, byref(descriptor), None):
        raise _last_error()
    return _SecurityAttributes(ctypes.sizeof(_SecurityAttributes), descriptor, False)


@cache
def _user_sid() -> str:
    token, user, text = HANDLE(), (LPVOID * 32)(), LPWSTR()
    is_found = (
        _security.OpenProcessToken(HANDLE(-1), _TOKEN_QUERY, byref(token))
        and _security.GetTokenInformation(
            token, _TOKEN_USER, user, ctypes.sizeof(user), byref(DWORD())
        )
        and _security.ConvertSidToStringSidW(LPVOID(user[0]), byref(text))
    )
    if not is_found:
        raise _last_error()
    _kernel.CloseHandle(token)
    return _taken(text)


def _taken(text: LPWSTR) -> str:
    value = text.value or ""
    _kernel.LocalFree(text)
    return value


def _last_error(path: str | None = None) -> OSError:
    code = ctypes.get_last_error()
    return OSError(None, ctypes.FormatError(code).rstrip("."), path, code)
