description: After Milligan (1980). How do six kinds of error affect fifteen algorithms?
defaults:
  - data: milligan_design
  - perturbations: milligan_errors
  - methods: milligan_fifteen
seed: 1980
replicates: 40
k: {min: 2, max: 5}
methods:
  seeded_by_average: {use: k_means, init: average, starts: 1}
scores: [rand, adjusted_rand]
