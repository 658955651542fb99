title: B-lines in COVID-BLUES, a stand-in task
bundle: lung_sliding
settings: {recipe: fast, label_column: b_lines, positive_label: yes}
folds: 5
arms:
  - method: [none, default]
