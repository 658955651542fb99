title: Linear and fine-tuned against supervised (the design of the lung paper's Table 3)
bundle: lung_sliding
settings: {use_unlabelled: false}
arms:
  - method: [simclr, barlow_twins, vicreg, none]
    init: [imagenet, random]
    mode: [linear, finetune]
table: {rows: [method, init], columns: [score, mode]}
