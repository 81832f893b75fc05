format: 1
title: The four DAP schemes against the size of the network and of the array
description: >-
  Speedups over a SPARCstation 1 for n-n-n networks. A matrix takes one more tile just past each multiple of
  the array's side, so the curves fall in steps there. Each scheme has the batch that it needs, and
  a larger batch learns less from each pattern: the last study holds the batch equal.
machine: dap64
workload: mlp
cases:
  - {scheme: matrix-vector}
  - {scheme: distributed-matrix-vector}
  - {scheme: matrix-matrix, scheme.copies: 2}
  - {scheme: training, k: 4096}
studies:
  - name: network_size
    title: "Speedup against n on 64 × 64 elements"
    sweep:
      n: [8, 16, 24, 32, 33, 48, 64, 65, 80, 96, 97, 112, 128, 129, 160, 161, 192, 193, 224, 225, 256, 257, 320, 321, 384, 385, 448, 449, 512, 513]
    tables:
      - {rows: n, columns: scheme}
    plots:
      - {name: speedup_by_n, title: Speedup over a SPARCstation 1 (both matrix-vector schemes coincide past n = 32), x: n, x_label: layer width, y: speedup, series: scheme, x_scale: linear, y_scale: linear}
      - {name: elements_in_use, title: The share of the elements in use, x: n, x_label: layer width, y: elements_in_use, series: scheme, x_scale: linear, y_scale: linear}
  - name: array_size
    title: "Speedup against the size of the array"
    sweep:
      n: [32, 128, 512]
      p: [256, 576, 1024, 2304, 3969, 4096, 9216, 16129, 16384, 36864, 65536]
    tables:
      - {rows: [n, p], columns: scheme}
    plots:
      - {name: speedup_by_p, title: Speedup over a SPARCstation 1 against the size of the array, x: p, x_label: &elements "elements, p", y: speedup, series: scheme, panels: n}
  - name: best_by_size
    title: "The fastest scheme for each network and array"
    sweep: {n: [16, 32, 64, 128, 256, 512, 1024], p: [256, 1024, 4096, 16384, 65536]}
    plots:
      - {name: best_by_size, title: The fastest scheme for each network and array, kind: winner, x: n, x_label: layer width, y: p, y_label: *elements, series: scheme}
  - name: best_by_batch
    title: "The fastest scheme at an equal batch, on 64 × 64 elements"
    cases:
      - {scheme: matrix-vector}
      - {scheme: distributed-matrix-vector}
      - {scheme: matrix-matrix, scheme.copies: 2}
      - {scheme: training}
    sweep: {n: [8, 16, 32, 64, 128, 256, 512], k: [2, 8, 32, 128, 512, 2048, 8192]}
    plots:
      - {name: best_by_batch, title: The fastest scheme at an equal batch, kind: winner, x: n, x_label: layer width, y: k, series: scheme}
