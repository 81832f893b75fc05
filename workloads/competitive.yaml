format: 1
title: Competitive learning, in which the neurons share out ten digit images of n pixels
model: competitive
inputs: n
neurons: units
parameters: {n: 96, units: 10}
data: digits
patterns: 10
k: 1
updates: 300
learning_rate: {value: 0.2, origin: assumed, source: "a usual value; it does not change the time"}
leak: {value: 0.01, origin: assumed, source: "small beside the learning rate"}
