description: After Milligan and Cooper (1985). Which stopping rule finds the number of clusters?
defaults:
  - data: milligan_design
  - methods: four_linkages
  - criteria: stopping_rules
seed: 1985
replicates: 60
k: {min: 1, max: 25}
