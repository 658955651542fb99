title: Augmentation, method and start (the design of the lung paper's Table 2)
bundle: lung_sliding
split: val
settings: {mode: linear, use_unlabelled: false}
arms:
  # The paper's table has no baseline. It is here so that each arm has a difference.
  - init: [random, imagenet]
    method: [simclr, barlow_twins, vicreg, none]
    augmentation: [byol, mmode]
table: {rows: [method], columns: [init, augmentation], show: [auc]}
