"""Time every feature beside its peer, and print a Markdown table. Exits 1 if a target is missed."""

import argparse
import pkgutil
import sys
from contextlib import redirect_stdout
from importlib import import_module

import benchmarks

NOT_TIMINGS = {"__main__", "harness", "inputs", "error_rates", "refit", "simulated"}


def main() -> None:
    names = sorted({module.name for module in pkgutil.iter_modules(benchmarks.__path__)} - NOT_TIMINGS)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", default=names, help=f"any of: {', '.join(names)}")
    parser.add_argument("--scale", type=int, default=1, help="multiply the size of the inputs")
    options = parser.parse_args()

    print("| work | shollkit | peer | ratio | target |\n| --- | --- | --- | --- | --- |")
    table, missed = sys.stdout, False
    with redirect_stdout(sys.stderr):  # what the peers and napari print stays out of the table
        for topic in options.topics:
            for row in import_module(f"benchmarks.{topic}").rows(options.scale):
                print(row, file=table, flush=True)
                missed |= not row.holds
    sys.exit(missed)


if __name__ == "__main__":
    main()
