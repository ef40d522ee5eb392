"""Runs a given number of random operations, each against a naive loop."""

import argparse
import json
import math
import os
import secrets
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SUITES = {"ops_tests": ["Property", "Expressions"], "index_tests": ["Gathers", "Scatters"]}
PARTS = {"small": "part0", "large": "part1"}


def list_tests(program, suites, part, env):
    patterns = ":".join(f"On/{suite}.*_{part}" for suite in suites)
    command = [program, "--gtest_list_tests", f"--gtest_filter={patterns}"]
    suite = None
    for line in subprocess.check_output(command, env=env, text=True).splitlines():
        if line.endswith("."):
            suite = line
        elif line.startswith("  "):
            yield program, suite + line.split()[0]


def run_test(program, name, env):
    """Gives the number of cases that passed, or None if one did not."""
    with tempfile.NamedTemporaryFile() as report:
        command = [program, f"--gtest_filter={name}", f"--gtest_output=json:{report.name}"]
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            settings = " ".join(f"{k}={v}" for k, v in env.items() if k.startswith("RESTRIDE_"))
            print(done.stdout, done.stderr, f"To repeat it: {settings}", *command[:2], flush=True)
            return None
        result = json.loads(Path(report.name).read_text())["testsuites"][0]["testsuite"][0]
    return int(result["scenes"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("--device", default="cpu", choices=["cpu", "simulated", "cuda", "vulkan"])
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**9))
    parser.add_argument(
        "--large", type=float, default=1, help="percent with 10,000 elements or more"
    )
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--build", type=Path, default=Path("build"))
    args = parser.parse_args()

    env = {"OMP_WAIT_POLICY": "passive", **os.environ}
    env |= {"RESTRIDE_TEST_DEVICES": args.device, "RESTRIDE_TEST_SEED": str(args.seed)}
    large = round(args.count * args.large / 100)
    runs = []
    for size, count in {"large": large, "small": args.count - large}.items():
        tests = [
            test
            for program, suites in SUITES.items()
            for test in list_tests(args.build / "tests" / program, suites, PARTS[size], env)
        ]
        if not tests:
            sys.exit(f"there is no {args.device} device")
        for i, test in enumerate(tests):
            if share := math.ceil((count - i) / len(tests)):
                runs.append((*test, env | {"RESTRIDE_TEST_SCENES": str(share)}))

    with ThreadPoolExecutor(args.jobs) as pool:
        results = list(pool.map(lambda run: run_test(*run), runs))
    passed = sum(filter(None, results))
    failed = results.count(None)
    print(f"{args.device}, seed {args.seed}: {passed:,} random cases passed, {failed} failed")
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()
