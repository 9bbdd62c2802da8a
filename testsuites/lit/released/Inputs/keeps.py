"""keeps.py OLD NEW: every field of one JSON file is in the other, with the same value."""
import json
import sys


def compare(old, new, where):
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f"{where}.{key} is gone"
            compare(value, new[key], f"{where}.{key}")
    elif isinstance(old, list):
        assert len(old) == len(new), f"{where} had {len(old)} items, and has {len(new)}"
        for index, pair in enumerate(zip(old, new)):
            compare(*pair, f"{where}[{index}]")
    else:
        assert old == new, f"{where} was {old!r}, and is {new!r}"


with open(sys.argv[1]) as first, open(sys.argv[2]) as second:
    compare(json.load(first), json.load(second), sys.argv[1])
