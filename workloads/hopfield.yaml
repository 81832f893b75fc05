format: 1
title: A Hopfield network of n neurons, which stores ten patterns and recalls them
model: hopfield
neurons: n
parameters: {n: 256}
patterns: 10
k: 1
updates: 10
sweeps: 5
noise: {value: 0.1, origin: assumed, source: "a usual value; it does not change the time"}
