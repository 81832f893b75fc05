format: 1
title: Zhang et al.'s back-propagation on the CM-2
description: >-
  "An Efficient Implementation of the Back-propagation Algorithm on the Connection Machine CM-2",
  NIPS 2, 1989. Each copy of a 256-128-256 network lies on a ring of 64 processors. The machine is
  fitted to the time on 4,096 processors and to one stage of summing between blocks, and the cost of a sum
  within a block was chosen with the forward share in view. The rates on 65,536 processors are the
  authors' arithmetic on those figures, so nothing here tests the model.
published: published/zhang.csv
machine: cm2
workload: zhang
scheme: rotate
set: {scheme.ring: 64, scheme.momentum: yes}
studies:
  - name: measured
    title: "One update of 64 patterns on 4,096 processors. Its two blocks need one stage of the router"
    set: {p: 4096, k: 64}
    tables: [{rows: [p, k], values: [time_s, router_s, forward_share]}]
  - name: extrapolated
    title: "The whole machine, with a copy for each 64 processors. The authors calculated their rate"
    cases:
      - {p: 4096, k: 64}
      - {p: 8192, k: 128}
      - {p: 16384, k: 256}
      - {p: 32768, k: 512}
      - {p: 65536, k: 1024}
    tables: [{rows: [p, k], values: [time_s, connection_updates_per_s, forward_connections_per_s]}]
    plots:
      - {name: rate, title: Weight updates a second, x: p, x_label: "processors, p", y: connection_updates_per_s}
      - name: operations
        title: The six largest parts of an update
        kind: breakdown
        x: p
        parts: [multiply_add_s, sum_s, shift_s, router_s, exp_s, add_s]
  - name: shared_weights
    title: "The forward share, with nothing refitted, if a stage of the sum within a block had another cost"
    set: {p: 4096, k: 64}
    sweep: {machine.costs.sum_stage: [0 us, 71.875 us, 146.3 us, 292.6 us]}
    tables: [{rows: machine.costs.sum_stage, values: [time_s, forward_share]}]
