format: 1
title: Slabs of four kinds of neuron, with skip and sparse connections
description: >-
  Two branches read the inputs through local windows, and meet in a small linear slab that also
  reads the inputs directly.
model: backprop
slabs:
  - {name: x, size: n}
  - name: edges
    size: n
    neuron: wavelet
    inputs: [{slab: x, fan_in: 4, wiring: local}]
  - name: shapes
    size: n
    neuron: sigmoid
    inputs: [{slab: edges, density: 0.1, wiring: local}]
  - name: prototypes
    size: 32
    neuron: rbf
    inputs: [x]
  - name: hidden
    size: 64
    neuron: sigmoid
    inputs: [shapes, prototypes, {slab: edges, density: 0.05}]
  - name: out
    size: 10
    neuron: linear
    inputs: [hidden, {slab: x, fan_in: 4}]
parameters: {n: 250}
patterns: 1000
k: 1
learning_rate: {value: 0.02, origin: assumed, source: "small, for the linear outputs; it does not change the time"}
