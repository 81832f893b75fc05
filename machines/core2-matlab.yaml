format: 1
title: One thread of a Core 2, running Levenberg–Marquardt in Matlab
description: >-
  The baseline of gpu_levenberg_marquardt. It is core2 with one more cost, for the interpreter's loop
  over the patterns. The paper does not name its hardware, so this cost also absorbs whatever sets
  that apart from a Core 2 and a GTX 285. Other methods of training do not pay it.
extends: core2
node:
  costs:
    pattern_pass: {value: 868.5 ns, origin: fitted, source: "gpu_levenberg_marquardt"}
calibration:
  experiment: gpu_levenberg_marquardt
  studies: [speedups]
  as_baseline: yes
  fit: [node.costs.pattern_pass]
