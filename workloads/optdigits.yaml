format: 1
title: A classifier of real handwritten digits, trained until it gets 95% of unseen ones right
description: >-
  The 1,797 images of 8 × 8 pixels are the test set of Optical Recognition of Handwritten Digits, by
  E. Alpaydin and C. Kaynak (1998), from the UCI Machine Learning Repository, under CC BY 4.0.
model: backprop
layers: [64, 32, 10]
neuron: relu
output: softmax
loss: cross-entropy
bias: yes
optimiser: {kind: adam}
learning_rate: {value: 0.01, origin: assumed, source: "a common rate for Adam on a small network"}
k: 16
data: {file: optdigits, validation: 0.2, scale: minmax, shuffle: yes}
goal: {accuracy: 0.95}
