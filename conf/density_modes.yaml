description: Do single linkage, complete linkage and density trees find two modes as n grows?
seed: 2202
replicates: 50
k: {min: 1, max: 10}
data:
  line:
    use: normal_mixture
    means: [[0], [4]]
    weights: [2, 1]
    vary: {n: [100, 500, 2500]}
  plane:
    use: normal_mixture
    means: [[0, 0], [4, 0]]
    weights: [2, 1]
    vary: {n: [100, 500, 2500]}
  moons:
    use: shapes
    noise: 0.12
    vary: {n: [100, 500, 2500]}
methods:
  single:
  # The single linkage tree, cut where it first parts into two sizable branches.
  single_pruned: {use: high_density, neighbors: 1, min_share: 0.1}
  complete:
  neighbor_tree: {use: high_density, min_share: 0.1}
  kernel_tree: {use: high_density, density: kernel, min_share: 0.1}
scores: [adjusted_rand]
