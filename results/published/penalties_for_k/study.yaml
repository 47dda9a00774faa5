name: penalties_for_k
description: Randomized ascent with k free, under the original BIC penalty and the repaired one.
seed: 2405
replicates: 30
precision: null
timeout: null
k:
  min: 1
  max: 10
keep: []
exclude: []
data:
  one_in_2d:
    use: normal_mixture
    n: 50
    clusters: null
    dimensions: null
    separation: null
    distance: null
    overlap: null
    overlap_of: average
    covariance: spherical
    eigenvalue_ratio: 10.0
    weights: null
    sizes: fixed
    means:
    - [0.0, 0.0]
    covariances: null
  one_in_8d:
    use: normal_mixture
    n: 60
    clusters: 1
    dimensions: 8
    separation: null
    distance: null
    overlap: null
    overlap_of: average
    covariance: spherical
    eigenvalue_ratio: 10.0
    weights: null
    sizes: fixed
    means: null
    covariances: null
  three_in_2d:
    use: normal_mixture
    clusters: null
    dimensions: null
    separation: null
    distance: null
    overlap: null
    overlap_of: average
    covariance: spherical
    eigenvalue_ratio: 10.0
    weights: null
    sizes: fixed
    means:
    - [0.0, 0.0]
    - [8.0, 0.0]
    - [16.0, 0.0]
    covariances: null
    vary:
      n: [60, 300]
  three_in_8d:
    use: normal_mixture
    clusters: null
    dimensions: null
    separation: null
    distance: null
    overlap: null
    overlap_of: average
    covariance: spherical
    eigenvalue_ratio: 10.0
    weights: null
    sizes: fixed
    means:
    - [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
    - [8.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
    - [16.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
    covariances: null
    vary:
      n: [60, 300]
  close:
    use: normal_mixture
    n: 150
    clusters: null
    dimensions: null
    separation: 0.01
    distance: null
    overlap: null
    overlap_of: average
    covariance: spherical
    eigenvalue_ratio: 10.0
    weights: null
    sizes: fixed
    means: null
    covariances: null
  milligan:
    use: milligan
    n: 50
    dimensions: 4
    sizes: equal
    vary:
      clusters: [2, 5]
perturbations:
  none:
    use: none
methods:
  annealed_k_means:
    use: annealed_k_means
    randomness: 2.0
    cooling: linear
    steps: 100
    restarts: 2
    starts: 1
    init: random_partition
    choose_k: true
    max_clusters: 10
    vary:
      penalty: [repaired, original]
      initial_clusters: [1, 10]
criteria:
  own_choice:
    use: own_choice
scores: {}
tests: {}
