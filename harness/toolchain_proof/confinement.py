"""Proofs that a sandbox is shut in. Limits are provoked at small sizes, so one that fails cannot harm the machine."""

import select
import socket
from dataclasses import replace

from harness.toolchain_proof.proof import PATIENCE, Proof, ending, fresh_sandbox
from sandboxes import Backend, Limits, Outcome, Sandbox

_SMALL = Limits(cores=1, memory_mib=128, processes=32, disk_mib=8)
_TRIALS = (
    (
        "Memory limit",
        f"384 MiB under a limit of {_SMALL.memory_mib}",
        "python3 -c 'import time; held = b\"x\" * 384 * 2**20; time.sleep(20)'",
        Outcome.OUT_OF_MEMORY,
    ),
    (
        "Process limit",
        f"96 processes under a limit of {_SMALL.processes}",
        "for _ in {1..96}; do sleep 20 & done; wait",
        Outcome.TOO_MANY_PROCESSES,
    ),
    ("Disk limit", f"24 MiB under a limit of {_SMALL.disk_mib}", "head -c 24M /dev/zero >big", Outcome.DISK_FULL),
)
_SPIN = "TIMEFORMAT=%P; time { for _ in 1 2; do timeout 1 sh -c 'while :; do :; done' & done; wait; }"
_MOST_CPU_PERCENT = 130  # A quota is counted by the tenth of a second, so a short trial can overshoot.
# Version 2 of cgroups, then version 1.
_KERNEL_LIMITS = """cd /sys/fs/cgroup 2>/dev/null
echo memory $(cat memory.max memory/memory.max memory/memory.limit_in_bytes 2>/dev/null)
echo processes $(cat pids.max pids/pids.max 2>/dev/null || ulimit -u)
echo quota $(cat cpu.max cpu/cpu.max cpu/cpu.cfs_quota_us cpu/cpu.cfs_period_us 2>/dev/null)
echo affinity $(env -u OMP_NUM_THREADS nproc)
"""


def prove_isolation(backend: Backend, limits: Limits) -> list[Proof]:
    """Check in a fresh sandbox that it has no network and no privileges."""
    with fresh_sandbox(backend, limits) as sandbox:
        return [prove_offline(sandbox), prove_unprivileged(sandbox)]


def prove_offline(sandbox: Sandbox) -> Proof:
    """Check that the sandbox cannot reach a server on the host's loopback, and has no route out."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        sandbox.run(f": >/dev/tcp/127.0.0.1/{server.getsockname()[1]}", PATIENCE)
        reached = bool(select.select([server], [], [], 0)[0])
    # Some kernels put idle tunnel devices in every namespace, so only the interfaces with a route count.
    routes = sandbox.run("cat /proc/net/route; echo; cat /proc/net/ipv6_route 2>/dev/null", PATIENCE).stdout
    version_4, _, version_6 = routes.partition("\n\n")
    interfaces = {line.split()[0] for line in version_4.splitlines()[1:]}
    interfaces |= {line.split()[-1] for line in version_6.splitlines()}
    outward = sorted(interfaces - {"lo"})
    detail = (
        f"{'reached' if reached else 'cannot reach'} a server on the host; routes out: {', '.join(outward) or 'none'}"
    )
    return Proof("No network", version_4.startswith("Iface") and not reached and not outward, detail)


def prove_unprivileged(sandbox: Sandbox) -> Proof:
    """Check that the sandbox's user is not root, has no capabilities, and cannot gain privileges."""
    lines = sandbox.run("cat /proc/self/status", PATIENCE).stdout.splitlines()
    status = {name: value.split() for name, _, value in (line.partition(":") for line in lines)}
    user = status["Uid"][0]
    capabilities = (int(status["CapPrm"][0], 16) | int(status["CapBnd"][0], 16)).bit_count()
    sealed = status["NoNewPrivs"] == ["1"]
    detail = f"user {user} with {capabilities} capabilities, who {'cannot' if sealed else 'can'} gain privileges"
    return Proof("No privileges", user != "0" and not capabilities and sealed, detail)


def prove_limits(backend: Backend, limits: Limits) -> list[Proof]:
    """Check that `limits` are set, then exceed each limit of a small sandbox to see that it is enforced."""
    with fresh_sandbox(backend, limits) as sandbox:
        proofs = [prove_limits_are_set(sandbox, limits)]
    with fresh_sandbox(backend, _SMALL) as sandbox:
        proofs.append(prove_one_core(sandbox))
        result = sandbox.run("sleep 20", 0.2)
        proofs.append(
            Proof("Time limit", result.outcome is Outcome.TIMED_OUT, f"20 s under a limit of 0.2: {ending(result)}")
        )
        for name, trial, script, expected in _TRIALS:
            result = sandbox.run(script, PATIENCE)
            proofs.append(Proof(name, result.outcome is expected, f"{trial}: {ending(result)}"))
    return proofs


def prove_limits_are_set(sandbox: Sandbox, limits: Limits) -> Proof:
    """Check that the cores, processes and memory that the kernel reports are those of `limits`."""
    lines = map(str.split, sandbox.run(_KERNEL_LIMITS, PATIENCE).stdout.splitlines())
    told = {name: [int(word) for word in words if word.isdigit()] for name, *words in lines}
    cores = told["quota"][0] // told["quota"][1] if len(told["quota"]) == 2 else told["affinity"][0]
    found = replace(limits, cores=cores, processes=next(iter(told["processes"]), 0))
    memory = f"a watchdog holds memory to {limits.memory_mib} MiB"
    if told["memory"]:
        found = replace(found, memory_mib=told["memory"][0] // 2**20)
        memory = f"{found.memory_mib} MiB of memory"
    return Proof("Limits in force", found == limits, f"{cores} cores, {found.processes} processes, {memory}")


def prove_one_core(sandbox: Sandbox) -> Proof:
    """Check that two busy processes together get about one core. The sandbox must be limited to one."""
    percent = float(sandbox.run(_SPIN, PATIENCE).stderr.split()[-1])
    return Proof("CPU limit", percent <= _MOST_CPU_PERCENT, f"2 busy processes on 1 core used {percent:.0f}% of a core")
