title: Label efficiency (the design of the lung paper's Figure 5)
bundle: lung_sliding
settings: {use_unlabelled: false}
arms:
  # The paper's text does not list its fractions.
  - init: [random, imagenet]
    method: [none, barlow_twins]
    label_fraction: [0.05, 0.1, 0.25, 0.5, 1]
table: {rows: [init, method], columns: [label_fraction], show: [auc]}
