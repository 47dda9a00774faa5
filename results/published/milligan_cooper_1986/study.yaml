name: milligan_cooper_1986
description: After Milligan and Cooper (1986). What do external indices give for no structure?
seed: 1986
replicates: 200
precision: null
timeout: null
k:
  min: 2
  max: 25
keep: []
exclude: []
data:
  structureless:
    use: uniform
    n: 50
    vary:
      arbitrary_groups: [2, 3, 4, 5]
      dimensions: [4, 6, 8]
perturbations:
  none:
    use: none
methods:
  single:
    use: single
  complete:
    use: complete
  average:
    use: average
  ward:
    use: ward
criteria: {}
scores:
  adjusted_rand:
    use: adjusted_rand
  rand:
    use: rand
  morey_agresti:
    use: morey_agresti
  jaccard:
    use: jaccard
  fowlkes_mallows:
    use: fowlkes_mallows
  adjusted_mutual_information:
    use: adjusted_mutual_information
tests: {}
