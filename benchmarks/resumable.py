"""Long comparisons that save each run as it ends, and go on from there when started again."""

import json
import sys
from pathlib import Path

from hashweave._system.files import replacing
from hashweave.evaluation import Comparison
from hashweave.evaluation.comparison import Experiment


def finish(experiment: Experiment, path: Path) -> Comparison:
    """Run what `path` lacks. A saved run counts only if it had the same data and parameters."""
    result = experiment.result
    saved = json.loads(path.read_text()) if path.exists() else {}
    shared = {k: v for k, v in result.settings.items() if k not in ("methods", "seeds", "versions")}

    def key(method: str, bits: int | None, seed: int) -> str:
        recipe = result.settings["methods"].get(method)
        return json.dumps([method, bits, seed, recipe, shared], default=repr)

    def save(stage: str, done: int, total: int) -> None:
        run = result.runs[-1]
        name = f"{run['method']}, {run['bits'] or 'no'} bits, seed {run['seed']}"
        print(f"{path.stem} {done}/{total}: {name} {run['error'] or ''}", file=sys.stderr)
        if not run["error"]:
            saved[key(run["method"], run["bits"], run["seed"])] = run
            with replacing(path) as scratch:
                scratch.write_text(json.dumps(saved))

    plan = [key(*entry) for entry in experiment.plan]
    result.runs += [saved[entry] for entry in plan if entry in saved]
    experiment.run(save)
    result.runs.sort(key=lambda run: plan.index(key(run["method"], run["bits"], run["seed"])))
    return result


def print_table(title: str, header: list[str], rows: list[list[str]]) -> None:
    """Print a table as Markdown."""
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")
