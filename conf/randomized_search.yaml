description: Randomized ascent against restarts of steepest ascent, at about 900 steps each.
seed: 2404
replicates: 200
k: {min: 5, max: 5}
data:
  milligan: {n: 100, clusters: 5, dimensions: 4, sizes: sixty_percent}
  overlapping: {use: normal_mixture, n: 100, clusters: 5, dimensions: 4, separation: -0.2}
  separated: {use: normal_mixture, n: 100, clusters: 5, dimensions: 2, weights: [6, 1, 1, 1, 1]}
methods:
  one_ascent: {use: annealed_k_means, choose_k: false, init: random_partition, randomness: 0}
  ten_ascents:
    use: annealed_k_means
    choose_k: false
    init: random_partition
    randomness: 0
    starts: 10
  one_cooling:
    use: annealed_k_means
    choose_k: false
    init: random_partition
    steps: 800
    restarts: 0
    vary: {randomness: [0.5, 2, 8, 32]}
  three_coolings:
    use: annealed_k_means
    choose_k: false
    init: random_partition
    steps: 260
    restarts: 2
    vary: {randomness: [2, 8]}
  k_means: {starts: 10}
scores: [within_ss_ratio, adjusted_rand]
