name: dalmaijer_2022
description: After Dalmaijer, Nord and Astle (2022). Does reducing 15 variables to two help any algorithm?
seed: 2022
replicates: 40
precision: null
timeout: null
k:
  min: 2
  max: 5
keep: []
exclude: []
data:
  normal_mixture:
    use: normal_mixture
    n: 90
    dimensions: 15
    distance: null
    overlap: null
    overlap_of: average
    covariance: spherical
    eigenvalue_ratio: 10.0
    weights: null
    sizes: fixed
    means: null
    covariances: null
    vary:
      clusters: [2, 3]
      delta:
        '2':
          separation: -0.3243
        '3':
          separation: -0.1329
        '4':
          separation: 0.0101
        '6':
          separation: 0.2097
perturbations:
  none:
    use: none
methods:
  tandem:
    use: pipeline
    vary:
      algorithm:
        k_means:
          method:
            use: k_means
            starts: 10
            algorithm: forgy
            init: k_means_plus_plus
        ward:
          method:
            use: ward
        average_cosine:
          method:
            use: pipeline
            steps:
            - use: sklearn.preprocessing.StandardScaler
              copy: true
              with_mean: true
              with_std: false
            - use: metric
              name: cosine
              power: 2.0
            method:
              use: average
        hdbscan:
          method:
            use: sklearn.cluster.HDBSCAN
            algorithm: auto
            allow_single_cluster: false
            alpha: 1.0
            cluster_selection_epsilon: 0.0
            cluster_selection_method: eom
            copy: true
            leaf_size: 40
            max_cluster_size: null
            metric: euclidean
            metric_params: null
            min_cluster_size: 5
            min_samples: null
            n_jobs: null
            store_centers: null
        c_means:
          method:
            use: fuzzy_c_means
            exponent: 2.0
            starts: 10
        mixture:
          method:
            use: mixture_em
            covariance: [EII, VII, EEE]
            init: null
            starts: null
            tolerance: null
            iterations: 10000
      reduction:
        none:
          steps: []
        pca:
          steps:
          - use: pca
            components: 2
            whiten: false
        mds:
          steps:
          - use: sklearn.manifold.MDS
            eps: 1.0e-06
            init: classical_mds
            max_iter: 300
            metric: euclidean
            metric_mds: true
            metric_params: null
            n_components: 2
            n_init: 1
            n_jobs: null
            normalized_stress: auto
            random_state: null
            verbose: 0
criteria:
  silhouette:
    use: silhouette
    rule: largest
scores:
  adjusted_rand:
    use: adjusted_rand
tests: {}
