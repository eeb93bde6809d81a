"""Run a command, and print its seconds and peak bytes: python launcher.py COMMAND...

On Linux a process's peak starts at that of its parent, so the parent has to be this small.
"""

import resource
import subprocess
import sys
from time import perf_counter

if __name__ == "__main__":
    start = perf_counter()
    subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(perf_counter() - start, peak * (1024 if sys.platform == "linux" else 1))
