name: density_modes
description: Do single linkage, complete linkage and density trees find two modes as n grows?
seed: 2202
replicates: 50
precision: null
timeout: null
k:
  min: 1
  max: 10
keep: []
exclude: []
data:
  line:
    use: normal_mixture
    clusters: null
    dimensions: null
    separation: null
    distance: null
    overlap: null
    overlap_of: average
    covariance: spherical
    eigenvalue_ratio: 10.0
    weights: [2.0, 1.0]
    sizes: fixed
    means:
    - [0.0]
    - [4.0]
    covariances: null
    vary:
      n: [100, 500, 2500]
  plane:
    use: normal_mixture
    clusters: null
    dimensions: null
    separation: null
    distance: null
    overlap: null
    overlap_of: average
    covariance: spherical
    eigenvalue_ratio: 10.0
    weights: [2.0, 1.0]
    sizes: fixed
    means:
    - [0.0, 0.0]
    - [4.0, 0.0]
    covariances: null
    vary:
      n: [100, 500, 2500]
  moons:
    use: shapes
    clusters: 2
    shape: moons
    noise: 0.12
    vary:
      n: [100, 500, 2500]
perturbations:
  none:
    use: none
methods:
  single:
    use: single
  single_pruned:
    use: high_density
    density: nearest_neighbor
    neighbors: 1
    bandwidth: null
    min_size: null
    min_share: 0.1
    prominence: 1.0
    low_density: assign
  complete:
    use: complete
  neighbor_tree:
    use: high_density
    density: nearest_neighbor
    neighbors: null
    bandwidth: null
    min_size: null
    min_share: 0.1
    prominence: 1.0
    low_density: assign
  kernel_tree:
    use: high_density
    density: kernel
    neighbors: null
    bandwidth: null
    min_size: null
    min_share: 0.1
    prominence: 1.0
    low_density: assign
criteria: {}
scores:
  adjusted_rand:
    use: adjusted_rand
tests: {}
