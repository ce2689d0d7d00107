"""Times `repool history` on a status branch of many commits: long_history.py PROGRAM [COMMITS]"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CLUSTERS = 50


def commit(number: int, cluster: str) -> bytes:
    nodes = [{"name": f"{cluster}-web-{node}", "ready": (number + node) % 7 > 0} for node in range(10)]
    record = json.dumps({"name": cluster, "message": f"step {number}", "nodes": nodes}, indent=2)
    message = (
        f"{cluster}: Progressing at {number:07x}\n\nstep {number}\n\n- evicted pod shop/web-{number}\n\n"
        f"Source-Commit: {number:040x}\nSource-Subject: Change\nSource-Author: A <a@example.com>\n"
        "Outcome: Progressing\n"
    )
    return (
        f"commit refs/heads/repool/status\ncommitter repool <repool@localhost> {1700000000 + number} +0000\n"
        f"data {len(message)}\n{message}M 644 inline clusters/{cluster}.json\ndata {len(record)}\n{record}\n"
    ).encode()


def main() -> None:
    program, commits = sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 100_000
    with tempfile.TemporaryDirectory() as folder:
        remote = Path(folder, "remote.git")
        subprocess.run(["git", "init", "--quiet", "--bare", remote], check=True)
        stream = b"".join(commit(n, f"c{n % CLUSTERS}" if n else "first") for n in range(commits))
        subprocess.run(["git", "-C", remote, "fast-import", "--quiet"], input=stream, check=True)
        history = [program, "history", "-o", "json", f"--repo={remote}", f"--cache-dir={folder}/cache"]
        for name, flags, expected in [
            ("empty cache", [], 20),
            ("newest 20", [], 20),
            ("newest 20 of one cluster", ["--cluster=c7"], 20),
            ("a cluster with only the oldest commit", ["--cluster=first"], 1),
            ("all", ["--limit=0"], commits),
        ]:
            start = time.monotonic()
            output = subprocess.run(history + flags, check=True, stdout=subprocess.PIPE).stdout
            print(f"{name}: {time.monotonic() - start:.2f} s", flush=True)
            assert len(json.loads(output)["entries"]) == expected


main()
