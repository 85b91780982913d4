"""A seccomp filter for the local back end, on x86-64. Docker's default profile does the same for a container.

Namespaces leave some of the host in reach: the user's keyrings, a hypervisor's sockets, and the kernel code that a
nested user namespace opens up.
"""

import ctypes
import errno
import struct

_REFUSED = {
    "add_key": 248,
    "request_key": 249,
    "keyctl": 250,
    "syslog": 103,
    "unshare": 272,
    "setns": 308,
    "perf_event_open": 298,
    "bpf": 321,
    "userfaultfd": 323,
}
# A filter cannot read what these are asked to do. Told that they do not exist, programs use the older calls.
_HIDDEN = {"io_uring_setup": 425, "clone3": 435}
_SOCKET, _CLONE = 41, 56
_FAMILIES = {"unix": 1, "inet": 2, "inet6": 10, "netlink": 16}
_CLONE_NEWUSER = 0x10000000
_X86_64, _X32_CALL = 0xC000003E, 0x40000000

_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _FAIL = 0x7FFF0000, 0x50000
_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER = 22, 2

Step = tuple[int, int, int, int]  # The operation, the steps to skip if true and if false, and the operand.


def _load(field: int) -> list[Step]:
    return [(_LOAD, 0, 0, field)]


def _answer(action: int) -> list[Step]:
    return [(_RETURN, 0, 0, action)]


def _when(test: int, value: int, steps: list[Step]) -> list[Step]:
    return [(test, 0, len(steps), value), *steps]


def _program() -> list[Step]:
    allow, refuse, hide = _answer(_ALLOW), _answer(_FAIL | errno.EPERM), _answer(_FAIL | errno.ENOSYS)
    calls = _load(_NUMBER) + _when(_IF_ANY_BIT, _X32_CALL, hide)
    for numbers, answer in ((_REFUSED, refuse), (_HIDDEN, hide)):
        calls += [step for number in numbers.values() for step in _when(_IF_EQUAL, number, answer)]
    families = [step for family in _FAMILIES.values() for step in _when(_IF_EQUAL, family, allow)]
    calls += _when(_IF_EQUAL, _SOCKET, _load(_FIRST_ARGUMENT) + families + _answer(_FAIL | errno.EAFNOSUPPORT))
    calls += _when(_IF_EQUAL, _CLONE, _load(_FIRST_ARGUMENT) + _when(_IF_ANY_BIT, _CLONE_NEWUSER, refuse))
    return _load(_ARCHITECTURE) + _when(_IF_EQUAL, _X86_64, calls + allow) + hide


def restrict() -> None:
    """Install the seccomp filter on this process and all that it starts. It cannot be undone."""
    steps = _program()
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    header = struct.pack("HP", len(steps), ctypes.addressof(code))
    if ctypes.CDLL(None, use_errno=True).prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, header, 0, 0):
        raise OSError(ctypes.get_errno(), "this kernel cannot filter system calls")
