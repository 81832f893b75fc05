format: 1
title: Back-propagation on a SPARCstation 1
description: >-
  The release notes of the simulator Aspirin/MIGRAINES give the learning rates of two networks in
  plain C, each to one digit. One cost is fitted to the larger network, and the smaller is held out.
  They are simulated without biases or momentum, so the fitted cost includes whatever those took.
published: published/sparcstation.csv
machine: sparcstation1
workload: nettalk-shape
scheme: sequential
set: {workload.bias: no, workload.optimiser.momentum: 0}
studies:
  - name: learning
    title: "Connections learned in a second"
    sweep: {workload.layers: [203-120-26, 60-34-2]}
    tables: [{rows: workload.layers, values: connection_updates_per_s}]
    plots:
      - {name: rates, title: Connections learned in a second, kind: bar, x: workload.layers, x_label: network, y: connection_updates_per_s}
