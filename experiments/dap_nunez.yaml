format: 1
title: Nunez and Fortes's fixed-point learning rates on the DAP
description: >-
  "Performance of Connectionist Learning Algorithms on 2-D SIMD Processor Arrays", NIPS 2, 1989.
  Their figures are calculated, not measured, and their 140 million for the example counts the
  multiplies alone. Nothing here is fitted.
  They give 100 to 160 million connections a second at 8 bits, and 25 to 40 at 16.
published: published/nunez.csv
machine: dap64
scheme: matrix-vector
studies:
  - name: example
    title: "The 640-128-256 network"
    workload: nunez
    sweep: {machine.fixed_point_bits: [8, 12, 16]}
    tables:
      - {rows: machine.fixed_point_bits, values: [connection_updates_per_s, time_s, elements_in_use]}
      - title: "One update, operation by operation. Their formula holds the first three"
        rows: machine.fixed_point_bits
        values: &operations [multiply_add_s, broadcast_s, sum_s, exp_s, divide_s, multiply_s, add_s, merge_s]
    plots:
      - {name: operations, title: One update of 640-128-256, kind: breakdown, x: machine.fixed_point_bits, parts: *operations}
  - name: sizes
    title: "Networks of n-n-n"
    workload: mlp
    sweep: {n: [64, 128, 256, 512, 1024, 2048, 4096], machine.fixed_point_bits: [8, 16]}
    tables: [{rows: n, columns: machine.fixed_point_bits, values: [connection_updates_per_s]}]
    plots:
      - {name: rates, title: Learning rates in fixed point, x: n, x_label: layer width, y: connection_updates_per_s, series: machine.fixed_point_bits}
