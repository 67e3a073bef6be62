"""Race each model-bound step against what users would run instead. Keep the machine quiet."""

from functools import partial
from typing import Annotated

import torch
import typer
from race_alice import alice
from race_generation import detox, judging, pairs, top_k
from race_scoring import scoring
from race_training import training
from timing import DEVICE, DTYPE_NAME, matrix_rate


def main(
    only: Annotated[list[str] | None, typer.Argument(help="Races [default: all]")] = None,
    server: Annotated[str, typer.Option(help="The URL of the default generator, for top_k")] = "",
):
    races = {race.__name__: race for race in (alice, scoring, judging, training, pairs, detox)}
    races["top_k"] = partial(top_k, server)
    threads, rate = torch.get_num_threads(), matrix_rate() / 1e9
    print(f"{DEVICE}, {threads} threads: matrix products reach {rate:.0f} GFLOP/s in {DTYPE_NAME}")
    for name in only or races:
        races[name]()


if __name__ == "__main__":
    typer.run(main)
