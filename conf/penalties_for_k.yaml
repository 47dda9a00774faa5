description: Randomized ascent with k free, under the original BIC penalty and the repaired one.
seed: 2405
replicates: 30
k: {min: 1, max: 10}
data:
  one_in_2d: {use: normal_mixture, n: 50, means: [[0, 0]]}
  one_in_8d: {use: normal_mixture, n: 60, clusters: 1, dimensions: 8}
  three_in_2d:
    use: normal_mixture
    means: [[0, 0], [8, 0], [16, 0]]
    vary: {n: [60, 300]}
  three_in_8d:
    use: normal_mixture
    means: [[0, 0, 0, 0, 0, 0, 0, 0], [8, 0, 0, 0, 0, 0, 0, 0], [16, 0, 0, 0, 0, 0, 0, 0]]
    vary: {n: [60, 300]}
  close: {use: normal_mixture, n: 150, separation: 0.01}
  milligan: {vary: {clusters: [2, 5]}}
methods:
  annealed_k_means:
    init: random_partition
    vary: {penalty: [repaired, original], initial_clusters: [1, 10]}
criteria: [own_choice]
# Recovery is scored at the true k, where the penalty plays no part.
scores: []
