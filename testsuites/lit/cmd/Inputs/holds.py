"""Fails unless each expression is true. A name stands for the JSON file of that name."""
import json
import sys
from pathlib import Path

files = {path.stem: json.loads(path.read_text()) for path in Path().glob("*.json")}
for expression in sys.argv[1:]:
    if not eval(expression, files):
        sys.exit(f"not true: {expression}")
