"""Every node has a slice of each layer. It uses all that pipeline.py leaves out."""

import numpy as np

OPTIONS = {"announce": False, "extra": 0.0}


def program(node):
    cuts = [
        [slice(width * r // node.p, width * (r + 1) // node.p) for r in range(node.p)]
        for width in node.widths[1:]
    ]
    parts = [node.hold(layer, cut[node.rank]) for layer, cut in enumerate(cuts)]
    x = node.inputs()
    if node.options["announce"]:
        x = yield node.broadcast(node.k * node.widths[0], x, root=node.p - 1)

    kept = []
    for part, cut in zip(parts, cuts, strict=True):
        y = yield part.forward(x, node.k)
        kept.append((x, y))
        blocks = yield node.all_gather([node.k * (c.stop - c.start) for c in cut], y)
        x = None if y is None else np.hstack(blocks)

    gradient = node.error(y, neurons=cuts[-1][node.rank])
    for layer in reversed(range(len(parts))):
        part = parts[layer]
        gradient = yield part.backward(*kept[layer], gradient, node.k)
        if layer:
            total = yield node.all_reduce(node.k * part.inputs, gradient)
            gradient = None if total is None else total[:, cuts[layer - 1][node.rank]]
        if part.gradient is not None:
            part.gradient = part.gradient.copy()
        part.update()

    yield node.compute("report", add=node.options["extra"] * node.rank)
    if node.rank:
        yield node.send(0, 1, node.rank, tag="done")
    else:
        for _ in range(node.p - 1):
            yield node.receive(tag="done")
