"""Holds the default kernels of the problems on standard input to the planner's estimate."""
import json
import re
import subprocess
import sys

errors = []
for flags in sys.stdin.read().splitlines():
    for chip in sys.argv[1:]:
        source = subprocess.check_output(["chert-gen", "--arch", chip, *flags.split()])
        done = subprocess.run(["chert-translate", "--emit=json", "--remarks"], input=source,
                              capture_output=True, check=True)
        launches = json.loads(done.stdout)["launches"]
        assert all(launch["spills"] == 0 for launch in launches), (chip, flags, launches)
        estimate = int(re.findall(rb"about (\d+) registers", done.stderr)[-1])
        real = max(launch["registers"] for launch in launches)
        # gfx908 has two register files, and its metadata counts the fuller.
        real *= 2 if chip == "gfx908" else 1
        assert real <= estimate + 64, (chip, flags, estimate, real)
        errors.append(abs(real - estimate))
assert sum(errors) / len(errors) <= 28, errors
print(len(errors), "kernels")
