"""Draws seeded runs over every scheme, option and kind of machine, and prints their exact results.

With a release installed: python tests/formats/record.py 1 > tests/formats/1/ticks.jsonl
"""

import json
import random
import sys
from pathlib import Path

import paramsim

HERE = Path(__file__).resolve().parent
RECORDED = ("time_s", "messages", "bytes")
ALGORITHMS = ["auto"] * 4 + ["doubling", "ring", "line", "direct", "mesh", "torus", "tree"]
OPERATIONS = ["all-gather", "all-to-all", "reduce-scatter", "all-reduce", "broadcast", "reduce"]
FLAG = [True, False]
CCO = {"overlap": ["full", "backward", "none"], "collective": ALGORITHMS}
MAPPED = CCO | {"mapping": ["vertical", "small-whole", "list"], "delivery": ["direct", "relayed"]}
SPLIT = {"split": ["whole", "even"]}
WORKERS = {"grouped": FLAG, "controllers": ["first", "round-robin", "root"]}
MASTER = {"master": ["dedicated", "working"]}
INPUTS = {"inputs": ["array", "host"]}
# The kind of machine, the kind of workload, the scheme, and the values of its options.
RUNS = [
    ("mimd", "layers", "sequential", {}),
    ("mimd", "slabs", "sequential", {}),
    ("mimd", "unsupervised", "sequential", {}),
    ("mimd", "series", "sequential", {}),
    *[("mimd", "layers", "cco", CCO | SPLIT | {"exchange": ["reduce-scatter", "all-to-all"]})] * 3,
    ("mimd", "layers", "cco", MAPPED),
    ("mimd", "slabs", "cco", MAPPED),
    ("mimd", "slabs", "cco", {"small": [2, 40], "overlap": CCO["overlap"]}),
    ("mimd", "two", "cco", {"placement": [{"layer1": 0, "layer2": "0..1"}], **CCO}),
    ("mimd", "unsupervised", "cco", {"collective": ALGORITHMS}),
    *[
        (
            "mimd",
            "layers",
            "checkerboard",
            {"collective": ALGORITHMS, "first_layer_sum": FLAG, **SPLIT},
        )
    ]
    * 2,
    (
        "mimd",
        "layers",
        "pattern",
        {"collective": ALGORITHMS, "exchange": ["all-reduce", "all-gather"]},
    ),
    (
        "mimd",
        "slabs",
        "pattern",
        {"collective": ALGORITHMS, "exchange": ["all-reduce", "all-gather"]},
    ),
    ("mimd", "layers", "controller-worker", WORKERS),
    ("mimd", "unsupervised", "controller-worker", WORKERS),
    ("mimd", "layers", "bsp", MASTER),
    ("mimd", "layers", "map-reduce", MASTER | {"tasks_per_worker": [1, 3]}),
    (
        "mimd",
        "layers",
        "collective",
        {"collective": ALGORITHMS, "operation": OPERATIONS, "words": [0, 7, 1000]},
    ),
    ("mimd", "pipeline", "pipeline.py", {"chunk": [1, 2, 5]}),
    ("mimd", "layers", "slices.py", {"announce": FLAG, "extra": [0, 2.5]}),
    ("simd", "layers", "matrix-vector", INPUTS),
    ("simd", "unsupervised", "matrix-vector", INPUTS),
    (
        "simd",
        "layers",
        "matrix-matrix",
        INPUTS | {"copies": [2, 3, 9], "merge": ["every-update", "as-published"]},
    ),
    ("simd", "layers", "training", INPUTS | {"weights": ["host", "array"]}),
    ("simd", "layers", "distributed-matrix-vector", INPUTS),
    (
        "simd",
        "layers",
        "rotate",
        INPUTS | {"copies": [None, 2], "ring": [None, 4], "momentum": FLAG},
    ),
    (
        "gpu",
        "layers",
        "kernels",
        {
            "form": ["auto", "per-pattern", "batched"],
            "transfer": ["overlapped", "blocking", "resident"],
            "tile": [None, 4],
            "setup": FLAG,
        },
    ),
    ("gpu", "series", "kernels", {"tile": [None, 4], "setup": FLAG}),
]


