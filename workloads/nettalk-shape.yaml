format: 1
title: The 203-120-26 shape of NETtalk, with biases and momentum, on random patterns
model: backprop
neuron: sigmoid
layers: [203, 120, 26]
bias: yes
optimiser: {kind: sgd, momentum: 0.9}
patterns: 1000
k: 1
