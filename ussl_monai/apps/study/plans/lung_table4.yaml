title: With and without unlabelled data (the design of the lung paper's Table 4)
bundle: lung_sliding
arms:
  - init: [random, imagenet]
    method: [barlow_twins, none]
    use_unlabelled: [false, true]
table: {rows: [init, method, use_unlabelled], columns: [score], show: [auc]}
