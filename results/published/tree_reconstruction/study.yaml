name: tree_reconstruction
description: Distance, parsimony and likelihood as sequences lengthen. Which converge on the true tree?
seed: 1978
replicates: 300
precision: null
timeout: null
k:
  min: 1
  max: 1
data:
  random:
    use: dna
    n: 8
    depth: 0.2
    evenness: 0.3
    tree: null
    clusters: null
    rate_spread: 0.5
    clock: false
    model: JC69
    frequencies: null
    vary:
      sites: [30, 100, 300, 1000, 3000, 10000]
  long_apart:
    use: dna
    tree: ((a:0.5,b:0.05):0.025,(c:0.5,d:0.05):0.025);
    clusters: null
    model: JC69
    frequencies: null
    vary:
      sites: [30, 100, 300, 1000, 3000, 10000]
  long_together:
    use: dna
    tree: ((a:0.5,c:0.5):0.025,(b:0.05,d:0.05):0.025);
    clusters: null
    model: JC69
    frequencies: null
    vary:
      sites: [30, 100, 300, 1000, 3000, 10000]
perturbations:
  none:
    use: none
methods:
  neighbor_joining:
    use: neighbor_joining
    negative_lengths: keep
  additive_fit:
    use: additive_fit
    moves: spr
    radius: 10
    search: greedy
    steps: 100
    temperature: 2.0
    starts: 1
  wagner:
    use: wagner
    moves: spr
    radius: 10
    search: greedy
    steps: 100
    temperature: 2.0
    starts: 10
    exact_up_to: 10
  dna_likelihood:
    use: dna_likelihood
    moves: spr
    radius: 10
    search: greedy
    steps: 100
    temperature: 2.0
    starts: 1
    model: JC69
criteria: {}
scores:
  exact_recovery:
    use: exact_recovery
    against: null
    rooted: false
    collapse: null
  robinson_foulds:
    use: robinson_foulds
    against: null
    rooted: false
    collapse: null
    normalized: true
  path_correlation:
    use: path_correlation
    against: null
tests: {}
