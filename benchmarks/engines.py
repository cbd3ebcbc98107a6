"""Local, a two-node Ray cluster and two msrun ranks on your corpus: their bytes, and the CPU time of the whole machine.

Run it on an idle Linux machine. The cluster is the tests' own, in a network namespace with no route out.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import psutil
from common import TAOJIN, TESTS, data_digest

sys.path.append(TESTS)
from clusters import HEAD, island

SAMPLE = Path(__file__).parent.parent / "examples/sample.jsonl"


def busy_seconds():
    times = psutil.cpu_times()
    return times.user + times.nice + times.system


def measure(start, source, out, meanwhile=lambda: None):
    before, process = busy_seconds(), start("run", source.resolve(), "-o", out, "--overwrite")
    meanwhile()
    output = process.communicate()[0]
    if process.returncode:
        sys.exit(output)
    return busy_seconds() - before, data_digest(out), output


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--failures", action="store_true", help="also msrun, and Ray with a worker and a node killed")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, island(Path(name)) as machine:
        out = Path(name, "out")

        def report(label, start):
            start_up, (seconds, digest, _) = measure(start, SAMPLE, out)[0], measure(start, args.corpus, out)
            print(f"{label}: {seconds - start_up:.1f} CPU s after {start_up:.1f} of start-up, bytes {digest}")
            return seconds - start_up

        def on_ray(*command):
            return machine.start(*TAOJIN, *command, "--engine", "ray")

        def kill_when_busy(victims):
            while not list(out.glob(".taojin/work/*/scan/*.done")):
                time.sleep(0.01)
            for process in victims():
                process.kill()

        local = report("local", lambda *command: machine.start(*TAOJIN, *command, "--workers", 2))
        if args.failures:
            report("msrun", lambda *command: machine.msrun(*command, "--engine", "msrun"))
        machine.start_ray_head()
        node = machine.start_ray(f"--address={HEAD}")
        print(f"Ray costs {report('Ray', on_ray) / local - 1:+.1%}")
        victims = {"worker": lambda: machine.processes("ray::_Actor")[:1], "node": lambda: [*node.children(True), node]}
        for label, find in victims.items() if args.failures else ():
            _, digest, output = measure(on_ray, args.corpus, out, lambda: kill_when_busy(find))  # noqa: B023
            print(f"Ray with a {label} killed: bytes {digest}, {output.count('a worker died')} tasks tried again")


if __name__ == "__main__":
    main()
