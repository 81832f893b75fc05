format: 1
title: Back-propagation on a GPU
description: >-
  The five kernels of the paper on GPU back-propagation, and their batched form, on a GTX 285
  against one thread of its Core 2 host. The paper gives no times, so each machine has one constant
  fitted to a rate that Theano's authors measured. Everything else is a prediction that no
  measurement checks.
published: published/theano.csv
machine: gtx285
workload: mnist-shape
scheme: kernels
studies:
  - name: theano_cpu
    title: "Theano on the Core 2: 784-500-10, batches of 60"
    machine: core2
    scheme: sequential
    set: &theano {n: 500, k: 60, workload.neuron: tanh}
    tables: &rate [{rows: machine, values: [patterns_per_s, time_s, speedup]}]
  - name: theano_gpu
    title: "Theano on the GTX 285: 784-500-10, batches of 60"
    set: *theano
    tables: *rate
  - name: paper
    title: "The paper's network, 784-533-10: speedup over the CPU"
    sweep:
      scheme.form: [per-pattern, batched]
      k: [1, 2, 4, 16, 64, 256, 1024]
    tables: [{rows: k, columns: scheme.form}]
    plots:
      - {x: k, y: speedup, series: scheme.form, title: "784-533-10: speedup over the CPU"}
  - name: sizes
    title: "784-n-10: speedup over the CPU"
    sweep:
      k: [1, 16, 64, 1024]
      n: [4, 8, 16, 32, 64, 128, 256, 533, 1024, 2048, 4096]
    tables: [{rows: n, columns: k}]
    plots:
      - {x: n, x_label: hidden neurons, y: speedup, series: k, title: "784-n-10: speedup over the CPU"}
      - {kind: breakdown, x: n, x_label: hidden neurons, where: {k: 1}, title: "784-n-10, one pattern: a multiprocessor's time"}
  - name: crossover
    title: "784-n-10: the faster machine"
    cases:
      - {machine: core2, scheme: sequential}
      - {machine: gtx285, scheme: kernels}
    sweep:
      k: [1, 4, 16, 64, 256, 1024]
      n: [2, 4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 533]
    tables: [{rows: n, columns: k, values: machine, best: [machine, scheme]}]
    plots:
      - {kind: winner, x: n, x_label: hidden neurons, y: k, series: machine, title: "784-n-10: the faster machine"}
  - name: overheads
    title: "784-n-10, one pattern: speedup with the costs of launches and copies, and with none"
    cases:
      - {machine.driver.launch: 3 us}
      - machine.driver: {launch: 0 us, wait: 0 us}
        machine.bus: {latency: 0 us, bandwidth: unlimited}
    sweep:
      n: [8, 16, 32, 64, 128, 256, 533]
    tables: [{rows: n, columns: machine.driver.launch}]
    plots:
      - {x: n, x_label: hidden neurons, y: speedup, series: machine.driver.launch, title: "784-n-10, one pattern: with and without launches and copies"}
