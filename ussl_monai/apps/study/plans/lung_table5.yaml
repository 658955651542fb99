title: Outside sites (the design of the lung paper's Table 5)
bundle: lung_sliding
# Replace with a list of folders, or give --outside for each.
outside: required
arms:
  - method: [simclr, barlow_twins, vicreg, none]
    use_unlabelled: [false, true]
table: {rows: [method, use_unlabelled], columns: [score]}
