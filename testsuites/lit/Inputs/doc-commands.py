"""Prints, as one script, the commands in a Markdown page that call chert's tools.

They are the lines of `sh` blocks, and those after "$ " in `console` blocks. Left out are those that
end in a comment with "needs" or "takes", as in "# needs a GPU" or "# takes an hour". A comment
"# status N" says how a command ends.
"""
import re
import sys
from pathlib import Path

for kind, block in re.findall(r"^```(sh|console)\n(.*?)^```", Path(sys.argv[1]).read_text(),
                              re.M | re.S):
    for line in re.sub(r"\\\n", "", block).splitlines():
        if kind == "console" and not line.startswith("$ "):
            continue
        command = line.removeprefix("$ ")
        if "chert-" in command and not re.search(r" # .*\b(needs|takes)\b", command):
            status = re.search(r" # .*\bstatus (\d)", command)
            print(f"({command}\n) >/dev/null; test $? = {status[1] if status else 0} || exit 1")
