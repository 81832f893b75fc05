"""A layer on each node. The batch flows through in chunks, forward and then back."""

import paramsim

OPTIONS = {"chunk": 1}  # patterns in a message


def program(node):
    layers = len(node.widths) - 1
    if node.p != layers:
        raise paramsim.InputError(f"a pipeline needs a node for each layer. Use p = {layers}.")
    layer = node.hold(node.rank)
    first, last = node.rank == 0, node.rank == node.p - 1
    size = node.options["chunk"]
    chunks = [slice(start, min(start + size, node.k)) for start in range(0, node.k, size)]

    kept = []
    for chunk in chunks:
        count = chunk.stop - chunk.start
        x = node.inputs(chunk) if first else (yield node.receive(node.rank - 1))
        y = yield layer.forward(x, count)
        if not last:
            yield node.send(node.rank + 1, count * layer.neurons, y)
        kept.append((chunk, count, x, y))

    for chunk, count, x, y in kept:
        gradient = node.error(y, chunk) if last else (yield node.receive(node.rank + 1))
        gradient = yield layer.backward(x, y, gradient, count)
        if not first:
            yield node.send(node.rank - 1, count * layer.inputs, gradient)

    layer.update()
