"""A stand-in for a tool that never ends, and that has left an orphan behind. It runs in Wine.

Once all of its processes are there, it writes its folder to the file that READY names. Each has
that name on its command line. If LEAVES is set, the tool itself then exits.
"""

import os
import subprocess
import sys
import time

PYTHON = [sys.executable, "-I", "-S", "-c"]
SLEEP = "import time; time.sleep(600)"
LEAVE_AN_ORPHAN = "import subprocess, sys; subprocess.Popen(sys.argv[1:])"

if __name__ == "__main__":
    ready = os.environ["READY"]
    subprocess.run([*PYTHON, LEAVE_AN_ORPHAN, *PYTHON, SLEEP, ready], check=True)
    subprocess.Popen([*PYTHON, SLEEP, ready])
    with open(f"{ready}.part", "w", encoding="utf-8") as file:
        file.write(os.getcwd())
    os.rename(f"{ready}.part", ready)
    if not os.environ.get("LEAVES"):
        time.sleep(600)
