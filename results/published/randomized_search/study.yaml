name: randomized_search
description: Randomized ascent against restarts of steepest ascent, at about 900 steps each.
seed: 2404
replicates: 200
precision: null
timeout: null
k:
  min: 5
  max: 5
keep: []
exclude: []
data:
  milligan:
    use: milligan
    n: 100
    clusters: 5
    dimensions: 4
    sizes: sixty_percent
  overlapping:
    use: normal_mixture
    n: 100
    clusters: 5
    dimensions: 4
    separation: -0.2
    distance: null
    overlap: null
    overlap_of: average
    covariance: spherical
    eigenvalue_ratio: 10.0
    weights: null
    sizes: fixed
    means: null
    covariances: null
  separated:
    use: normal_mixture
    n: 100
    clusters: 5
    dimensions: 2
    separation: null
    distance: null
    overlap: null
    overlap_of: average
    covariance: spherical
    eigenvalue_ratio: 10.0
    weights: [6.0, 1.0, 1.0, 1.0, 1.0]
    sizes: fixed
    means: null
    covariances: null
perturbations:
  none:
    use: none
methods:
  one_ascent:
    use: annealed_k_means
    randomness: 0.0
    cooling: linear
    steps: 100
    restarts: 2
    starts: 1
    init: random_partition
    choose_k: false
    penalty: repaired
    initial_clusters: 1
    max_clusters: 10
  ten_ascents:
    use: annealed_k_means
    randomness: 0.0
    cooling: linear
    steps: 100
    restarts: 2
    starts: 10
    init: random_partition
    choose_k: false
    penalty: repaired
    initial_clusters: 1
    max_clusters: 10
  one_cooling:
    use: annealed_k_means
    cooling: linear
    steps: 800
    restarts: 0
    starts: 1
    init: random_partition
    choose_k: false
    penalty: repaired
    initial_clusters: 1
    max_clusters: 10
    vary:
      randomness: [0.5, 2.0, 8.0, 32.0]
  three_coolings:
    use: annealed_k_means
    cooling: linear
    steps: 260
    restarts: 2
    starts: 1
    init: random_partition
    choose_k: false
    penalty: repaired
    initial_clusters: 1
    max_clusters: 10
    vary:
      randomness: [2.0, 8.0]
  k_means:
    use: k_means
    starts: 10
    algorithm: forgy
    init: k_means_plus_plus
criteria: {}
scores:
  within_ss_ratio:
    use: within_ss_ratio
  adjusted_rand:
    use: adjusted_rand
tests: {}
