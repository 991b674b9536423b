"""Answers the checker: one line of JSON for each line on standard input, until that ends.

The first line holds the arguments of `Server`. Each later one names a method under `ask`.
"""

import json
import os
import sys

from tvcore.errors import UserError
from tvgen.experiments.server import Server


def main() -> None:
    # What a `ref` prints must not be taken for an answer.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    server = Server(**json.loads(sys.stdin.readline()))
    methods = {m.__name__: m for m in (server.find, server.around, server.move, server.build)}
    for request in map(json.loads, sys.stdin):
        try:
            answer = methods[request.pop("ask")](**request)
        except UserError as error:
            answer = {"refused": str(error)}
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
