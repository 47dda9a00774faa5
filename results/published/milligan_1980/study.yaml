name: milligan_1980
description: After Milligan (1980). How do six kinds of error affect fifteen algorithms?
seed: 1980
replicates: 40
precision: null
timeout: null
k:
  min: 2
  max: 5
keep: []
exclude: []
data:
  milligan:
    use: milligan
    n: 50
    vary:
      clusters: [2, 3, 4, 5]
      dimensions: [4, 6, 8]
      sizes: [equal, ten_percent, sixty_percent]
perturbations:
  none:
    use: none
  distances_low:
    use: perturbed_distances
    level: 1.0
  distances_high:
    use: perturbed_distances
    level: 2.0
  noise_1:
    use: noise_variables
    count: 1
  noise_2:
    use: noise_variables
    count: 2
  outliers_20:
    use: outliers
    fraction: 0.2
  outliers_40:
    use: outliers
    fraction: 0.4
  z_scores:
    use: standardize
    by: z_score
  pearson:
    use: metric
    name: pearson
    power: 2.0
  spearman:
    use: metric
    name: spearman
    power: 2.0
methods:
  single:
    use: single
  complete:
    use: complete
  average:
    use: average
  weighted:
    use: weighted
  centroid:
    use: centroid
    squared: true
  median:
    use: median
    squared: true
  ward:
    use: ward
  flexible:
    use: flexible
    beta: -0.25
  within_average:
    use: within_average
  within_ss:
    use: within_ss
  within_mean_ss:
    use: within_mean_ss
  macqueen:
    use: k_means
    starts: 1
    algorithm: macqueen
    init: random
  forgy:
    use: k_means
    starts: 1
    algorithm: forgy
    init: random
  jancey:
    use: k_means
    starts: 1
    algorithm: jancey
    init: random
  convergent:
    use: k_means
    starts: 1
    algorithm: convergent
    init: random
  seeded_by_average:
    use: k_means
    starts: 1
    algorithm: forgy
    init:
      use: average
criteria: {}
scores:
  rand:
    use: rand
  adjusted_rand:
    use: adjusted_rand
tests: {}
