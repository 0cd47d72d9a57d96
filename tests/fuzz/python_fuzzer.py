"""What Atheris runs. FUZZ_PARSER names the parser, and the first argument is its corpus."""

import json
import os
import random
import sys
import warnings
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["sluice"]):
    import python_parsers

PARSER = os.environ["FUZZ_PARSER"]
ODD_VALUES = [None, True, -1, 0, 1, 2, 8, 0.5, 2**31, 2**40, 2**63 - 1, 2**64, "", ".", "a", "a/b"]
ODD_VALUES += ["\ud800", "n" * 300, "frames", "deflate", [], {}, [0], [[]]]


def places(value):
    """Each list or dictionary inside `value`, with each of its keys."""
    if isinstance(value, list | dict):
        for key in range(len(value)) if isinstance(value, list) else value:
            yield value, key
            yield from places(value[key])


def mutate(data, most, seed):
    """Changed bytes seldom leave JSON, so most changes to an index replace one of its values."""
    dice = random.Random(seed)
    text, _, blocks = data.partition(b"\n")
    if PARSER != "archive" or dice.random() < 0.2:
        return atheris.Mutate(data, most)
    try:
        index = json.loads(text)
        (holder, key), (other, other_key) = dice.choices(list(places(index)), k=2)
    except (ValueError, IndexError, RecursionError):
        return atheris.Mutate(data, most)
    old = holder[key]
    nearby = [old + 1, old - 1, old * 2] if isinstance(old, int) else [old]
    if isinstance(old, list):
        nearby = [old[1:], old[:-1], old + old[-1:]]
    choices = dice.choice([ODD_VALUES, nearby, [other[other_key]]])
    holder[key] = json.loads(json.dumps(dice.choice(choices)))
    return (json.dumps(index).encode() + b"\n" + blocks)[:most]


warnings.simplefilter("ignore")
for number, made in enumerate(python_parsers.PARSERS[PARSER][1]()):
    Path(sys.argv[1], f"seed-{number}").write_bytes(made)
atheris.Setup(sys.argv, lambda data: python_parsers.accepts(PARSER, data), custom_mutator=mutate)
atheris.Fuzz()