def simulate(version, machine, workload, scheme, settings, **modes):
    """On the release's own files, so that refitting a bundled machine changes nothing."""
    folder = HERE / version
    files = folder / "machines" / f"{machine}.yaml", folder / "workloads" / f"{workload}.yaml"
    scheme = folder / "schemes" / scheme if scheme.endswith(".py") else scheme
    return paramsim.simulate(*files, scheme, set=settings, **modes)


def drawn(rng, choices, prefix=""):
    values = {prefix + key: rng.choice(values) for key, values in choices.items()}
    return {key: value for key, value in values.items() if value is not None}


def draw_machine(rng, kind):
    if kind == "gpu":
        return "gtx285", drawn(rng, {"p": [None, 1, 7], "machine.bus.overlap": FLAG})
    if kind == "simd" and rng.random() < 0.6:
        return "dap64", drawn(rng, {"p": [None, 16, 100], "machine.fixed_point_bits": [None, 16]})
    if kind == "simd":
        return "cm2", drawn(rng, {"p": [None, 4096]})
    name = rng.choice(["ipsc860", "ipsc860-ideal", "sn1000", "cluster"])
    settings = {"p": rng.choice([1, 2, 3, 4, 4, 6, 8, 9, 12, 16])}
    if name != "sn1000":
        topologies = [None, "hypercube", "ring", "grid", "torus", "switch"]
        settings |= drawn(rng, {"topology": topologies, "subcubes": [False]}, "machine.")
    times = [None, None, "0 us", "2 us", "37 us"]
    network = {"duplex": ["half", "full"], "dma": FLAG, "shared_by_tasks": [None, True]}
    network |= {"switching": ["circuit", "store-and-forward"]}
    network |= dict.fromkeys(("call_overhead", "latency", "per_hop", "forwarding"), times)
    settings |= drawn(rng, network, "machine.network.") if rng.random() < 0.7 else {}
    if rng.random() < 0.2:
        settings["machine.runtime.stragglers.probability"] = 0.3
    return name, settings


def draw_workload(rng, kind):
    settings = drawn(rng, {"k": [1, 1, 2, 5, 9], "seed": [0, 1], "workload.updates": [1, 1, 3]})
    if kind == "slabs":
        return "irregular", settings | {"n": rng.randint(5, 24)}
    if kind == "unsupervised":
        return rng.choice(["hopfield", "som", "competitive"]), settings
    if kind == "series":  # untrained, since a last bit can change which trials succeed
        return "mackey-glass", {"hidden": rng.randint(2, 30), "workload.trials_per_update": 1.5}
    depth = 2 if kind == "two" else rng.randint(1, 4)
    settings["workload.layers"] = [rng.randint(1, 20) for _ in range(depth + 1)]
    settings["workload.neuron"] = rng.choice(["sigmoid"] * 4 + ["tanh", "linear", "wavelet", "rbf"])
    if rng.random() < 0.25:
        goal = {
            "tolerance": 0.4,
            "iterations": 20,
            "passes": 3,
            "update_when_met": rng.choice(FLAG),
        }
        settings |= {"workload.goal": goal, "workload.updates": 1, "workload.patterns": 6}
    return "mlp", settings | ({"p": depth} if kind == "pipeline" else {})


def record(version, each):
    rng = random.Random(0)
    for machine_kind, workload_kind, scheme, options in RUNS:
        left = each
        while left:
            machine, settings = draw_machine(rng, machine_kind)
            workload, more = draw_workload(rng, workload_kind)
            run = [machine, workload, scheme, settings | more | drawn(rng, options, "scheme.")]
            try:
                result = simulate(version, *run)
            except paramsim.InputError:
                continue
            if result.time_s is not None:
                left -= 1
                print(json.dumps([run, [result[field] for field in RECORDED]]))


if __name__ == "__main__":
    record(sys.argv[1], each=int(sys.argv[2]) if sys.argv[2:] else 14)
