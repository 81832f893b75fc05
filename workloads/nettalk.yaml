format: 1
title: The 203-120-26 shape of NETtalk, on random patterns
model: backprop
neuron: sigmoid
layers: [203, 120, 26]
patterns: 1000
k: 1
