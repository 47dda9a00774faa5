description: Does maximizing over partitions stay biased as n grows, where mixture likelihood does not?
seed: 2101
replicates: 60
k: {min: 2, max: 2}
data:
  equal:
    use: normal_mixture
    means: [[-1], [1]]
    sizes: random
    vary: {n: [200, 2000, 20000]}
  unequal:
    use: normal_mixture
    means: [[-1.5], [1.5]]
    weights: [4, 1]
    sizes: random
    vary: {n: [200, 2000, 20000]}
methods:
  k_means: {starts: 3}
  classification_em: {covariance: EII}
  mixture_em: {covariance: EII, tolerance: 1.0e-9}
  em_stopped_early: {use: mixture_em, covariance: EII, tolerance: 1.0e-4}
  em_own_variances: {use: mixture_em, covariance: VII, tolerance: 1.0e-9}
  # The chain only starts the search for the posterior mode. So short a one fails `r_hat`, which
  # does not bear on the scores.
  bayesian_mixture: {choose_k: false, chains: 1, burn_in: 10, sweeps: 10, split_merges: 0}
scores: [mean_error, bayes_agreement]
